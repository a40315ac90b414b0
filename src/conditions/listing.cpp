// The condition `listing`: directories give their entries in another order.
#include "belljar/conditions/preloaded.hpp"
#include "belljar/sys/text.hpp"

#include "preload/variables.h"

#include <map>

namespace belljar::conditions {
namespace {

Result<Variations> vary_listing(const Survey& survey) {
    return check_library(survey, "").map([&] {
        // Of any two names, one of the first two orders has them the other way round.
        std::vector<std::string> orders{"reversed", "sorted"};
        orders.resize(std::max(survey.count, orders.size()), "shuffled");
        return take_turns(survey, orders);
    });
}

Applied apply_listing(sandbox::Request& request, const Variation& setting) {
    const std::map<std::string, int> orders{
        {"sorted", LISTING_SORTED}, {"reversed", LISTING_REVERSED}, {"shuffled", LISTING_SHUFFLED}};
    const auto name = single_value(setting, "shuffled");
    if (!name) {
        return failure(name);
    }
    if (!orders.contains(*name)) {
        return fail(fmt::format("'{}' is not sorted, reversed or shuffled", *name));
    }
    return Preloaded::attach(request, fmt::format(KEY_LISTING "{}:" KEY_SEED "{}", orders.at(*name),
                                                  setting.seed % INT64_MAX));
}

} // namespace

constinit const Condition listing{
    .name = "listing",
    .cure = "sort what a directory listing gives, or compare it as a set",
    .vary = vary_listing,
    .apply = apply_listing,
    .describe =
        [](const Variation& setting) {
            return fmt::format("directory entries in {} order", setting.values.front());
        },
    .may_help = true,
};

} // namespace belljar::conditions
