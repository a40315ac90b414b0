#pragma once

#include "belljar/conditions/condition.hpp"

namespace belljar::conditions {

/// The conditions of one `belljar run`.
class Replay {
public:
    /// Takes NAME or NAME=VALUE. The values of a name that comes again add up.
    Result<> add(std::string_view word);
    void set_seed(std::uint64_t seed) { seed_ = seed; }
    bool empty() const { return settings_.empty(); }

    /// Adds the conditions to `request`. Their effects must outlive its run.
    Result<std::vector<std::unique_ptr<Effect>>> apply(sandbox::Request& request) const;

    /// sandbox::run under those conditions, if any, which it adds to `request`. One that did not
    /// take hold is a notice.
    Result<sandbox::Outcome> run(sandbox::Request& request) const;

private:
    std::vector<Variation> settings_;
    std::optional<std::uint64_t> seed_;
};

std::vector<std::string> names();

} // namespace belljar::conditions
