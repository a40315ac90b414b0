#include "belljar/diagnose/shake.hpp"

#include "belljar/conditions/condition.hpp"
#include "belljar/conditions/replay.hpp"
#include "belljar/diagnose/provoke.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

using conditions::Condition;
using conditions::Setting;
using Kind = Examination::Kind;
using Lines = std::vector<std::string>;

const Condition& named(std::string_view name) { return *conditions::find(name).value(); }

std::string label_of(const Setting& setting) {
    if (setting.values.size() > 2) {
        return fmt::format("{} with {} suspects", setting.name, setting.values.size());
    }
    return setting.values.empty()
               ? setting.name
               : fmt::format("{}={}", setting.name, sys::join(setting.values, ", "));
}

/// The user's command, in real sandboxes.
class Command : public Subject {
public:
    Command(Executor& executor, const Shaking& shaking) : executor_(executor), shaking_(shaking) {}

    Result<conditions::Variations> vary(const std::string& condition) override {
        const auto survey = [&](const sandbox::Request& request, conditions::Output output) {
            return executor_.run(request, "preparing for " + condition, output);
        };
        auto variations =
            named(condition).vary({executor_.request(), shaking_.runs, shaking_.seed, survey});
        if (variations) {
            for (Setting& setting : variations->settings) {
                setting.name = condition;
            }
        }
        return variations;
    }

    Trial run(const Setting* setting) override {
        const auto trial = setting != nullptr ? run_under(*setting) : run_plain();
        if (trial) {
            return *trial;
        }
        if (setting == nullptr && !executor_.stop_reason()) {
            error_ = trial.error();
        }
        return {.missed = trial.error().message};
    }

    bool stopped() const override { return error_ || executor_.stop_reason(); }
    std::uint64_t failures() const override { return executor_.tally().failures; }

    /// Set if even a plain sandbox could not be made.
    const std::optional<Error>& error() const { return error_; }

private:
    Result<Trial> run_plain() {
        return executor_.run(executor_.request(), "as it stands").map([](const auto& run) {
            return Trial{.failed = !run.outcome.passed()};
        });
    }

    Result<Trial> run_under(const Setting& setting) {
        const Condition& condition = named(setting.name);
        sandbox::Request request = executor_.request();
        const auto effect = condition.apply(request, setting);
        if (!effect) {
            return failure(effect);
        }
        const auto run = executor_.run(std::move(request), label_of(setting), condition.output);
        if (!run) {
            return failure(run);
        }
        const bool failed = !run->outcome.passed();
        return Trial{failed, (*effect)->missed(run->outcome),
                     failed ? (*effect)->suspects(*run) : Lines()};
    }

    Executor& executor_;
    const Shaking& shaking_;
    std::optional<Error> error_;
};

/// Puts what was learned into words and into the report.
class Account {
public:
    Account(Executor& executor, report::Report& report, const Provocation& result)
        : executor_(executor), report_(report), result_(result) {}

    Result<> conclude() {
        for (const Examination& exam : result_.examinations) {
            summarise(exam);
        }
        const bool settled = explain_doubts();
        for (const Examination& exam : result_.examinations) {
            if (exam.kind == Kind::found) {
                present(exam);
            }
        }
        if (any(Kind::found)) {
            return executor_.conclude(Verdict::found, lines_);
        }
        if (settled) {
            lines_.push_back(any(Kind::passed)
                                 ? fmt::format("Nothing found in {} runs.", executor_.tally().runs)
                                 : "Nothing found, but every condition was skipped.");
        }
        return executor_.conclude(settled ? Verdict::none : Verdict::inconclusive, lines_);
    }

private:
    bool any(Kind kind) const {
        return std::ranges::count(result_.examinations, kind, &Examination::kind) > 0;
    }

    std::string replay(const Examination& exam) const {
        return executor_.replay(conditions::flags_for(exam.setting));
    }

    std::string status_of(const Examination& exam) const {
        switch (exam.kind) {
        case Kind::untried: return exam.tally.runs == 0 ? "not tried" : "not finished";
        case Kind::skipped: return "skipped";
        case Kind::passed: return "passed " + sys::counted(exam.tally.runs, "run");
        case Kind::unconfirmed: return exam.tally.text() + ", not confirmed";
        default: return exam.tally.text();
        }
    }

    void summarise(const Examination& exam) {
        std::string status = status_of(exam);
        if (!exam.notes.empty()) {
            status += (exam.kind == Kind::skipped ? ": " : "; ") + sys::join(exam.notes, "; ");
        }
        if (!exam.notes.empty() || exam.kind == Kind::untried || exam.kind == Kind::unconfirmed) {
            report_.add_gap(fmt::format("{}: {}", exam.condition, status));
        }
        constexpr std::size_t name_width = 11;
        std::string name = exam.condition;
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
        const Tally& plain = result_.plain;
        if (plain.failures > 0) {
            doubt(fmt::format("the command is {}: with no condition it {}",
                              plain.mixed() ? "flaky" : "not green", plain.text()));
            lines_.push_back("  See its output: " + executor_.replay());
            return false;
        }
        if (!any(Kind::untried) && !any(Kind::unconfirmed)) {
            return true;
        }
        const auto reason = executor_.stop_reason();
        doubt(reason ? "the search did not finish: " + *reason
                     : "a failure came back too seldom to tell the condition from chance");
        for (const Examination& exam : result_.examinations) {
            if (exam.kind == Kind::unconfirmed) {
                lines_.push_back("  Try it: " + replay(exam));
            }
        }
        return false;
    }

    void present(const Examination& exam) {
        const Condition& condition = named(exam.condition);
        const std::string what = condition.describe(exam.setting);
        const std::string retry = condition.momentary || exam.tally.mixed()
                                      ? "a plain retry may rescue it (chance)"
                                      : "a plain retry would not rescue it (state)";
        lines_.insert(lines_.end(),
                      {"", fmt::format("{}: {}", exam.condition, what),
                       fmt::format("  It {}; {}.", exam.tally.text(), retry),
                       fmt::format("  Cure: {}.", condition.cure), "  Replay: " + replay(exam)});
        if (report_.diagnosis) {
            report_.diagnosis->culprits.push_back(
                {"condition", exam.condition,
                 fmt::format("{}; {}; {}; cure: {}", what, exam.tally.text(), retry,
                             condition.cure),
                 replay(exam)});
        }
    }

    Executor& executor_;
    report::Report& report_;
    const Provocation& result_;
    Lines lines_;
};

} // namespace

Result<> Shaking::choose(std::string_view names) {
    for (const std::string_view name : sys::split(names, ',')) {
        const auto condition = conditions::find(sys::trim(name));
        if (!condition) {
            return failure(condition);
        }
        only.emplace((*condition)->name);
    }
    return {};
}

Result<> shake(Job job, const Shaking& shaking, report::Report& report) {
    Executor executor(std::move(job), report);
    if (auto started = executor.start(); !started) {
        return started;
    }
    auto chosen = conditions::names();
    std::erase_if(chosen, [&](const std::string& name) {
        return !shaking.only.empty() && !shaking.only.contains(name);
    });
    Command command(executor, shaking);
    const Provocation result = provoke(command, chosen);
    if (const auto& error = command.error()) {
        return tl::unexpected(*error);
    }
    return Account(executor, report, result).conclude();
}

} // namespace belljar::diagnose
