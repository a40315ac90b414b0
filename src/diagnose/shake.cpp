#include "belljar/diagnose/shake.hpp"

#include "belljar/conditions/condition.hpp"
#include "belljar/conditions/replay.hpp"
#include "belljar/diagnose/condition_search.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

using conditions::Condition;
using conditions::Variation;
using Kind = ConditionResult::Kind;
using Lines = std::vector<std::string>;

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
        auto variations =
            named(condition).vary({trials_.request(), options_.runs, options_.seed, survey});
        if (variations) {
            for (Variation& setting : variations->settings) {
                setting.name = condition;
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
        return trials_.run(trials_.request(), "as it stands").map([](const auto& run) {
            return Trial{.failed = !run.outcome.passed()};
        });
    }

    Result<Trial> run_under(const Variation& setting) {
        const Condition& condition = named(setting.name);
        sandbox::Request request = trials_.request();
        const auto effect = condition.apply(request, setting);
        if (!effect) {
            return failure(effect);
        }
        const auto run = trials_.run(std::move(request), label_of(setting), condition.output);
        if (!run) {
            return failure(run);
        }
        const bool failed = !run->outcome.passed();
        return Trial{failed, (*effect)->missed(run->outcome),
                     failed ? (*effect)->suspects(*run) : Lines()};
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
        const bool settled = explain_doubts();
        for (const ConditionResult& tried : result_.results) {
            if (tried.kind == Kind::found) {
                present(tried);
            }
        }
        if (any(Kind::found)) {
            return trials_.conclude(report::Conclusion::found, lines_);
        }
        if (settled) {
            lines_.push_back(any(Kind::passed)
                                 ? fmt::format("Nothing found in {} runs.", trials_.count().runs)
                                 : "Nothing found, but every condition was skipped.");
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
        const std::string what = condition.describe(tried.setting);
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
    for (const std::string_view name : sys::split(names, ',')) {
        const auto condition = conditions::find(sys::trim(name));
        if (!condition) {
            return failure(condition);
        }
        only.emplace((*condition)->name);
    }
    return {};
}

Result<> shake(TrialSetup setup, const ShakeOptions& options, report::Report& report) {
    Trials trials(std::move(setup), report);
    if (auto started = trials.start(); !started) {
        return started;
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
