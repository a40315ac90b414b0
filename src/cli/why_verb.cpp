#include "belljar/cli/diagnosis_verb.hpp"
#include "belljar/diagnose/verbs.hpp"

namespace belljar::cli {
namespace {

class WhyVerb : public DiagnosisVerb {
    Result<> investigate(diagnose::TrialSetup setup, report::Report& report) override {
        return diagnose::why(std::move(setup), report);
    }
};

} // namespace

std::unique_ptr<Verb> make_why() { return std::make_unique<WhyVerb>(); }

} // namespace belljar::cli
