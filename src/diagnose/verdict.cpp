#include "belljar/diagnose/verdict.hpp"

#include "belljar/diagnose/suspects.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/escape.hpp"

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

/// A finding in words, and as entries of the report.
struct Account {
    Lines lines; ///< All that comes before the cure.
    std::string cure;
    std::vector<report::Culprit> culprits;
};

Account account_of_inherited(const Finding& finding, const sandbox::Request& request) {
    const Changes& cause = finding.with.changes;
    const bool alone = cause.size() == 1;
    Account account{{names_of(cause) + (alone ? " decides it" : " together decide it")},
                    cure_of(cause, finding.helps(), request)};
    for (const Change& change : cause) {
        Changes others = cause;
        std::erase(others, change);
        report::Culprit culprit{is_file(change) ? CulpritKind::file : CulpritKind::variable,
                                change.name,
                                effect_of(change, finding.helps()) +
                                    (alone ? "" : ", together with " + names_of(others))};
        if (change.kind == Change::Kind::stream) {
            culprit.kind = CulpritKind::stream;
            culprit.name = change.name.substr(0, change.name.find(':'));
        }
        account.lines.push_back(fmt::format("  {}: {}", culprit.name, culprit.detail));
        account.culprits.push_back(std::move(culprit));
    }
    const char* with = alone ? "As you have it" : "As you have them";
    if (is_file(cause.front())) {
        with = cause.front().kind == Change::Kind::hide ? "Hidden" : "Shown";
    }
    account.lines.push_back(fmt::format("  {}: {}. {}: {}.", with, finding.count.text(),
                                        is_file(cause.front()) ? "As the policy has it" : "Clean",
                                        finding.control.text()));
    return account;
}

std::string counts_of(const Finding& finding, const conditions::Condition& condition) {
    if (finding.helps()) {
        return fmt::format("{}; as it stands it {}", finding.count.text(), finding.control.text());
    }
    // The control of a flaky command is another seed of the same condition.
    if (const Experiment& control = finding.without;
        finding.polluters.empty() && !control.changes.empty() &&
        control.changes.front().value != natural_order.values.front()) {
        return fmt::format("{}, and with seed {} it {}; a plain retry may rescue it (chance)",
                           finding.count.text(), control.seed, finding.control.text());
    }
    return finding.count.text() + (condition.momentary || finding.count.mixed()
                                       ? "; a plain retry may rescue it (chance)"
                                       : "; a plain retry would not rescue it (state)");
}

Account account_of_condition(const Finding& finding, bool names_tests) {
    const conditions::Variation& setting = finding.setting;
    const conditions::Condition& condition = **conditions::find(setting.name);
    const std::string what = fmt::format(
        "{}{}{}", finding.helps() ? "it passes only with " : "", condition.describe(setting),
        setting.without_defaults ? ", without the variables that belljar sets" : "");
    const std::string counts = counts_of(finding, condition);
    const std::string polluters = sys::join(finding.polluters, " and ");
    std::string cure = finding.cure.empty() ? std::string(condition.cure) : finding.cure;
    if (!polluters.empty()) {
        cure = fmt::format("have {} undo what it changes, even when it fails, or have its victim "
                           "set up what it needs",
                           polluters);
    }
    Lines lines{fmt::format("{}: {}", setting.name, what)};
    if (const Tests& tests = finding.victims; !condition.steers && !tests.empty()) {
        lines.push_back("  It decides " +
                        (tests.size() <= 2
                             ? sys::join(tests, " and ")
                             : fmt::format("{} and {} more", tests.front(), tests.size() - 1)));
    }
    if (finding.pass_apart) {
        lines.emplace_back("  They pass apart, one after the other.");
    }
    lines.push_back(fmt::format("  It {}.", counts));
    const bool as_test = names_tests && !polluters.empty();
    return {
        lines,
        cure + ".",
        {{as_test ? CulpritKind::test : CulpritKind::condition, as_test ? polluters : setting.name,
          fmt::format("{}; {}; cure: {}", what, counts, cure), "", finding.victims,
          finding.polluters}}};
}

/// The confirmed findings, in which the victims of one polluter stand together.
std::vector<Finding> grouped(const std::vector<Finding>& all) {
    std::vector<Finding> findings;
    for (const Finding& finding : all) {
        const auto kin = std::ranges::find(findings.rbegin(), findings.rend(), finding.polluters,
                                           &Finding::polluters);
        if (finding.confirmed) {
            const bool is_first = finding.polluters.empty() || kin == findings.rend();
            findings.insert(is_first ? findings.end() : kin.base(), finding);
        }
    }
    return findings;
}

void add_findings(const Trials& trials, const Inquiry& inquiry, bool names_tests, Lines& lines,
                  std::vector<report::Culprit>& culprits) {
    Tests last_polluters;
    for (const Finding& finding : grouped(inquiry.findings)) {
        const bool inherited = finding.setting.name.empty();
        const Account account = inherited ? account_of_inherited(finding, trials.request())
                                          : account_of_condition(finding, names_tests);
        if (!finding.polluters.empty() && finding.polluters == last_polluters) {
            lines.push_back("  So does " + finding.victims.front());
        } else {
            lines.insert(lines.end(), lines.empty() ? 0 : 1, "");
            lines.insert(lines.end(), account.lines.begin(), account.lines.end());
            lines.push_back("  Cure: " + account.cure);
        }
        last_polluters = finding.polluters;
        const std::string replay = trials.replay(finding.with);
        const char* which = finding.helps() ? ", which passes" : inherited ? ", which fails" : "";
        lines.push_back(fmt::format("  Replay{}: {}", which, replay));
        // A plain run would pass on the user's terminal.
        if (finding.helps() && (finding.setting.name == conditions::terminal.name ||
                                finding.with.changes.back().kind == Change::Kind::stream)) {
            lines.push_back("  Replay, which fails: " +
                            trials.replay(experiment_for({"terminal", {"none"}})));
        }
        for (const report::Culprit& culprit : account.culprits) {
            culprits.emplace_back(culprit).replay = replay;
        }
    }
}

/// What trials were kept from. Where that is every service, no rule of the policy is the reason.
std::string describe_blocked(const Trials& trials, std::vector<watch::Attempt> blocked) {
    const std::set<std::string> addresses = trials.refused_services();
    Lines flags;
    for (const std::string& address : addresses) {
        std::erase_if(blocked, [&](const watch::Attempt& one) { return one.path == address; });
        flags.insert(flags.end(), {"--connect", address});
    }
    std::string text = report::describe_ledger_writes(blocked, trials.request().policy.project);
    if (!addresses.empty()) {
        text += fmt::format("belljar: trials were kept from {}\n  Some trials get your real URLs "
                            "and tokens, so none "
                            "reaches a service, whatever the policy allows.\n  For a server with "
                            "no real data: {}\n",
                            sys::printable(sys::join({addresses.begin(), addresses.end()}, ", ")),
                            sys::printable(trials.command_line("why", flags)));
    }
    return text;
}

} // namespace

Result<> conclude(Trials& trials, const Inquiry& inquiry, Verdict verdict, report::Report& report) {
    report::Diagnosis& diagnosis =
        report.diagnosis.emplace(report::Diagnosis{.runs = trials.count()});
    if (auto finished = trials.finish(inquiry.evidence); !finished) {
        return finished;
    }
    if (const auto reason = trials.stop_reason(); reason && inquiry.evidence.stopped()) {
        verdict.doubt = "the search did not finish: " + *reason;
        verdict.hints.clear();
    }
    if (inquiry.orders.gave_up()) {
        verdict.gaps.emplace_back(
            "the search for polluters and victims reached its limit, so there may be more");
    }
    Lines lines = std::move(verdict.table);
    for (const std::string& gap : verdict.gaps) {
        report.add_gap(gap);
        lines.push_back(fmt::format("Note: {}.", gap));
    }
    const bool found = inquiry.found();
    if (!verdict.doubt.empty()) {
        report.add_gap(verdict.doubt);
        lines.push_back(fmt::format("{}: {}.", found ? "Note" : "Inconclusive", verdict.doubt));
        lines.insert(lines.end(), verdict.hints.begin(), verdict.hints.end());
    } else if (!found) {
        lines.push_back(verdict.all_clear);
    }
    for (const Finding& finding : inquiry.findings) {
        if (!finding.confirmed) {
            const std::string cause = finding.setting.name.empty() ? names_of(finding.with.changes)
                                      : finding.polluters.empty()
                                          ? finding.setting.name
                                          : sys::join(finding.polluters, " and ");
            lines.insert(lines.end(), {"  Suspected, not confirmed: " + cause,
                                       "  Try it: " + trials.replay(finding.with)});
        }
    }
    add_findings(trials, inquiry, verdict.names_tests, lines, diagnosis.culprits);
    std::string text = describe_blocked(trials, report.blocked);
    for (const std::string& line : lines) {
        text += sys::printable(line) + '\n';
    }
    report::print(text);

    using report::Conclusion;
    diagnosis.conclusion = found                   ? Conclusion::found
                           : verdict.doubt.empty() ? Conclusion::none
                                                   : Conclusion::inconclusive;
    report.exit_code = static_cast<int>(diagnosis.conclusion);
    report.outcome = diagnosis.conclusion == Conclusion::none ? sandbox::Status::passed
                                                              : sandbox::Status::failed;
    return {};
}

} // namespace belljar::diagnose
