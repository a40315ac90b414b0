#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace belljar::diagnose {

/// Indices into a list of suspects, ascending.
using Subset = std::vector<std::size_t>;

/// A question that takes a trial to answer. No answer means that no more trials may be run.
using Question = std::function<std::optional<bool>(const Subset&)>;

struct Search {
    Subset suspects;
    /// Suspects with a lower index are tried together first. 0 if none is likelier than another.
    std::size_t likely = 0;
    std::size_t most = 8;   ///< The largest set that is worth finding.
    bool by_chance = false; ///< A cause may make the command fail in only some runs.
};

Subset indices(std::size_t count);
Subset without(const Subset& all, const Subset& some);

/// A small set of suspects that suffices, given that all of them do and none at all does not.
/// Each member costs a bisection and one more question. Earlier suspects are preferred, and the
/// set is minimal if adding a suspect never takes the effect away.
/// Nothing if a question goes unanswered or the set grows too large.
std::optional<Subset> minimise(const Search& search, const Question& suffices);

} // namespace belljar::diagnose
