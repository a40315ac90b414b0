#include "belljar/plan/layout.hpp"

#include "belljar/host/features.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;
using policy::Layer;
using policy::PathClass;

/// A link may lead to a whole disk, so only this many files are looked at beyond the ledgers.
constexpr std::size_t most_files_beyond = 200'000;

Kind kind_of(PathClass key) {
    switch (key) {
    case PathClass::write: return Kind::write;
    case PathClass::output: return Kind::output;
    case PathClass::private_: return Kind::private_;
    case PathClass::hide: return Kind::hide;
    case PathClass::read_only: return Kind::read_only;
    case PathClass::protect: return Kind::protect;
    case PathClass::show: break;
    }
    return Kind::unlisted;
}

Kind kind_of(policy::Home home) {
    switch (home) {
    case policy::Home::private_: return Kind::private_;
    case policy::Home::read_only: return Kind::read_only;
    case policy::Home::empty: break;
    }
    return Kind::empty;
}

class Rows {
public:
    Rows(Table& table, const policy::Policy& policy, const host::Caller& caller,
         const host::Disk& disk)
        : table_(table), policy_(policy), caller_(caller), disk_(disk) {}

    void add_project_and_home() {
        const host::Resolved home = disk_.resolve(caller_.home.empty() ? "/" : caller_.home);
        // Containers often set HOME=/tmp; it is then no more than /tmp.
        const bool is_tmp = home.path == disk_.resolve("/tmp").path;
        // A project that holds HOME is written only where a rule says so.
        if (!sys::is_within(home.path, policy_.project) || is_tmp) {
            const auto& [access, origin] = policy_.project_access;
            add_default(access == policy::Project::write ? Kind::write : Kind::unlisted,
                        disk_.resolve(policy_.project), origin.text, Role::project);
        }
        if (is_tmp) {
            return;
        }
        const auto& [access, origin] = policy_.home;
        if (add_default(kind_of(access), home, origin.text, Role::home) &&
            access == policy::Home::empty) {
            table_.add({Kind::empty, {sys::join_path(home.path, ".cache")}, {}, Role::cache});
        }
    }

    void add_temporary_directories() {
        for (const host::TemporaryDirectory& shared : host::temporary_directories()) {
            add_default(Kind::empty, disk_.resolve(shared.path), "default", Role::temporary);
        }
        const std::string usual = fmt::format("/run/user/{}", caller_.uid);
        add_default(Kind::empty, disk_.resolve(usual), "runtime directory");
        const std::string* runtime = caller_.variable("XDG_RUNTIME_DIR");
        if (runtime != nullptr && runtime->starts_with('/') && *runtime != usual) {
            if (const host::Resolved file = disk_.resolve(*runtime); file.owner == caller_.uid) {
                add_default(Kind::empty, file, "runtime directory");
            }
        }
    }

    /// A `show` rule of a stronger layer takes back a `hide` rule for the same path.
    void add_rules(const std::vector<Rule>& rules) {
        std::map<std::pair<std::string, std::string>, Layer> shown;
        for (const Rule& rule : rules) {
            if (rule.kind == PathClass::show && rule.origin.layer >= Layer::file) {
                Layer& layer = shown[{rule.file.path, rule.glob}];
                layer = std::max(layer, rule.origin.layer);
            }
        }
        for (const Rule& rule : rules) {
            const bool taken_back = rule.kind == PathClass::hide &&
                                    shown[{rule.file.path, rule.glob}] > rule.origin.layer;
            if (rule.kind != PathClass::show && !taken_back) {
                add_rule(rule);
            }
        }
    }

    /// .git, and for a worktree or a submodule the directories that it points to. A `write` rule
    /// for .git goes for them all.
    void add_git(const std::vector<Rule>& rules) {
        if (policy_.git_top.empty()) {
            return;
        }
        std::vector<host::Resolved> files{disk_.resolve(sys::join_path(policy_.git_top, ".git"))};
        if (files[0].type == FileType::regular) {
            if (const auto own = follow_pointer(files[0].path, "gitdir:")) {
                files.push_back(follow_pointer(own->path + "/commondir", "").value_or(*own));
            }
        }
        // Another checkout of the repository is as real as this one, wherever it lies.
        const std::string main(sys::parent_path(files.back().path));
        if (files.back().path.ends_with("/.git") && !sys::is_within(main, policy_.project)) {
            add_default(Kind::unlisted, disk_.resolve(main), "main checkout");
        }
        const std::string in_project = sys::join_path(policy_.project, ".git");
        const auto opening = std::ranges::find_if(rules, [&](const Rule& rule) {
            return rule.kind == PathClass::write && rule.glob.empty() &&
                   (rule.file.path == files[0].path || rule.file.path == in_project);
        });
        for (const host::Resolved& file : files) {
            if (opening != rules.end()) {
                table_.add({Kind::write, file, opening->origin, Role::git});
            } else if (file.exists()) {
                table_.add({Kind::unlisted, file, {Layer::built_in, "git directory"}, Role::git});
            }
        }
    }

    /// No test changes the rules, and nor does it write a policy for later runs.
    void add_policy_files() {
        std::vector<std::string> paths = policy_.other_files;
        paths.insert(paths.end(), {policy_.file, policy_.known_file});
        if (policy_.file.empty() && !policy_.known_file.empty()) {
            paths.push_back(sys::join_path(policy_.project, policy::policy_file_name));
        }
        for (const std::string& path : paths) {
            if (const host::Resolved file = path.empty() ? host::Resolved{} : disk_.resolve(path);
                !path.empty() && (!file.exists() || file.type == FileType::regular)) {
                table_.add({.kind = Kind::protect,
                            .file = file,
                            .origin = {Layer::built_in, "belljar itself"},
                            .role = Role::policy_file,
                            .personal = true});
            }
        }
    }

    /// Another policy's folder matters only where this one would let a test write it.
    void add_other_projects() {
        for (const policy::OtherProject& other : policy_.other_projects) {
            const host::Resolved folder = disk_.resolve(other.directory);
            if (table_.seen_by(folder.path).kind != Kind::write) {
                continue;
            }
            table_.add({Kind::unlisted, folder, {Layer::flag, other.origin.text}, Role::project});
            for (Rule& rule : expand_rules(other.paths, caller_, disk_).rules) {
                if (sys::is_within(rule.file.path, folder.path)) {
                    add_rule(rule);
                }
            }
        }
    }

    /// Whatever a link in a ledger leads to is a ledger too. The rows from `first` on are new.
    Notes add_link_targets(std::size_t first) {
        const std::size_t named = table_.rows().size();
        std::size_t beyond = 0;
        for (std::size_t index = first; index < table_.rows().size(); ++index) {
            const Row ledger = table_.rows()[index];
            if (ledger.kind != Kind::protect || ledger.file.type == FileType::link) {
                continue;
            }
            const auto visit = [&](const std::string& path, unsigned char type) {
                if (type == DT_LNK) {
                    add_target(disk_.resolve(path), ledger);
                }
                return index >= named && ++beyond > most_files_beyond ? sys::Next::stop
                                                                      : sys::Next::enter;
            };
            for (const host::Resolved& match :
                 ledger.glob.empty() ? std::vector{ledger.file}
                                     : expand_glob(ledger.file.path, ledger.glob, disk_)) {
                if (!is_ledger(match.path)) {
                    add_target(match, ledger);
                } else if (match.is_directory() && !disk_.walk(match.path, visit)) {
                    return {{Severity::warning,
                             fmt::format("The links in ledgers lead to more than {},000 files. "
                                         "Links among the rest were not followed.",
                                         most_files_beyond / 1000)}};
                }
            }
        }
        return {};
    }

private:
    /// A default gives way to an earlier one for the same directory.
    bool add_default(Kind kind, const host::Resolved& file, const std::string& origin,
                     Role role = Role::none) {
        const bool free =
            file.is_directory() && std::ranges::none_of(table_.rows(), [&](const Row& row) {
                return row.origin.layer == Layer::built_in && row.file.path == file.path;
            });
        if (free) {
            table_.add({kind, file, {Layer::built_in, origin}, role});
        }
        return free;
    }

    void add_rule(const Rule& rule) {
        Row row{kind_of(rule.kind), rule.file,  rule.origin,  Role::none,
                rule.glob,          rule.slash, rule.personal};
        table_.add(row);
        // The file's owner may point the link elsewhere while the run lasts.
        if (!rule.file.links.empty() && (row.kind == Kind::protect || row.kind == Kind::hide)) {
            row.file = {rule.written, FileType::link};
            table_.add(std::move(row));
        }
    }

    /// The path that a git pointer file holds after `label`, relative to that file.
    std::optional<host::Resolved> follow_pointer(const std::string& file,
                                                 std::string_view label) const {
        const auto text = disk_.read(file);
        if (!text || !text->starts_with(label)) {
            return std::nullopt;
        }
        const std::string_view path = sys::trim(std::string_view(*text).substr(label.size()));
        return disk_.resolve(sys::join_path(sys::parent_path(file), path));
    }

    bool is_ledger(const std::string& path) const {
        return row_of(table_.decide(Question{path})).kind == Kind::protect;
    }

    void add_target(const host::Resolved& target, const Row& ledger) {
        const auto add = [&](const host::Resolved& file) {
            if (!is_ledger(file.path)) {
                table_.add({.kind = Kind::protect,
                            .file = file,
                            .origin = ledger.origin,
                            .personal = ledger.personal});
            }
        };
        if (target.type == FileType::device) {
            return;
        }
        add(target);
        // A link to a directory on the way may lead to much else besides.
        for (const host::Link& link : target.links) {
            if (disk_.resolve(link.path).path == target.path) {
                add({link.path, FileType::link});
            }
        }
    }

    Table& table_;
    const policy::Policy& policy_;
    const host::Caller& caller_;
    const host::Disk& disk_;
};

} // namespace

Layout lay_out(const policy::Policy& policy, const host::Caller& caller, const host::Disk& disk) {
    ExpandedRules expanded = expand_rules(policy.paths, caller, disk);
    Layout layout{.rules = std::move(expanded.rules), .notes = std::move(expanded.skipped)};
    Rows rows(layout.table, policy, caller, disk);
    rows.add_project_and_home();
    rows.add_temporary_directories();
    rows.add_git(layout.rules);
    rows.add_rules(layout.rules);
    rows.add_policy_files();
    rows.add_other_projects();
    append(layout.notes, rows.add_link_targets(0));
    return layout;
}

Notes add_nested_policy(Table& table, const policy::Policy& nested, const host::Caller& caller,
                        const host::Disk& disk) {
    const std::size_t first = table.rows().size();
    const ExpandedRules expanded = expand_rules(nested.paths, caller, disk);
    Rows rows(table, nested, caller, disk);
    rows.add_rules(expanded.rules);
    rows.add_policy_files();
    rows.add_other_projects();
    Notes notes = nested.notes;
    append(notes, expanded.skipped);
    append(notes, rows.add_link_targets(first));
    return notes;
}

} // namespace belljar::plan
