#include "belljar/diagnose/verbs.hpp"

#include "belljar/diagnose/verdict.hpp"
#include "belljar/report/messages.hpp"

#include <unistd.h>

#include <algorithm>

namespace belljar::diagnose {
namespace {

constexpr std::size_t most_addresses = 5;

/// Runs the first trial, and says if it reached anything that the others will reach again.
Result<sandbox::Outcome> run_and_warn(sandbox::Request request, report::Report& report) {
    if (request.policy.network.value != policy::Network::host) {
        return sandbox::run(request);
    }
    std::set<std::string> reached;
    request.observers.connect = [&](const std::string& address, const watch::FindAuthor&) {
        if (reached.size() < most_addresses) {
            reached.insert(address);
        }
    };
    auto run = sandbox::run(request);
    if (run && !run->observed) {
        report.add_gap(
            "connections were not watched, so each trial may have reached a real service");
    }
    if (run && !reached.empty()) {
        run->notes.push_back(
            {Severity::notice,
             fmt::format("the command reached {}, and shake is about to repeat it many times\n"
                         "To keep it from there, stop now and add {}--network listed.",
                         sys::join({reached.begin(), reached.end()}, ", "),
                         run->backend == plan::Backend::namespaces ? "--network private, or "
                                                                   : "")});
    }
    return run;
}

std::string status_of(const Tried& tried) {
    switch (tried.kind) {
    case Tried::Kind::untried: return tried.count.runs == 0 ? "not tried" : "not finished";
    case Tried::Kind::skipped: return "skipped";
    case Tried::Kind::passed: return "passed " + sys::counted(tried.count.runs, "run");
    case Tried::Kind::unconfirmed: return tried.count.text() + ", not confirmed";
    default: return tried.count.text();
    }
}

Verdict verdict_of(const Inquiry& inquiry, const Trials& trials, report::Report& report) {
    using enum Tried::Kind;
    Verdict verdict{.all_clear = fmt::format("Nothing found in {} runs.", trials.count())};
    for (const Tried& tried : inquiry.tried) {
        std::string status = status_of(tried);
        if (!tried.notes.empty()) {
            status += (tried.kind == skipped ? ": " : "; ") + sys::join(tried.notes, "; ");
        }
        if (!tried.notes.empty() || tried.kind == untried || tried.kind == unconfirmed) {
            report.add_gap(fmt::format("{}: {}", tried.condition->name, status));
        }
        if (tried.kind != untried || !inquiry.is_red()) {
            verdict.table.push_back(fmt::format("{:11}{}", tried.condition->name, status));
        }
    }
    const auto any = [&](Tried::Kind kind) {
        return std::ranges::count(inquiry.tried, kind, &Tried::kind) > 0;
    };
    if (const RunCount plain = inquiry.evidence.count({}); plain.failures > 0) {
        // A plain run would get the user's terminal, which trials do not.
        const bool at_terminal = ::isatty(STDIN_FILENO) != 0 || ::isatty(STDOUT_FILENO) != 0;
        verdict.doubt = fmt::format("the command is {}: with no condition{} it {}",
                                    plain.mixed() ? "flaky" : "not green",
                                    at_terminal ? " and no terminal" : "", plain.text());
        verdict.hints = {
            "  See its output: " +
            trials.replay(at_terminal ? experiment_for({"terminal", {"none"}}) : Experiment{})};
        if (any(untried)) {
            verdict.hints.emplace_back("  The other conditions can be tried once it passes.");
        }
    } else if (any(unconfirmed)) {
        verdict.doubt = "a failure came back too seldom to tell the condition from chance";
    } else if (!any(passed) && !inquiry.found()) {
        verdict.doubt = "nothing was tried: every condition was skipped";
    }
    return verdict;
}

} // namespace

Result<> choose_conditions(TrialSetup& setup, std::string_view names) {
    for (const std::string_view word : sys::split(names, ',')) {
        const std::size_t equals = word.find('=');
        const auto condition = conditions::find(sys::trim(word.substr(0, equals)));
        if (!condition) {
            return failure(condition);
        }
        std::vector<std::string>& values = setup.values[std::string((*condition)->name)];
        if (equals != std::string_view::npos) {
            values.emplace_back(sys::trim(word.substr(equals + 1)));
        }
    }
    return {};
}

Result<> shake(TrialSetup setup, std::size_t runs, report::Report& report) {
    const auto given = setup.values;
    Trials trials(std::move(setup), report);
    if (auto started = trials.start(); !started) {
        return started;
    }
    for (const auto& [name, values] : given) {
        if (values.empty()) {
            continue;
        }
        sandbox::Request request = trials.request();
        const auto valid = conditions::find(name).value()->apply(request, {name, values});
        if (!valid) {
            return fail(fmt::format("--only {}: {}", name, valid.error().message));
        }
    }
    auto chosen = conditions::catalogue();
    std::erase_if(chosen, [&](const conditions::Condition* condition) {
        return !given.empty() && !given.contains(condition->name);
    });
    Inquiry inquiry(trials, chosen, runs);
    inquiry.evidence.add({}, trials.run({}, [&](const sandbox::Request& request) {
        return run_and_warn(request, report);
    }));
    inquiry.shake();
    return conclude(trials, inquiry, verdict_of(inquiry, trials, report), report);
}

} // namespace belljar::diagnose
