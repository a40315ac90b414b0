#include "belljar/cli/verb.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sandbox/doctor.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::cli {
namespace {

std::string describe(const sandbox::Checkup& checkup) {
    std::vector<std::vector<std::string>> rows;
    for (const sandbox::Feature& feature : checkup.features) {
        rows.push_back({feature.name, feature.works ? "yes" : "no", feature.detail});
        if (!feature.works && !feature.remedy.empty()) {
            for (const std::string_view line : sys::split(feature.remedy, '\n')) {
                rows.push_back({"", "", std::string(line)});
            }
        }
    }
    const std::string features = report::table(rows, "");
    if (!checkup.plain_run) {
        return features +
               "\nThis host has nothing to enforce with, so runs are refused.\n"
               "--best-effort runs with the environment and private directories alone.\n";
    }
    rows.clear();
    for (const Note& note : checkup.plain_run->notes) {
        if (note.is_gap()) {
            rows.push_back({note.text});
        }
    }
    return fmt::format("{}\nRuns here use the {} backend{}{}", features,
                       name_of(checkup.plain_run->backend),
                       rows.empty() ? ".\n" : ", with these gaps:\n", report::table(rows, "  "));
}

class Doctor : public Verb {
public:
    bool needs_policy() const override { return false; }

    Result<> execute(Invocation& invocation) override {
        const sandbox::Checkup checkup = sandbox::examine_host(*invocation.request.caller);
        report::print(describe(checkup));
        report::Report& report = invocation.report;
        report.outcome = checkup.plain_run ? sandbox::Status::passed : sandbox::Status::failed;
        report.exit_code = checkup.plain_run ? 0 : 1;
        if (checkup.plain_run) {
            report.add(*checkup.plain_run);
        } else {
            report.gaps.emplace_back("This host has nothing to enforce with.");
        }
        return {};
    }
};

} // namespace

std::unique_ptr<Verb> make_doctor() { return std::make_unique<Doctor>(); }

} // namespace belljar::cli
