// The condition `untracked`: files that git does not track are hidden.
#include "belljar/conditions/condition.hpp"

#include "belljar/conditions/untracked_files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::conditions {
namespace {

constexpr const char* nothing_to_hide =
    "git tracks every file, apart from dependencies and build output";

Result<Variations> vary_untracked(const Survey& survey) {
    const auto paths = untracked_files(survey.request.policy);
    if (!paths) {
        return failure(paths);
    }
    if (paths->empty()) {
        return fail(nothing_to_hide);
    }
    return take_turns(survey, {});
}

Applied apply_untracked(sandbox::Request& request, const Variation& setting) {
    const auto paths = untracked_files(request.policy, setting.values);
    if (!paths) {
        return failure(paths);
    }
    for (const std::string& path : *paths) {
        request.options.hide.push_back(sys::join_path(request.policy.project, path));
    }
    const std::string why_none =
        setting.values.empty() ? nothing_to_hide : "git tracks what was named";
    return std::make_unique<Effect>(*paths,
                                    paths->empty() ? std::optional(why_none) : std::nullopt);
}

std::string describe_untracked(const Variation& setting) {
    if (setting.values.empty()) {
        return "needs files that git does not track";
    }
    return fmt::format("needs {}, which git does not track", sys::join(setting.values, " or "));
}

} // namespace

constinit const Condition untracked{
    .name = "untracked",
    .cure = "commit the file, or have the test or the build make it",
    .vary = vary_untracked,
    .apply = apply_untracked,
    .describe = describe_untracked,
};

} // namespace belljar::conditions
