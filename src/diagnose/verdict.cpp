#include "belljar/diagnose/verdict.hpp"

#include "belljar/diagnose/file_suspects.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

using Lines = std::vector<std::string>;
using report::CulpritKind;

bool is_file(const Change& change) {
    return change.kind == Change::Kind::show || change.kind == Change::Kind::hide;
}

/// Passing these would make the test green here, and leave it red in CI.
bool gives_git_identity(const Change& change) {
    const std::string& name = change.name;
    return name.ends_with("/.gitconfig") || name.ends_with("/git/config") ||
           name.starts_with("GIT_AUTHOR_") || name.starts_with("GIT_COMMITTER_");
}

/// What a variable, file or stream does.
std::string effect_of(const Change& change, bool helps) {
    if (change.kind == Change::Kind::stream) {
        return fmt::format("the command {} if this is a {}, as yours is",
                           helps ? "passes only" : "fails",
                           change.name.ends_with(":pipe") ? "pipe" : "terminal");
    }
    if (helps && change.kind != Change::Kind::hide && change.value.empty()) {
        return "the command needs it, and the policy withholds it";
    }
    if (change.value.empty()) {
        return is_file(change) ? "this file of yours breaks the command"
                               : "it leaks in from your environment and breaks the command";
    }
    return fmt::format("the command {} with belljar's value ({}) and {} {}",
                       helps ? "fails" : "passes", change.value, helps ? "passes" : "fails",
                       change.kind == Change::Kind::pass ? "with yours"
                                                         : "with it unset, as you have it");
}

std::string cure_of(const Changes& cause, bool helps, const sandbox::Request& request) {
    const Change& first = cause.front();
    if (first.kind == Change::Kind::stream) {
        return fmt::format("{}.", conditions::terminal.cure);
    }
    if (helps && first.kind != Change::Kind::hide && gives_git_identity(first)) {
        return "CI has no settings for git, so have the test give its own, such as its identity: "
               "git -c user.name=Test -c user.email=test@example.com commit";
    }
    if (is_file(first)) {
        return cure_for_files(cause, helps, request);
    }
    if (!helps) {
        return "run the tests under belljar, or have them set or clear it themselves.";
    }
    return first.value.empty() ? "list it under env.pass, or give it a value under env.set."
                               : "give it the value that the tests need under env.set.";
}

class Presenter {
public:
    Presenter(const Trials& trials, bool names_tests, Lines& lines,
              std::vector<report::Culprit>& culprits)
        : trials_(trials), names_tests_(names_tests), lines_(lines), culprits_(culprits) {}

    void present(const Finding& finding) {
        const bool continues =
            previous_ != nullptr && previous_->cause == finding.cause && !finding.victims.empty();
        previous_ = &finding;
        if (!continues && !lines_.empty()) {
            lines_.emplace_back();
        }
        const Change::Kind kind = finding.cause.front().kind;
        if (kind == Change::Kind::test || kind == Change::Kind::condition) {
            present_condition(finding, continues);
        } else {
            present_inherited(finding);
        }
        if (finding.helps() && std::ranges::any_of(finding.cause, is_terminal)) {
            lines_.push_back("  Replay, which fails: " +
                             trials_.replay(experiment_for({"terminal", {"none"}})));
        }
    }

private:
    static bool is_terminal(const Change& change) {
        return change.kind == Change::Kind::stream ||
               (change.kind == Change::Kind::condition && change.name == conditions::terminal.name);
    }

    void present_inherited(const Finding& finding) {
        const Changes& cause = finding.cause;
        const std::string replay = trials_.replay(finding.with);
        const bool alone = cause.size() == 1;
        lines_.push_back(names_of(cause) + (alone ? " decides it" : " together decide it"));
        for (const Change& change : cause) {
            Changes others = cause;
            std::erase(others, change);
            const std::string detail = effect_of(change, finding.helps()) +
                                       (alone ? "" : ", together with " + names_of(others));
            const bool stream = change.kind == Change::Kind::stream;
            const std::string name =
                stream ? change.name.substr(0, change.name.find(':')) : change.name;
            lines_.push_back(fmt::format("  {}: {}", name, detail));
            const CulpritKind kind = is_file(change) ? CulpritKind::file : CulpritKind::variable;
            culprits_.push_back({stream ? CulpritKind::stream : kind, name, detail, replay});
        }
        const char* with = alone ? "As you have it" : "As you have them";
        if (is_file(cause.front())) {
            with = cause.front().kind == Change::Kind::hide ? "Hidden" : "Shown";
        }
        lines_.insert(
            lines_.end(),
            {fmt::format("  {}: {}. {}: {}.", with, finding.count.text(),
                         is_file(cause.front()) ? "As the policy has it" : "Clean",
                         finding.control.text()),
             "  Cure: " + cure_of(cause, finding.helps(), trials_.request()),
             fmt::format("  Replay, which {}: {}", finding.helps() ? "passes" : "fails", replay)});
    }

    /// The cause as a setting of its condition. Pollution is one of `order`.
    static conditions::Variation setting_of(const Finding& finding) {
        const Change& first = finding.cause.front();
        const bool pollution = first.kind == Change::Kind::test;
        conditions::Variation setting{pollution ? "order" : first.name, {}, finding.with.seed};
        for (const Change& change : finding.with.changes) {
            if (change.kind == Change::Kind::test) {
                setting.values.push_back(change.name);
            } else if (change.name != setting.name) {
                setting.without_defaults = true;
            } else if (!change.value.empty()) {
                setting.values.push_back(change.value);
            }
        }
        return setting;
    }

    static std::string evidence_of(const Finding& finding, const conditions::Condition& condition) {
        if (finding.helps()) {
            return fmt::format("{}; as it stands it {}", finding.count.text(),
                               finding.control.text());
        }
        const bool pinned = !finding.without.changes.empty() &&
                            finding.without.changes.front().name == condition.name &&
                            finding.without != in_natural_order();
        if (pinned) {
            return fmt::format("{}, and with seed {} it {}; a plain retry may rescue it (chance)",
                               finding.count.text(), finding.without.seed, finding.control.text());
        }
        return finding.count.text() + (condition.momentary || finding.count.mixed()
                                           ? "; a plain retry may rescue it (chance)"
                                           : "; a plain retry would not rescue it (state)");
    }

    void present_condition(const Finding& finding, bool continues) {
        const conditions::Variation setting = setting_of(finding);
        const conditions::Condition& condition = **conditions::find(setting.name);
        const std::string what = fmt::format(
            "{}{}{}", finding.helps() ? "it passes only with " : "", condition.describe(setting),
            setting.without_defaults ? ", without the variables that belljar sets" : "");
        const std::string evidence = evidence_of(finding, condition);
        report::Culprit culprit{CulpritKind::condition, setting.name, "",
                                trials_.replay(finding.with), finding.victims};
        std::string cure = finding.cure.empty() ? std::string(condition.cure) : finding.cure;
        if (finding.cause.front().kind == Change::Kind::test) {
            culprit.polluters = {setting.values.begin(), setting.values.end() - 1};
            cure = fmt::format("have {} undo what it changes, even when it fails, or have its "
                               "victim set up what it needs",
                               names_of(finding.cause));
            if (names_tests_) {
                culprit.kind = CulpritKind::test;
                culprit.name = names_of(finding.cause);
            }
        }
        culprit.detail = fmt::format("{}; {}; cure: {}", what, evidence, cure);
        if (continues) {
            lines_.push_back("  So does " + finding.victims.front());
        } else {
            lines_.push_back(fmt::format("{}: {}", setting.name, what));
            if (!condition.steers && !finding.victims.empty()) {
                lines_.push_back("  It decides " + some_of(finding.victims));
            }
            if (!finding.remark.empty()) {
                lines_.push_back("  " + finding.remark);
            }
            lines_.insert(lines_.end(),
                          {fmt::format("  It {}.", evidence), fmt::format("  Cure: {}.", cure)});
        }
        lines_.push_back(
            fmt::format("  Replay{}: {}", finding.helps() ? ", which passes" : "", culprit.replay));
        culprits_.push_back(std::move(culprit));
    }

    static std::string some_of(const std::vector<std::string>& tests) {
        return tests.size() <= 2 ? sys::join(tests, " and ")
                                 : fmt::format("{} and {} more", tests.front(), tests.size() - 1);
    }

    const Trials& trials_;
    bool names_tests_;
    Lines& lines_;
    std::vector<report::Culprit>& culprits_;
    const Finding* previous_ = nullptr;
};

} // namespace

Result<> conclude(Trials& trials, const Inquiry& inquiry, Verdict verdict, report::Report& report) {
    Lines lines = std::move(verdict.table);
    const bool found = inquiry.found();
    if (const auto reason = trials.stop_reason(); reason && inquiry.evidence().stopped()) {
        verdict.doubt = "the search did not finish: " + *reason;
        verdict.hints.clear();
    }
    for (const std::string& gap : inquiry.gaps()) {
        report.add_gap(gap);
        lines.push_back(fmt::format("Note: {}.", gap));
    }
    if (!verdict.doubt.empty()) {
        report.add_gap(verdict.doubt);
        lines.push_back(fmt::format("{}: {}.", found ? "Note" : "Inconclusive", verdict.doubt));
        lines.insert(lines.end(), verdict.hints.begin(), verdict.hints.end());
    } else if (!found) {
        lines.push_back(verdict.all_clear);
    }
    // The victims of one polluter stand together.
    std::vector<Finding> findings;
    for (const Finding& finding : inquiry.findings()) {
        if (finding.confirmed) {
            const auto kin = std::ranges::find(findings.rbegin(), findings.rend(), finding.cause,
                                               &Finding::cause);
            findings.insert(kin == findings.rend() ? findings.end() : kin.base(), finding);
        } else {
            lines.insert(lines.end(), {"  Suspected, not confirmed: " + names_of(finding.cause),
                                       "  Try it: " + trials.replay(finding.with)});
        }
    }
    Presenter presenter(
        trials, verdict.names_tests, lines,
        report.diagnosis.emplace(report::Diagnosis{.runs = trials.count()}).culprits);
    for (const Finding& finding : findings) {
        presenter.present(finding);
    }
    return trials.conclude(found                   ? report::Conclusion::found
                           : verdict.doubt.empty() ? report::Conclusion::none
                                                   : report::Conclusion::inconclusive,
                           lines, inquiry.evidence());
}

} // namespace belljar::diagnose
