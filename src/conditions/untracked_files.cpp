#include "belljar/conditions/untracked_files.hpp"

#include "belljar/conditions/capture.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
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

struct Walk {
    const std::string& project;
    bool (*stays)(const std::string& path);
    std::vector<std::string> found;

    /// Returns whether all of `path` was taken.
    bool take(const std::string& path) {
        const std::string absolute = sys::join_path(project, path);
        struct stat status {};
        if (::lstat(absolute.c_str(), &status) != 0 || stays(absolute)) {
            return false;
        }
        bool whole = true;
        if (S_ISDIR(status.st_mode)) {
            auto names = sys::list_directory(absolute);
            std::ranges::sort(names);
            for (const std::string& name : names) {
                whole &= take(sys::join_path(path, name));
            }
        }
        if (whole) {
            found.push_back(path);
        }
        return whole;
    }
};

} // namespace

Result<std::vector<std::string>> untracked_files(const sandbox::Request& request) {
    const policy::Policy& policy = request.policy;
    if (policy.git_top.empty()) {
        return fail("the project is not in a git repository");
    }
    // With no --exclude-standard, ignored files are listed too.
    const auto listed =
        ask(request, {"git", "-C", policy.project, "ls-files", "-z", "--others", "--directory"});
    if (!listed) {
        return failure(listed);
    }
    Walk walk{policy.project, is_installed_or_built};
    for (std::string_view path : sys::split(*listed, '\0')) {
        if (path == "./") {
            return fail("git tracks nothing in the project");
        }
        path.remove_suffix(path.ends_with('/') ? 1 : 0);
        const std::string absolute = sys::join_path(policy.project, path);
        if (!path.empty() && absolute != policy.file && absolute != policy.known_file) {
            walk.take(std::string(path));
        }
    }
    return std::move(walk.found);
}

Result<std::set<std::string>> tracked_files(const sandbox::Request& request) {
    std::set<std::string> tracked;
    if (request.policy.git_top.empty()) {
        return tracked;
    }
    const auto listed = ask(request, {"git", "-C", request.policy.project, "ls-files", "-z"});
    if (!listed) {
        return failure(listed);
    }
    for (std::string_view path : sys::split(*listed, '\0')) {
        // The parent of a name at the top is "/".
        while (!path.empty() && path != "/" && tracked.emplace(path).second) {
            path = sys::parent_path(path);
        }
    }
    return tracked;
}

std::vector<std::string> whole_tree(const std::string& project, const std::string& path) {
    Walk walk{project, [](const std::string&) { return false; }};
    walk.take(path);
    return std::move(walk.found);
}

} // namespace belljar::conditions
