// The condition `path`: without the tools that were installed by hand into a directory of PATH.
#include "belljar/conditions/condition.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <set>

namespace belljar::conditions {
namespace {

/// CI installs a language before it can run any test.
bool is_runtime(std::string_view name) {
    constexpr std::array runtimes{"python", "pypy", "uv",   "node",  "npm",    "npx",     "pnpm",
                                  "yarn",   "bun",  "deno", "cargo", "rustc",  "rustdoc", "rustup",
                                  "go",     "java", "ruby", "perl",  "dotnet", "mise"};
    const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
    return std::ranges::count(runtimes, stem) > 0;
}

/// A virtualenv, a version manager's shims or an installation of a language, all of which CI has
/// whole. Other directories collect whatever their owner installs, languages too.
bool is_toolchain(const std::string& directory, const std::string& own_home) {
    for (const char* mixed : {"bin", ".local/bin", ".cargo/bin"}) {
        if (directory == sys::join_path(own_home, mixed)) {
            return false;
        }
    }
    return std::ranges::any_of(sys::list_directory(directory), is_runtime);
}

/// The paths of the tools, less those that the command itself names.
std::vector<std::string> own_tools(const sandbox::Request& request) {
    const host::Disk& disk = host::real_disk();
    const auto variables = plan::make_environment(request.policy, *request.caller, {}, {});
    const std::string search =
        variables && variables->contains("PATH") ? variables->at("PATH").value : "";
    std::map<std::string, std::string> targets;
    std::set<std::string> kept;
    for (const std::string_view entry : sys::split(search, ':')) {
        const std::string directory = sys::normal_path(sys::join_path("/", entry));
        if (!entry.starts_with('/') || is_on_every_machine(directory, request) ||
            is_toolchain(directory, request.caller->home)) {
            continue;
        }
        for (const std::string& name : sys::list_directory(directory)) {
            const std::string tool = sys::join_path(directory, name);
            const host::Resolved file = disk.resolve(tool);
            if (is_runtime(name) || std::ranges::count(request.command, name) > 0 ||
                std::ranges::count(request.command, tool) > 0) {
                kept.insert(file.path);
            } else if (file.type == host::FileType::regular && ::access(tool.c_str(), X_OK) == 0 &&
                       !is_on_every_machine(file.path, request)) {
                targets[tool] = file.path;
            }
        }
    }
    // Hiding a link hides what it leads to.
    std::vector<std::string> tools;
    for (const auto& [tool, target] : targets) {
        if (!kept.contains(target)) {
            tools.push_back(tool);
        }
    }
    return tools;
}

Result<Variations> vary_path(const Survey& survey) {
    Variations variations = take_turns(survey, {});
    variations.suspects = own_tools(survey.request);
    if (variations.suspects.empty()) {
        return fail("PATH has no tool beyond the system, the project and its toolchains");
    }
    return variations;
}

Applied apply_path(sandbox::Request& request, const Variation& setting) {
    const auto tools = own_tools(request);
    for (const std::string& value : setting.values) {
        const auto is_named = [&](const std::string& tool) {
            return tool == value || sys::base_name(tool) == value;
        };
        if (std::ranges::none_of(tools, is_named)) {
            return fail(fmt::format("'{}' is not among your own tools on PATH", value));
        }
    }
    for (const std::string& tool : tools) {
        if (setting.values.empty() || std::ranges::count(setting.values, tool) > 0 ||
            std::ranges::count(setting.values, sys::base_name(tool)) > 0) {
            request.policy.paths.push_back({policy::PathClass::hide,
                                            policy::escape_glob(tool),
                                            "/",
                                            {policy::Layer::flag, "--condition"}});
        }
    }
    return std::make_unique<Effect>();
}

std::string describe_path(const Variation& setting) {
    std::vector<std::string> tools;
    for (const std::string& tool : setting.values) {
        tools.push_back(fmt::format("{} from {}", sys::base_name(tool), sys::parent_path(tool)));
    }
    return fmt::format("needs {}, which CI may not have",
                       tools.empty() ? "your own tools on PATH" : sys::join(tools, " or "));
}

} // namespace

bool is_on_every_machine(std::string_view path, const sandbox::Request& request) {
    const std::array<std::string_view, 10> places{"/usr",
                                                  "/bin",
                                                  "/sbin",
                                                  "/lib",
                                                  "/lib64",
                                                  "/etc",
                                                  "/nix",
                                                  "/proc",
                                                  request.policy.project,
                                                  request.policy.git_top};
    // HOME may be in a repository of settings, or under /usr.
    const std::string& own = request.caller->home;
    return std::ranges::any_of(places, [&](std::string_view place) {
        return !place.empty() && sys::is_within(path, place) &&
               !(own.size() > 1 && sys::is_within(own, place) && sys::is_within(path, own));
    });
}

constinit const Condition own_path{
    .name = "path",
    .cure = "declare the tool among the project's dependencies, or install it in CI",
    .vary = vary_path,
    .apply = apply_path,
    .describe = describe_path,
};

} // namespace belljar::conditions
