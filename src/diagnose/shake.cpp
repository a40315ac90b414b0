#include "belljar/diagnose/shake.hpp"

#include "belljar/conditions/condition.hpp"
#include "belljar/conditions/replay.hpp"
#include "belljar/diagnose/condition_search.hpp"
#include "belljar/report/messages.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

using conditions::Condition;
using conditions::Variation;
using Kind = ConditionResult::Kind;
using Lines = std::vector<std::string>;

constexpr std::size_t most_addresses = 5;

const Condition& named(std::string_view name) { return *conditions::find(name).value(); }

std::string label_of(const Variation& setting) {
    if (setting.values.size() > 2) {
        return fmt::format("{} with {} suspects", setting.name, setting.values.size());
    }
    return setting.values.empty()
               ? setting.name
               : fmt::format("{}={}", setting.name, sys::join(setting.values, ", "));
}

/// The user's command, in real sandboxes.
class SandboxedCommand : public CommandUnderTest {
public:
    SandboxedCommand(Trials& trials, const ShakeOptions& options)
        : trials_(trials), options_(options) {}

    Result<conditions::Variations> vary(const std::string& condition) override {
        const auto survey = [&](const sandbox::Request& request, conditions::Output output) {
            return trials_.run(request, "preparing for " + condition, output);
        };
        auto variations = conditions::variations_of(
            named(condition), {trials_.request(), options_.runs, options_.seed, survey});
        const auto given = options_.only.find(condition);
        if (variations && given != options_.only.end() && !given->second.empty()) {
            variations->gaps.clear();
            for (Variation& setting : variations->settings) {
                setting.values = given->second;
            }
        }
        return variations;
    }

    Trial run(const Variation* setting) override {
        const auto trial = setting != nullptr ? run_under(*setting) : run_plain();
        if (trial) {
            return *trial;
        }
        if (setting == nullptr && !trials_.stop_reason()) {
            error_ = trial.error();
        }
        return {.missed = trial.error().message};
    }

    bool stopped() const override { return error_ || trials_.stop_reason(); }
    std::uint64_t failures() const override { return trials_.count().failures; }

    /// Set if even a plain sandbox could not be made.
    const std::optional<Error>& error() const { return error_; }

private:
    Result<Trial> run_plain() {
        sandbox::Request request = trials_.request();
        std::set<std::string> reached;
        if (trials_.count().runs == 0 && request.policy.network.value == policy::Network::host) {
            request.observers.connect = [&](const std::string& address, const watch::FindAuthor&) {
                if (reached.size() < most_addresses) {
                    reached.insert(address);
                }
            };
        }
        const auto run = trials_.run(request, "as it stands");
        if (run && request.observers.connect && !run->outcome.observed) {
            trials_.add_gap(
                "connections were not watched, so each trial may have reached a real service");
        }
        if (run && !reached.empty()) {
            const bool can_isolate = run->outcome.backend == plan::Backend::namespaces;
            report::say(
                fmt::format("the command reached {}, and shake is about to repeat it many times\n"
                            "To keep it from there, stop now and add {}--network listed, under "
                            "which trying is a failure.",
                            sys::join({reached.begin(), reached.end()}, ", "),
                            can_isolate ? "--network private, or " : ""));
        }
        return run.map([](const auto& trial) { return Trial{.failed = !trial.outcome.passed()}; });
    }

    Result<Trial> run_under(const Variation& setting) {
        const Condition& condition = named(setting.name);
        sandbox::Request request = trials_.request();
        const auto effect = condition.apply(request, setting);
        if (!effect) {
            return failure(effect);
        }
        if (setting.without_defaults) {
            if (const auto unset = conditions::defaults.apply(request, {}); !unset) {
                return failure(unset);
            }
        }
        const auto run = trials_.run(std::move(request), label_of(setting), condition.output);
        if (!run) {
            return failure(run);
        }
        const bool failed = !run->outcome.passed();
        Trial trial{failed, (*effect)->missed(run->outcome),
                    failed ? (*effect)->suspects(*run) : Lines()};
        if (const auto programs = (*effect)->unreached(); !programs.empty()) {
            trial.unreached = conditions::describe_unreached(programs);
        }
        return trial;
    }

    Trials& trials_;
    const ShakeOptions& options_;
    std::optional<Error> error_;
};

/// Puts what was learned into words and into the report.
class ShakeSummary {
public:
    ShakeSummary(Trials& trials, report::Report& report, const ShakeResult& result)
        : trials_(trials), report_(report), result_(result) {}

    Result<> conclude() {
        for (const ConditionResult& tried : result_.results) {
            summarise(tried);
        }
        bool settled = explain_doubts();
        for (const ConditionResult& tried : result_.results) {
            if (tried.kind == Kind::found) {
                present(tried);
            }
        }
        if (any(Kind::found)) {
            return trials_.conclude(report::Conclusion::found, lines_);
        }
        if (settled && !any(Kind::passed)) {
            const std::string gap = "nothing was tried: every condition was skipped";
            report_.add_gap(gap);
            settled = !trials_.request().policy.strict.value;
            lines_.push_back(fmt::format("{}{}.", settled ? "Note: " : "Inconclusive: ", gap));
        } else if (settled) {
            lines_.push_back(fmt::format("Nothing found in {} runs.", trials_.count().runs));
        }
        return trials_.conclude(
            settled ? report::Conclusion::none : report::Conclusion::inconclusive, lines_);
    }

private:
    bool any(Kind kind) const {
        return std::ranges::count(result_.results, kind, &ConditionResult::kind) > 0;
    }

    std::string replay(const ConditionResult& tried) const {
        return trials_.replay(conditions::flags_for(tried.setting));
    }

    std::string status_of(const ConditionResult& tried) const {
        switch (tried.kind) {
        case Kind::untried: return tried.count.runs == 0 ? "not tried" : "not finished";
        case Kind::skipped: return "skipped";
        case Kind::passed: return "passed " + sys::counted(tried.count.runs, "run");
        case Kind::unconfirmed: return tried.count.text() + ", not confirmed";
        default: return tried.count.text();
        }
    }

    void summarise(const ConditionResult& tried) {
        std::string status = status_of(tried);
        if (!tried.notes.empty()) {
            status += (tried.kind == Kind::skipped ? ": " : "; ") + sys::join(tried.notes, "; ");
        }
        if (!tried.notes.empty() || tried.kind == Kind::untried ||
            tried.kind == Kind::unconfirmed) {
            report_.add_gap(fmt::format("{}: {}", tried.condition, status));
        }
        constexpr std::size_t name_width = 11;
        std::string name = tried.condition;
        name.resize(name_width, ' ');
        lines_.push_back(name + status);
    }

    void doubt(const std::string& reason) {
        report_.add_gap(reason);
        lines_.push_back(
            fmt::format("{}{}.", any(Kind::found) ? "Note: " : "Inconclusive: ", reason));
    }

    /// Returns whether there are none.
    bool explain_doubts() {
        const RunCount& plain = result_.plain;
        if (plain.failures > 0) {
            doubt(fmt::format("the command is {}: with no condition it {}",
                              plain.mixed() ? "flaky" : "not green", plain.text()));
            lines_.push_back("  See its output: " + trials_.replay());
            return false;
        }
        if (!any(Kind::untried) && !any(Kind::unconfirmed)) {
            return true;
        }
        const auto reason = trials_.stop_reason();
        doubt(reason ? "the search did not finish: " + *reason
                     : "a failure came back too seldom to tell the condition from chance");
        for (const ConditionResult& tried : result_.results) {
            if (tried.kind == Kind::unconfirmed) {
                lines_.push_back("  Try it: " + replay(tried));
            }
        }
        return false;
    }

    void present(const ConditionResult& tried) {
        const Condition& condition = named(tried.condition);
        const std::string what =
            condition.describe(tried.setting) +
            (tried.setting.without_defaults ? ", without the variables that belljar sets" : "");
        const std::string retry = condition.momentary || tried.count.mixed()
                                      ? "a plain retry may rescue it (chance)"
                                      : "a plain retry would not rescue it (state)";
        lines_.insert(lines_.end(),
                      {"", fmt::format("{}: {}", tried.condition, what),
                       fmt::format("  It {}; {}.", tried.count.text(), retry),
                       fmt::format("  Cure: {}.", condition.cure), "  Replay: " + replay(tried)});
        if (report_.diagnosis) {
            report_.diagnosis->culprits.push_back(
                {report::CulpritKind::condition, tried.condition,
                 fmt::format("{}; {}; {}; cure: {}", what, tried.count.text(), retry,
                             condition.cure),
                 replay(tried)});
        }
    }

    Trials& trials_;
    report::Report& report_;
    const ShakeResult& result_;
    Lines lines_;
};

} // namespace

Result<> ShakeOptions::choose(std::string_view names) {
    for (const std::string_view word : sys::split(names, ',')) {
        const std::size_t equals = word.find('=');
        const auto condition = conditions::find(sys::trim(word.substr(0, equals)));
        if (!condition) {
            return failure(condition);
        }
        std::vector<std::string>& values = only[std::string((*condition)->name)];
        if (equals != std::string_view::npos) {
            values.emplace_back(sys::trim(word.substr(equals + 1)));
        }
    }
    return {};
}

Result<> shake(TrialSetup setup, const ShakeOptions& options, report::Report& report) {
    Trials trials(std::move(setup), report);
    if (auto started = trials.start(); !started) {
        return started;
    }
    for (const auto& [name, values] : options.only) {
        if (values.empty()) {
            continue;
        }
        sandbox::Request request = trials.request();
        if (const auto valid = named(name).apply(request, {name, values}); !valid) {
            return fail(fmt::format("--only {}: {}", name, valid.error().message));
        }
    }
    auto chosen = conditions::names();
    std::erase_if(chosen, [&](const std::string& name) {
        return !options.only.empty() && !options.only.contains(name);
    });
    SandboxedCommand command(trials, options);
    const ShakeResult result = search_conditions(command, chosen);
    if (const auto& error = command.error()) {
        return tl::unexpected(*error);
    }
    return ShakeSummary(trials, report, result).conclude();
}

} // namespace belljar::diagnose
