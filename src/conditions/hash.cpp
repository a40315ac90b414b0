// The condition `hash`: the seed of the hashes that give sets and maps their order.
#include "belljar/conditions/condition.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::conditions {
namespace {

/// Python takes 32 bits.
std::string hash_seed(const Variation& setting) {
    return std::to_string(static_cast<std::uint32_t>(setting.seed));
}

Applied apply_hash(sandbox::Request& request, const Variation& setting) {
    if (!setting.values.empty()) {
        return fail("it takes no value; give the seed with --seed");
    }
    set_variable(request, "PYTHONHASHSEED", hash_seed(setting));
    set_variable(request, "PERL_HASH_SEED", hash_seed(setting));
    return std::make_unique<Effect>();
}

} // namespace

constinit const Condition hash{
    .name = "hash",
    .cure = "sort what comes out of a set or a hash table, or compare it as a set",
    .vary = vary_seeds,
    .apply = apply_hash,
    .describe = [](const Variation& setting) { return "hash seed " + hash_seed(setting); },
    .may_help = true,
};

} // namespace belljar::conditions
