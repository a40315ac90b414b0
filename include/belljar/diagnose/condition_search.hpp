#pragma once

#include "belljar/conditions/variation.hpp"
#include "belljar/diagnose/run_count.hpp"
#include "belljar/sys/result.hpp"

// The reasoning of `shake`. It knows conditions only by name, and by how trials under them end.
namespace belljar::diagnose {

struct Trial {
    bool failed = false;
    std::optional<std::string> missed; ///< Why the condition did not take hold, if it did not.
    std::vector<std::string> suspects; ///< Values to which a failed setting may be narrowed.
    /// Why the condition held for only some programs, if so. A failure still counts; a pass does
    /// not.
    std::optional<std::string> unreached;
};

/// The command that is shaken.
class CommandUnderTest {
public:
    virtual ~CommandUnderTest() = default;

    /// An error says why the condition does not apply.
    virtual Result<conditions::Variations> vary(const std::string& condition) = 0;
    /// Runs under a setting or, given null, as it stands. The answer is void once stopped().
    virtual Trial run(const conditions::Variation* setting) = 0;
    /// No more trials may be run.
    virtual bool stopped() const = 0;
    /// In all runs so far, those made by vary() too.
    virtual std::uint64_t failures() const = 0;
};

struct ConditionResult {
    enum class Kind { untried, skipped, passed, unconfirmed, found };

    std::string condition;
    Kind kind = Kind::untried;
    conditions::Variation setting;  ///< The narrowest that failed.
    RunCount count;                 ///< Of the setting that first failed; else of all that ran.
    std::vector<std::string> notes; ///< Why it was skipped, or what was left untried.
};

struct ShakeResult {
    RunCount plain; ///< With no condition.
    std::vector<ConditionResult> results;
};

/// Tries each condition's settings until one fails. That one is repeated, in turn with plain runs,
/// and is blamed only if 20 or more plain runs all pass, and if chance would put every failure on
/// its side less than once in 10,000 times. A plain run that fails ends the search.
ShakeResult search_conditions(CommandUnderTest& command,
                              const std::vector<std::string>& conditions);

} // namespace belljar::diagnose
