#pragma once

#include "belljar/diagnose/switches.hpp"
#include "belljar/plan/environment.hpp"

namespace belljar::diagnose {

/// A variable that is not the same in the caller's environment as in the clean one.
struct Difference {
    std::string name;
    bool caller_has_it = true;
    std::optional<std::string> set_by; ///< The rule that gives it its clean value, if it has one.
};

/// Variables as switches for a search. Turning one on gives it to the command as the caller has it.
class VariableSuspects : public Switches {
public:
    VariableSuspects() = default;
    /// Leaves out the variables that --set or --unset fixes for every trial.
    VariableSuspects(const host::Caller& caller, const plan::Variables& clean,
                     const policy::Policy& policy);

    Subset all() const { return indices(variables_.size()); }

    /// Moves the variables whose names were read to the front, and says how many they are.
    std::size_t put_first(const std::vector<std::string>& sorted_names);

    report::CulpritKind kind() const override { return report::CulpritKind::variable; }
    std::string name(std::size_t index) const override { return variables_[index].name; }
    void apply(policy::Policy& policy, const Subset& chosen) const override;
    std::vector<std::string> flags(const Subset& chosen) const override;
    std::string label(const Subset& chosen) const override;
    std::string with(const Subset& cause) const override;
    std::string effect(std::size_t index, bool helps) const override;
    std::string cure(const Subset& cause, bool helps) const override;

private:
    std::vector<Difference> variables_;
};

} // namespace belljar::diagnose
