// The condition `untracked`: files that git does not track are hidden.
#include "belljar/conditions/condition.hpp"

#include "belljar/conditions/untracked_files.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <set>

namespace belljar::conditions {
namespace {

using Paths = std::vector<std::string>;

/// What git tracks is left alone, so a replay passes once its file is committed.
Result<Paths> named_paths(const sandbox::Request& request, const Paths& names) {
    const std::string& project = request.policy.project;
    const auto tracked = tracked_files(request);
    if (!tracked) {
        return failure(tracked);
    }
    Paths paths;
    std::set<std::string> seen;
    for (const std::string& name : names) {
        const std::string absolute = sys::normal_path(sys::join_path(project, name));
        // A link on the way could lead out of the project.
        const std::string parent(sys::parent_path(absolute));
        const bool inside = absolute != project && sys::is_within(absolute, project) &&
                            host::real_disk().resolve(parent).path == parent;
        const auto tree =
            inside ? whole_tree(project, std::string(sys::short_path(absolute, project))) : Paths();
        if (tree.empty()) {
            return fail(fmt::format("there is no '{}' inside the project, {}", name, project));
        }
        for (const std::string& path : tree) {
            if (!tracked->contains(path) && seen.insert(path).second) {
                paths.push_back(path);
            }
        }
    }
    return paths;
}

constexpr const char* nothing_to_hide =
    "git tracks every file, apart from dependencies and build output";

class Hidden : public Effect {
public:
    Hidden(Paths paths, bool named) : paths_(std::move(paths)), named_(named) {}

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (paths_.empty()) {
            return named_ ? "git tracks what was named" : nothing_to_hide;
        }
        return {};
    }

    Paths suspects(const Captured& /*run*/) const override { return paths_; }

private:
    Paths paths_;
    bool named_;
};

Result<Variations> vary_untracked(const Survey& survey) {
    const auto paths = untracked_files(survey.request);
    if (!paths) {
        return failure(paths);
    }
    if (paths->empty()) {
        return fail(nothing_to_hide);
    }
    return take_turns(survey, {});
}

Applied apply_untracked(sandbox::Request& request, const Variation& setting) {
    auto paths =
        setting.values.empty() ? untracked_files(request) : named_paths(request, setting.values);
    if (!paths) {
        return failure(paths);
    }
    for (const std::string& path : *paths) {
        request.options.hide.push_back(sys::join_path(request.policy.project, path));
    }
    return std::make_unique<Hidden>(std::move(*paths), !setting.values.empty());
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
