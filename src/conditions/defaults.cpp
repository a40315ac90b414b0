// The condition `defaults`: without the variables that belljar sets and CI may not.
#include "belljar/conditions/condition.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::conditions {
namespace {

using Names = std::vector<std::string>;

/// Every CI has PATH and HOME. Where HOME is read-only, as it is not in CI, the XDG directories
/// that would fall back to it stay as well.
Names removable(const sandbox::Request& request, Names* kept) {
    const auto variables = plan::make_environment(request.policy, *request.caller, {}, {});
    const bool read_only_home = request.policy.home.value == policy::Home::read_only;
    Names names;
    for (const auto& [name, variable] : variables.value_or(plan::Variables())) {
        const bool belljars = variable.origin == policy::Origin().text || name == "BELLJAR";
        if (!belljars || name == "PATH" || name == "HOME") {
            continue;
        }
        if (!read_only_home || !name.starts_with("XDG_") || !name.ends_with("_HOME")) {
            names.push_back(name);
        } else if (kept != nullptr) {
            kept->push_back(name);
        }
    }
    return names;
}

Result<Variations> vary_defaults(const Survey& survey) {
    Names kept;
    const Names names = removable(survey.request, &kept);
    if (names.empty()) {
        return fail("the policy gives each of those variables a value of its own");
    }
    Variations variations = take_turns(survey, {});
    if (!kept.empty()) {
        variations.gaps.push_back(sys::join(kept, " and ") + " stays, because HOME is read-only");
    }
    return variations;
}

Applied apply_defaults(sandbox::Request& request, const Variation& setting) {
    const Names all = removable(request, nullptr);
    const Names& names = setting.values.empty() ? all : setting.values;
    for (const std::string& name : names) {
        if (std::ranges::find(all, name) == all.end()) {
            return fail(fmt::format("'{}' is not among the variables that belljar sets here: {}",
                                    name, sys::join(all, ", ")));
        }
        request.policy.unset.push_back({name, {policy::Layer::flag, "--condition"}});
    }
    return std::make_unique<Effect>(names);
}

std::string describe_defaults(const Variation& setting) {
    return setting.values.empty() ? "needs the variables that belljar sets and CI may not"
                                  : fmt::format("needs {}, which belljar sets and CI may not",
                                                sys::join(setting.values, " or "));
}

} // namespace

constinit const Condition defaults{
    .name = "defaults",
    .cure = "set the variable in the test, or have the code do without it",
    .vary = vary_defaults,
    .apply = apply_defaults,
    .describe = describe_defaults,
};

} // namespace belljar::conditions
