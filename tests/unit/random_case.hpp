// Random policies, callers and disks for property tests.
#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>
#include <fnmatch.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

namespace belljar::plan {

using host::FileType;
using policy::Layer;
using policy::PathClass;

class MadeUpDisk : public host::Disk {
public:
    std::map<std::string, FileType> files{{"/", FileType::directory}};
    std::map<std::string, std::string> links; ///< Their targets are absolute and hold no links.

    host::Resolved resolve(const std::string& path) const override {
        host::Resolved found{"/"};
        std::string_view rest = path;
        for (std::string_view name; !(name = sys::next_component(rest)).empty();) {
            found.path = sys::normal_path(sys::join_path(found.path, name));
            if (const auto link = links.find(found.path); link != links.end()) {
                found.links.push_back({link->first, link->second});
                found.path = link->second;
            }
        }
        const auto file = files.find(found.path);
        found.type = file == files.end() ? FileType::missing : file->second;
        return found;
    }

    std::vector<std::string> list(const std::string& directory) const override {
        std::vector<std::string> names;
        for (const auto& entry : files) {
            if (entry.first != "/" && sys::parent_path(entry.first) == directory) {
                names.emplace_back(sys::base_name(entry.first));
            }
        }
        return names;
    }

    std::optional<std::string> read(const std::string&) const override { return std::nullopt; }
    bool can_execute(const std::string&) const override { return false; }
    bool walk(const std::string& directory, const sys::Visitor& visit) const override {
        return std::ranges::all_of(list(directory), [&](const std::string& name) {
            const std::string path = sys::join_path(directory, name);
            const bool folder = files.at(path) == FileType::directory;
            const sys::Next next = visit(path, folder ? DT_DIR : DT_REG);
            return next == sys::Next::pass || (next == sys::Next::enter && walk(path, visit));
        });
    }
    std::vector<std::string> mounts_beneath(const std::string&) const override { return {}; }
};

/// One random case. Few names are in play, so that rules often meet.
class Case {
public:
    policy::Policy policy;
    host::Caller caller{.home = "/home/me", .user = "me", .uid = 1000};
    Options options;
    host::Features features{.temporary = {{"/tmp"}}};
    bool terminal = false;
    MadeUpDisk disk;
    std::vector<std::string> places; ///< Paths with no links in them; some do not exist.

    /// Call it inside a RapidCheck property, which makes the choices and shrinks them.
    Case() {
        policy.project = caller.directory = one_of({"/srv/app", "/home/me/app", "/tmp/app"});
        make_disk();
        make_host();
        for (std::size_t count = below(8); count > 0; --count) {
            add_path_rule(static_cast<PathClass>(below(4)));
        }
        add_path_rule(PathClass::protect);
        make_environment_rules();
    }

    Result<Plan> plan() const {
        return make_plan({policy, caller, options, {"true"}, features, disk, "x", terminal});
    }

    bool is_ledger(const std::string& path) const { return lists(PathClass::protect, path); }

    /// Whether a rule of this class names `path` or a directory above it, worked out the plain way.
    bool lists(PathClass kind, const std::string& path) const {
        return patterns_.contains(kind) &&
               std::ranges::any_of(patterns_.at(kind), [&](const std::string& pattern) {
                   return ::fnmatch(pattern.c_str(), path.c_str(),
                                    FNM_PATHNAME | FNM_LEADING_DIR) == 0;
               });
    }

private:
    static std::size_t below(std::size_t limit) {
        return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
    }
    static bool one_in(std::size_t odds) { return below(odds) == odds - 1; }
    static std::string one_of(const std::vector<std::string>& all) {
        return all[below(all.size())];
    }
    static policy::Origin origin() { return {static_cast<Layer>(1 + below(3)), "rule"}; }

    void grow(const std::string& directory, bool exists, int depth) {
        for (const char* name : {"/a", "/b", "/c.db"}) {
            const std::string path = directory + name;
            const bool file = path.ends_with(".db");
            const bool there = exists && !one_in(4);
            places.push_back(path);
            if (there) {
                disk.files[path] = file ? FileType::regular : FileType::directory;
            }
            if (!file && depth > 1) {
                grow(path, there, depth - 1);
            }
        }
    }

    void make_disk() {
        for (const char* path : {"/home", "/srv", "/var", "/dev", "/dev/shm"}) {
            disk.files[path] = FileType::directory;
        }
        disk.files["/tmp"] = FileType::directory;
        for (const std::string& root : {policy.project, caller.home, std::string("/var/tmp")}) {
            disk.files[root] = FileType::directory;
            places.push_back(root);
            grow(root, true, root == policy.project ? 3 : 2);
        }
    }

    void make_host() {
        features.no_namespaces = one_in(2) ? "" : "refused";
        features.landlock_abi = static_cast<int>(1 + below(7));
        terminal = one_in(2);
        if (one_in(4)) {
            features.no_overlay = {caller.home};
        }
        if (one_in(4)) {
            options.watch = false;
        }
        options.shadow_project = one_in(4);
        policy.home.value = static_cast<policy::Home>(below(3));
        policy.project_access.value = static_cast<policy::Project>(below(3));
    }

    /// Another way to write `path`.
    std::string respell(const std::string& path) {
        std::string name = fmt::format("PLACE_{}", policy.paths.size());
        switch (below(6)) {
        case 0: return std::string(sys::short_path(path, policy.project));
        case 1:
            return sys::is_within(path, caller.home) ? "~" + path.substr(caller.home.size()) : path;
        case 2: caller.environment[name] = path; return fmt::format("${{{}}}", name);
        case 3: disk.links[sys::join_path(policy.project, name)] = path; return name;
        case 4: return "/srv/.././" + path;
        default: return path;
        }
    }

    void add_path_rule(PathClass kind) {
        const std::string path = one_of(places);
        const std::string glob =
            path.ends_with(".db") ? "" : one_of({"", "", "", "/*", "/*.db", "/[ab]/c.db"});
        policy.paths.push_back({kind, respell(path) + glob, policy.project, origin()});
        patterns_[kind].push_back(path + glob);
    }

    void make_environment_rules() {
        const std::vector<std::string> names{"A",    "AB",   "A_1", "a",      "B",    "TOKEN",
                                             "LANG", "USER", "TZ",  "TMPDIR", "TERM", "F%%"};
        for (const std::string& name : names) {
            if (!one_in(4)) {
                caller.environment[name] = fmt::format("secret<{}>", name);
            }
        }
        for (std::size_t count = below(4); count > 0; --count) {
            policy.pass.push_back(
                {one_in(2) ? one_of(names) : one_of({"A*", "?", "T*", "*_1"}), origin()});
            policy.audit_ignore.push_back({one_of(names), origin()});
        }
        for (std::size_t count = below(3); count > 0; --count) {
            policy.set.push_back({one_of(names), one_of({"{tmp}", "${A}", "$B", "{A}"}), origin()});
        }
        if (one_in(3)) {
            policy.unset.push_back({one_of(names), {Layer::flag, "--unset"}});
        }
    }

    std::map<PathClass, std::vector<std::string>> patterns_;
};

/// Checks a property on the same cases in every run.
template <class Property> void for_all(const Property& property) {
    // If most cases are discarded, the property fails.
    ::setenv("RC_PARAMS", "seed=1 max_success=1000 max_discard_ratio=1", 0);
    EXPECT_TRUE(rc::check(property));
}

} // namespace belljar::plan
