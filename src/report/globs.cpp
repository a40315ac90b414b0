#include "belljar/report/globs.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/names.hpp"

#include <unistd.h>

#include <set>

namespace belljar::report {
namespace {

/// A policy gives some first characters a meaning, and takes others for slips.
const char* start_of_entry(std::string_view path) {
    const unsigned char first = path.empty() ? '.' : path.front();
    return std::isalnum(first) != 0 || path.find_first_of("./~_@") == 0 ? "" : "./";
}

std::string glob_of_path(std::string_view path, const std::set<std::string>& drawn,
                         const std::string& project, const std::string& home) {
    std::string real = path.starts_with('/') ? "/" : project;
    std::vector<std::string> parts;
    bool changes = false;
    for (const std::string_view name : sys::split(path, '/')) {
        real = parts.empty() && name == "~" ? home : fmt::format("{}/{}", real, name);
        changes = changes || ::access(real.c_str(), F_OK) != 0 || watch::has_date(name);
        parts.push_back(changes ? watch::glob_of_name(name, drawn.contains(sys::normal_path(real)))
                                : policy::escape_glob(name));
    }
    return start_of_entry(path) + sys::join(parts, "/");
}

} // namespace

std::string literal_entry(std::string_view path) {
    return start_of_entry(path) + policy::escape_glob(path);
}

std::map<std::string, std::string> globs_for(const std::vector<std::string>& paths,
                                             const std::vector<watch::Attempt>& attempts,
                                             const std::string& project, const std::string& home) {
    std::set<std::string> drawn;
    for (const watch::Attempt& attempt : attempts) {
        if (attempt.drawn) {
            drawn.insert(attempt.path);
        }
    }
    std::map<std::string, std::string> globs;
    std::map<std::string, std::size_t> uses;
    for (const std::string& path : paths) {
        if (!globs.contains(path)) {
            ++uses[globs[path] = glob_of_path(path, drawn, project, home)];
        }
    }
    // Of many random names a few look like words, or like words with a number.
    plan::PatternSet patterns;
    std::vector<std::string> common;
    for (const auto& [glob, count] : uses) {
        if (count > 1) {
            patterns.add("/", glob, common.size());
            common.push_back(glob);
        }
    }
    for (auto& [path, glob] : globs) {
        const std::string whole = sys::normal_path('/' + path);
        for (const auto& [id, length] : patterns.matches(whole)) {
            if (length == whole.size() && uses[common[id]] > uses[glob] &&
                ::access(sys::join_path(project, path).c_str(), F_OK) != 0) {
                glob = common[id];
            }
        }
    }
    return globs;
}

} // namespace belljar::report
