#pragma once

#include <functional>
#include <vector>

namespace belljar::diagnose {

/// Indices into a list of suspects, ascending.
using Subset = std::vector<std::size_t>;

struct Search {
    Subset suspects;
    /// Suspects with a lower index are tried together first. 0 if none is likelier than another.
    std::size_t likely = 0;
    std::size_t most = 8;   ///< The largest set that is worth finding.
    bool by_chance = false; ///< A cause may make the command fail in only some runs.
};

Subset indices(std::size_t count);
Subset without(const Subset& all, const Subset& some);

template <class T> std::vector<T> chosen_from(const std::vector<T>& all, const Subset& chosen) {
    std::vector<T> some;
    for (const std::size_t index : chosen) {
        some.push_back(all[index]);
    }
    return some;
}

struct Minimum {
    Subset members; ///< Seen to suffice, and each is needed. Empty if no such set was found.
    std::size_t bisections = 0;
};

/// Each member costs a bisection and one more question, and earlier suspects are preferred.
/// `suffices` may be asked the same twice, and is never asked about the empty set.
Minimum minimise(const Search& search, const std::function<bool(const Subset&)>& suffices);

} // namespace belljar::diagnose
