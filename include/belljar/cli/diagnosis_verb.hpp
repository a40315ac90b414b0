#pragma once

#include "belljar/cli/verb.hpp"
#include "belljar/diagnose/trials.hpp"

namespace belljar::cli {

/// What `why` and `shake` have in common.
class DiagnosisVerb : public Verb {
public:
    std::vector<Option> options() override;
    void start_report(report::Report& report) const final { report.diagnosis.emplace(); }
    Result<> execute(Invocation& invocation) final;

private:
    virtual Result<> investigate(diagnose::TrialSetup setup, report::Report& report) = 0;

    std::optional<sys::Duration> budget_;
    bool in_place_ = false;
};

} // namespace belljar::cli
