#pragma once

#include "belljar/conditions/replay.hpp"

namespace belljar::diagnose {

/// The one kind of suspect: a way in which a trial departs from the policy. Each but `all_files`
/// is an option of `belljar run`.
struct Change {
    enum class Kind {
        pass,      ///< The variable `name` has the caller's value.
        unset,     ///< It is unset, as the caller has it.
        show,      ///< The path `name` is shown.
        hide,      ///< It is hidden.
        all_files, ///< The policy withholds no file.
        stream,    ///< `name` is a value of the condition `terminal`.
        condition, ///< The condition `name` applies, with `value` if that is not empty.
    };

    Kind kind = Kind::condition;
    std::string name;
    /// For a variable, the rule that gives it its value in the clean environment, if any does.
    std::string value;

    auto operator<=>(const Change&) const = default; // NOLINT(modernize-use-nullptr)
};

using Changes = std::vector<Change>;

/// What one trial is. With no changes, it is the command as it stands.
struct Experiment {
    Changes changes;
    std::uint64_t seed = 0;

    auto operator<=>(const Experiment&) const = default; // NOLINT(modernize-use-nullptr)

    /// Adds the rules to `policy`, and returns the conditions.
    Result<conditions::Replay> apply(policy::Policy& policy) const;
    /// The options of `belljar run` that do the same.
    std::vector<std::string> flags() const;
    /// What progress lines call it.
    std::string label() const;
    bool steers_tests() const;
};

/// For a setting with no name, the command as it stands.
Experiment experiment_for(const conditions::Variation& setting);

/// The tests in their own order and one at a time, with a result for each.
inline const conditions::Variation natural_order{"order", {"natural"}};

/// The names, with "and" between them.
std::string names_of(const Changes& changes);

} // namespace belljar::diagnose
