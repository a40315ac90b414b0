#include "belljar/conditions/untracked_files.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/judge.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

namespace belljar::conditions {
namespace {

// clang-format off
constexpr std::array made_directories{
    "node_modules", "bower_components", "vendor", "deps", "_deps", "site-packages",
    "__pypackages__", "__pycache__", "*.egg-info", "*.dist-info", ".eggs", ".venv", "venv", ".tox",
    ".nox", ".pixi", ".yarn", ".gradle", ".next", "build", "build-*", "_build", "cmake-build-*",
    "bazel-*", "CMakeFiles", "dist", "target", "obj", ".libs", ".deps"};
constexpr std::array marks_of_a_made_directory{
    "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "build.ninja", "config.status"};
constexpr std::array made_files{
    "*.o", "*.a", "*.lo", "*.la", "*.so", "*.so.*", "*.pyc", "*.class", "*.jar", "*.egg-link",
    ".pnp.*", "CMakeCache.txt", "CTestTestfile.cmake", "build.ninja", "config.status"};
// clang-format on

bool has_name(const std::string& path, std::span<const char* const> patterns) {
    const std::string name(sys::base_name(path));
    return std::ranges::any_of(
        patterns, [&](const char* pattern) { return ::fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool is_compiled_program(const std::string& path) {
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 4> start{};
    return file && ::read(file.get(), start.data(), start.size()) > 0 &&
           std::string_view(start.data(), start.size()) == "\177ELF";
}

/// A link counts as what it leads to: a virtualenv is often one.
bool is_installed_or_built(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return false;
    }
    if (S_ISDIR(status.st_mode)) {
        return has_name(path, made_directories) ||
               std::ranges::any_of(marks_of_a_made_directory, [&](const char* mark) {
                   return ::access(sys::join_path(path, mark).c_str(), F_OK) == 0;
               });
    }
    return has_name(path, made_files) ||
           (S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0 &&
            is_compiled_program(path));
}

/// The tracked files, and the directories that hold them, by their absolute paths.
Result<std::set<std::string>> tracked_paths(const policy::Policy& policy) {
    if (policy.git_top.empty()) {
        return std::set<std::string>();
    }
    const auto files = watch::tracked_files(policy.git_top, policy.project);
    if (!files) {
        return fail("git is not installed, or cannot list the project's files");
    }
    std::set<std::string> paths;
    for (std::string_view path : *files) {
        while (paths.emplace(path).second) {
            path = sys::parent_path(path);
        }
    }
    return paths;
}

struct Walk {
    const policy::Policy& policy;
    const std::set<std::string>& tracked;
    bool takes_built_files;
    std::vector<std::string> found;
    std::set<std::string> seen; ///< The same, as absolute paths: one name may lie beneath another.

    /// Returns whether all of `path` was taken.
    bool take(const std::string& path) {
        bool whole = !tracked.contains(path);
        const bool is_repository =
            path.ends_with("/.git") && tracked.contains(std::string(sys::parent_path(path)));
        struct stat status {};
        if (is_repository || ::lstat(path.c_str(), &status) != 0 ||
            (whole && !takes_built_files &&
             (path == policy.file || path == policy.known_file || is_installed_or_built(path)))) {
            return false;
        }
        if (S_ISDIR(status.st_mode)) {
            auto names = sys::list_directory(path);
            std::ranges::sort(names);
            for (const std::string& name : names) {
                whole &= take(sys::join_path(path, name));
            }
        }
        if (whole && seen.insert(path).second) {
            found.emplace_back(sys::short_path(path, policy.project));
        }
        return whole;
    }
};

} // namespace

Result<std::vector<std::string>> untracked_files(const policy::Policy& policy,
                                                 const std::vector<std::string>& names) {
    const std::string& project = policy.project;
    const auto tracked = tracked_paths(policy);
    if (!tracked) {
        return failure(tracked);
    }
    Walk walk{policy, *tracked, !names.empty()};
    if (names.empty()) {
        if (tracked->empty()) {
            return fail(policy.git_top.empty() ? "the project is not in a git repository"
                                               : "git tracks nothing in the project");
        }
        walk.take(project);
    }
    for (const std::string& name : names) {
        const std::string path = sys::normal_path(sys::join_path(project, name));
        // A link on the way could lead out of the project.
        const std::string parent(sys::parent_path(path));
        if (struct stat status{}; !sys::is_within(parent, project) ||
                                  host::real_disk().resolve(parent).path != parent ||
                                  ::lstat(path.c_str(), &status) != 0) {
            return fail(fmt::format("there is no '{}' inside the project, {}", name, project));
        }
        walk.take(path);
    }
    return std::move(walk.found);
}

} // namespace belljar::conditions
