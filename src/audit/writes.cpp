#include "belljar/audit/writes.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace belljar::audit {
namespace {

/// Caches and leavings of tools, wherever they are.
constexpr std::array cache_names = {"__pycache__",  ".pytest_cache", "pytest-cache-files-*",
                                    ".mypy_cache",  ".ruff_cache",   ".hypothesis",
                                    ".tox",         ".nox",          ".venv",
                                    "*.egg-info",   ".coverage",     ".coverage.*",
                                    "node_modules", ".npm",          ".nyc_output",
                                    ".gradle",      ".m2",           ".ccache",
                                    "CMakeFiles",   "*.o",           "*.gcda",
                                    "*.gcno",       "*.profraw",     "*.class"};

/// Build output, which has these names only in a project.
constexpr std::array output_names = {"build", "build-*", "_build",  "cmake-build-*", "target",
                                     "dist",  "Testing", "htmlcov", ".cache"};

/// From 1.23 on, every go command counts its own use in the last of these, which moves with
/// XDG_CONFIG_HOME.
constexpr std::array home_caches = {".cache", ".cargo/registry", ".cargo/git", "go/pkg",
                                    ".config/go/telemetry"};

/// The patterns have a star at one end at most. This runs while the writer waits.
bool fits(std::string_view name, std::string_view pattern) {
    if (pattern.front() == '*') {
        return name.ends_with(pattern.substr(1));
    }
    return pattern.back() == '*' ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                 : name == pattern;
}

template <class Patterns>
std::optional<std::string> first_match(std::string_view path, const Patterns& patterns) {
    for (const std::string_view component : sys::split(path, '/')) {
        for (const char* pattern : patterns) {
            if (fits(component, pattern)) {
                return pattern;
            }
        }
    }
    return std::nullopt;
}

/// Devices, the kernel's own files, and what belljar makes for this run or one nested in it.
bool is_no_file(std::string_view path, const policy::Policy& policy, const host::Caller& caller) {
    if (sys::is_within(path, policy.project) ||
        (caller.home.size() > 1 && sys::is_within(path, caller.home))) {
        return false;
    }
    const auto starts = [&](std::string_view prefix) { return path.starts_with(prefix); };
    return std::ranges::any_of(
               std::array{"/tmp/belljar-", "/var/tmp/belljar-", "/dev/shm/belljar-", "/proc/"},
               starts) ||
           (starts("/dev/") && !starts("/dev/shm/"));
}

} // namespace

std::optional<std::string> fold_name(std::string_view path, const policy::Policy& policy,
                                     const host::Caller& caller) {
    if (sys::is_within(path, policy.project)) {
        const std::string_view inside = sys::short_path(path, policy.project);
        const auto cache = first_match(inside, cache_names);
        return cache ? cache : first_match(inside, output_names);
    }
    if (sys::is_within(path, "/dev/shm")) {
        return "/dev/shm"; // Semaphores and shared memory, which no restart outlasts.
    }
    for (const char* cache : home_caches) {
        if (!caller.home.empty() && sys::is_within(path, sys::join_path(caller.home, cache))) {
            return fmt::format("~/{}", cache);
        }
    }
    if (const std::string cache = caller.cache_directory();
        !cache.empty() && sys::is_within(path, cache)) {
        return cache;
    }
    if (const std::string config = caller.config_directory(); !config.empty()) {
        const std::string counters = sys::normal_path(sys::join_path(config, "go/telemetry"));
        if (sys::is_within(path, counters)) {
            return counters;
        }
    }
    return first_match(path, cache_names);
}

bool makes(std::string_view operation, const std::string& path) {
    constexpr std::array making{"create", "mkdir", "mknod", "link", "symlink", "bind"};
    return std::ranges::count(making, operation) > 0 ||
           ((operation == "rename" || operation == "append") && ::access(path.c_str(), F_OK) != 0);
}

void Writes::add(const std::string& path, std::string_view operation,
                 const std::function<std::optional<std::string>()>& test) {
    if (is_no_file(path, policy_, caller_)) {
        return;
    }
    auto file = files_.find(path);
    if (file == files_.end()) {
        if (const auto name = fold_name(path, policy_, caller_)) {
            ++folded_[*name];
            return;
        }
        if (files_.size() == most_files) {
            complete_ = false;
            return;
        }
        const bool made = makes(operation, path);
        file = files_.emplace(path, WrittenFile{.path = path, .test = test(), .made = made}).first;
    } else if (file->second.made && (operation == "unlink" || operation == "rmdir")) {
        files_.erase(file);
        return;
    }
    file->second.appended = file->second.appended || operation == "append";
}

void Writes::add_blocked(const watch::Attempt& attempt) {
    add(attempt.path, attempt.operation, [&] { return attempt.test; });
    if (const auto file = files_.find(attempt.path); file != files_.end()) {
        file->second.blocked = true;
    }
}

bool Writes::holds_another(const std::string& path) const {
    const auto next = files_.lower_bound(path + '/');
    return next != files_.end() && sys::is_within(next->first, path);
}

std::vector<WrittenFile> Writes::files() const {
    std::vector<WrittenFile> files;
    for (const auto& [path, file] : files_) {
        if (!holds_another(path)) {
            files.push_back(file);
        }
    }
    return files;
}

} // namespace belljar::audit
