#include "belljar/cli/verb.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sandbox/doctor.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string describe_features(const sandbox::Checkup& checkup) {
    Rows rows;
    for (const sandbox::Feature& feature : checkup.features) {
        rows.push_back({feature.name, feature.works ? "yes" : "no", feature.detail});
        if (!feature.works && !feature.remedy.empty()) {
            for (const std::string_view line : sys::split(feature.remedy, '\n')) {
                rows.push_back({"", "", std::string(line)});
            }
        }
    }
    return report::table(rows, "");
}

std::string describe_runs(const sandbox::Checkup& checkup) {
    if (!checkup.run) {
        return "This host has nothing to enforce with, so runs are refused.\n"
               "--best-effort runs with the environment and private directories alone.\n";
    }
    if (checkup.malfunctions) {
        return "belljar does not work on this host, although its set-up succeeds.\n";
    }
    Rows rows;
    if (!checkup.refusal.empty()) {
        for (const std::string_view line : sys::split(checkup.refusal, '\n')) {
            rows.push_back({std::string(line)});
        }
        return "With this policy, runs here are refused:\n" + report::table(rows, "  ");
    }
    for (const Note& note : checkup.run->notes) {
        if (note.is_gap()) {
            rows.push_back({note.text});
        }
    }
    return fmt::format("Runs here use the {} backend{}{}", name_of(checkup.run->backend),
                       rows.empty() ? ".\n" : ", with these gaps:\n", report::table(rows, "  "));
}

class Doctor : public Verb {
public:
    bool needs_policy() const override { return false; }

    Result<> execute(Invocation& invocation) override {
        const sandbox::Checkup checkup =
            sandbox::examine_host(*invocation.request.caller, invocation.request.policy);
        if (!checkup.surroundings.empty()) {
            report::print(fmt::format("This is inside {}.\n\n", checkup.surroundings));
        }
        report::print(describe_features(checkup) + '\n' + describe_runs(checkup));

        report::Report& report = invocation.report;
        const bool works = checkup.run && !checkup.malfunctions;
        report.outcome = works ? sandbox::Status::passed : sandbox::Status::failed;
        report.exit_code = works ? 0 : 1;
        if (checkup.run) {
            report.add(*checkup.run);
        }
        if (!works) {
            report.gaps.push_back(checkup.run
                                      ? "In a real run, " + checkup.features.back().detail + '.'
                                      : "This host has nothing to enforce with.");
        } else if (!checkup.refusal.empty()) {
            report.gaps.push_back("With this policy, runs are refused: " + checkup.refusal);
        }
        return {};
    }
};

} // namespace

std::unique_ptr<Verb> make_doctor() { return std::make_unique<Doctor>(); }

} // namespace belljar::cli
