#include "belljar/diagnose/minimise.hpp"

#include <algorithm>
#include <numeric>

namespace belljar::diagnose {
namespace {

using Question = std::function<bool(const Subset&)>;

/// The length of the shortest prefix of the suspects that suffices together with `found`, given
/// that the prefix of length `enough` does and the empty one does not.
std::size_t shortest_prefix(const Search& search, std::size_t enough, const Subset& found,
                            const Question& suffices) {
    const std::size_t likely =
        std::ranges::lower_bound(search.suspects, search.likely) - search.suspects.begin();
    std::size_t too_few = 0;
    while (enough - too_few > 1) {
        const std::size_t length =
            too_few < likely && likely < enough ? likely : std::midpoint(too_few, enough);
        Subset tried = search.suspects;
        tried.resize(length);
        tried.insert(tried.end(), found.begin(), found.end());
        (suffices(tried) ? enough : too_few) = length;
    }
    return enough;
}

/// Where one suspect can undo another, the bisection may keep one that is not needed.
Subset pruned(const Subset& found, const Question& suffices) {
    for (const std::size_t member : found) {
        if (const Subset rest = without(found, {member}); !rest.empty() && suffices(rest)) {
            return pruned(rest, suffices);
        }
    }
    return found;
}

} // namespace

Subset indices(std::size_t count) {
    Subset all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
}

Subset without(const Subset& all, const Subset& some) {
    Subset rest;
    std::ranges::set_difference(all, some, std::back_inserter(rest));
    return rest;
}

Minimum minimise(const Search& search, const Question& suffices) {
    Subset found;
    for (std::size_t left = search.suspects.size(); left > 0 && found.size() < search.most;) {
        left = shortest_prefix(search, left, found, suffices) - 1;
        found.insert(found.begin(), search.suspects[left]);
        if (suffices(found)) {
            return {pruned(found, suffices), found.size()};
        }
        // Nothing has sufficed so far, so perhaps nothing does.
        if (left + 1 == search.suspects.size() && !suffices(search.suspects)) {
            break;
        }
    }
    return {{}, found.size()};
}

} // namespace belljar::diagnose
