#include "belljar/cli/diagnosis_verb.hpp"
#include "belljar/conditions/replay.hpp"
#include "belljar/diagnose/verbs.hpp"

namespace belljar::cli {
namespace {

class ShakeVerb : public DiagnosisVerb {
public:
    std::vector<Option> options() override {
        auto all = DiagnosisVerb::options();
        all.push_back({"--only", "NAME[=VALUE],...", "Try only these conditions",
                       [this](const std::string& names) {
                           return diagnose::choose_conditions(chosen_, names);
                       },
                       conditions::names});
        all.push_back({"--runs", "N", "Runs in search of a failure, for each condition (default 5)",
                       number(1, 10'000, [this](std::uint64_t runs) { runs_ = runs; })});
        all.push_back({"--seed", "N", "The seed of each condition's first run (default 1)",
                       number(0, INT64_MAX, [this](std::uint64_t seed) { chosen_.seed = seed; })});
        return all;
    }

private:
    Result<> investigate(diagnose::TrialSetup setup, report::Report& report) override {
        setup.values = chosen_.values;
        setup.seed = chosen_.seed;
        return diagnose::shake(std::move(setup), runs_, report);
    }

    diagnose::TrialSetup chosen_;
    std::size_t runs_ = 5;
};

} // namespace

std::unique_ptr<Verb> make_shake() { return std::make_unique<ShakeVerb>(); }

} // namespace belljar::cli
