#pragma once

#include "belljar/conditions/capture.hpp"
#include "belljar/conditions/variation.hpp"

#include <memory>

namespace belljar::conditions {

/// What a condition holds for the length of one run, and learns from it.
class Effect {
public:
    virtual ~Effect() = default;

    /// Why the finished run did not meet the condition after all, if it did not.
    virtual std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const { return {}; }

    /// After a failure: values of which a few may be enough to cause it, in the order to give them.
    virtual std::vector<std::string> suspects(const Captured& /*run*/) const { return {}; }
};

using Applied = Result<std::unique_ptr<Effect>>;

/// What a condition chooses its settings by.
struct Survey {
    const sandbox::Request& request;
    std::size_t count;  ///< How many settings are wanted.
    std::uint64_t seed; ///< That of the first; the others count up from it.
    /// Runs the user's command once, as a trial that counts.
    std::function<Result<Captured>(const sandbox::Request&, Output)> run;
};

/// One way in which CI differs from a laptop.
struct Condition {
    std::string_view name;
    std::string_view cure;
    /// An error says why the condition does not apply. The settings' names are left to the caller.
    Result<Variations> (*vary)(const Survey&);
    /// Changes the request. The effect must outlive the run.
    Applied (*apply)(sandbox::Request&, const Variation&);
    /// The tests, file or value, in words.
    std::string (*describe)(const Variation&);
    Output output = Output::discard; ///< Whether the effect reads it.
    bool momentary = false;          ///< In CI it is gone by the time of a retry.
};

extern const Condition order, parallel, timezone, locale, untracked, port, cpu, stall;

/// Every condition, the slowest to try last.
const std::vector<const Condition*>& catalogue();

Result<const Condition*> find(std::string_view name);

/// As many settings as the survey wants, which take the values in turn; with none, seeds alone.
Variations take_turns(const Survey& survey, const std::vector<std::string>& values);

/// The value of a condition that takes at most one.
Result<std::string> single_value(const Variation& setting, std::string fallback);

/// Adds to what the request calls as the command starts and after it has ended.
void accompany(sandbox::Request& request, std::function<void(pid_t root)> start,
               std::function<void()> end);

} // namespace belljar::conditions
