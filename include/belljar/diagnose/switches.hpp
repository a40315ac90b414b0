#pragma once

#include "belljar/diagnose/minimise.hpp"
#include "belljar/report/report.hpp"

namespace belljar::diagnose {

/// What `why` can turn on, in any combination, in a trial that is otherwise as the policy says.
class Switches {
public:
    virtual ~Switches() = default;

    virtual report::CulpritKind kind() const = 0;
    /// As the report has it.
    virtual std::string name(std::size_t index) const = 0;

    virtual void apply(policy::Policy& policy, const Subset& on) const = 0;
    /// The options of `belljar run` that do the same.
    virtual std::vector<std::string> flags(const Subset& on) const = 0;

    /// What a trial is called in the progress lines.
    virtual std::string label(const Subset& on) const = 0;
    /// How a result speaks of the trials with a cause on: "As you have it".
    virtual std::string with(const Subset& cause) const = 0;

    // `helps` says that the command fails under the policy, and passes with the cause on.
    virtual std::string effect(std::size_t index, bool helps) const = 0;
    virtual std::string cure(const Subset& cause, bool helps) const = 0;

    /// The names, with "and" between them.
    std::string names(const Subset& chosen) const;
};

} // namespace belljar::diagnose
