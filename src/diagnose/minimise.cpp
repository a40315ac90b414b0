#include "belljar/diagnose/minimise.hpp"

#include <algorithm>
#include <numeric>

namespace belljar::diagnose {
namespace {

/// The length of the shortest prefix of the suspects that suffices together with `found`, given
/// that the prefix of length `enough` does and the empty one does not.
std::optional<std::size_t> shortest_prefix(const Search& search, std::size_t enough,
                                           const Subset& found, const Question& suffices) {
    const std::size_t likely =
        std::ranges::lower_bound(search.suspects, search.likely) - search.suspects.begin();
    std::size_t too_few = 0;
    while (enough - too_few > 1) {
        const std::size_t length =
            too_few < likely && likely < enough ? likely : std::midpoint(too_few, enough);
        Subset tried = search.suspects;
        tried.resize(length);
        tried.insert(tried.end(), found.begin(), found.end());
        const auto answer = suffices(tried);
        if (!answer) {
            return {};
        }
        (*answer ? enough : too_few) = length;
    }
    return enough;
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

std::optional<Subset> minimise(const Search& search, const Question& suffices) {
    Subset found;
    std::size_t left = search.suspects.size();
    while (left > 0 && found.size() < search.most) {
        const auto length = shortest_prefix(search, left, found, suffices);
        if (!length) {
            return {};
        }
        left = *length - 1;
        found.insert(found.begin(), search.suspects[left]);
        const auto complete = left == 0 ? true : suffices(found);
        if (!complete) {
            return {};
        }
        if (*complete) {
            return found;
        }
    }
    return {};
}

} // namespace belljar::diagnose
