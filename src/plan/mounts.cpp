// Compiles the table into what the kernel enforces. It never changes the table.
#include "belljar/plan/stages.hpp"
#include "belljar/policy/folders.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>

#include <algorithm>

namespace belljar::plan {
namespace {

using Type = Mount::Type;

class Compiler {
public:
    Compiler(Plan& plan, const Inputs& in) : plan_(plan), table_(plan.table), in_(in) {}

    void compile() {
        for (const auto& [path, file] : candidates()) {
            if (const auto type = choose(file, plan_.mounts.around(path))) {
                add(*type, file);
            }
        }
        if (plan_.backend != Backend::namespaces) {
            return;
        }
        // The sandbox is built in a mount on /tmp, so /tmp needs one of its own to cover that.
        const host::Resolved tmp = in_.disk.resolve("/tmp");
        if (!plan_.mounts.all().contains(tmp.path)) {
            add(plan_.mounts.at(tmp.path).type, tmp);
        }
        if (!plan_.pid_namespace) {
            add(Type::writable, {"/proc", host::FileType::directory});
        }
    }

private:
    void add(Type type, const host::Resolved& file) {
        Mount mount{type, file};
        if (type == Type::empty) {
            mount.backing = file.path == plan_.home ? plan_.directories.home()
                                                    : plan_.directories.empty() + file.path;
        }
        plan_.mounts.add(std::move(mount));
    }

    /// The files at which a verdict can change. The supervisor matches a glob at each call, so that
    /// is expanded only to show what a mount would cover, or where there is no supervisor.
    std::map<std::string, host::Resolved> candidates() {
        std::map<std::string, host::Resolved> files;
        for (const Row& row : table_.rows()) {
            const bool lone_ledger = row.kind == Kind::protect && !row.file.is_directory();
            if (row.kind == Kind::hide || row.file.type == host::FileType::link ||
                (plan_.watch &&
                 (lone_ledger || (row.kind == Kind::protect && !row.glob.empty())))) {
                continue;
            }
            if (row.glob.empty()) {
                if (row.file.exists() || is_made_first(row)) {
                    host::Resolved& file = files.emplace(row.file.path, row.file).first->second;
                    file.type = file.exists() ? file.type : host::FileType::directory;
                }
                continue;
            }
            const Row& around = table_.seen_by(row.file.path);
            const bool covered = around.kind == Kind::empty || around.kind == Kind::private_;
            if ((covered && (row.is_users() || !around.is_users())) ||
                (!plan_.watch && row.is_users())) {
                for (host::Resolved& file : expand_glob(row.file.path, row.glob, in_.disk)) {
                    files.emplace(file.path, file);
                }
            }
        }
        return files;
    }

    bool is_made_first(const Row& row) const {
        return std::ranges::count(plan_.directories_to_make, row.file.path) > 0;
    }

    std::optional<Type> choose(const host::Resolved& file, const Mount& around) {
        const Verdict verdict = table_.decide(file);
        const Row& row = row_of(verdict);
        const Row& seen = table_.seen_by(file.path);
        if (std::holds_alternative<Real>(verdict)) {
            if (around.type == Type::writable && file.path != "/") {
                return std::nullopt;
            }
            if (is_free_zone(file, row)) {
                return Type::writable;
            }
        } else if (seen.kind == Kind::hide) {
            return std::nullopt;
        } else if (row.kind == Kind::empty) {
            if (row.file.path != file.path || row.role == Role::cache) {
                return std::nullopt;
            }
            return is_shared(row) ? Type::writable : Type::empty;
        } else if (row.kind == Kind::private_) {
            if (around.type == Type::overlay) {
                return std::nullopt;
            }
            if (can_overlay(file)) {
                return Type::overlay;
            }
        }
        return around.type == Type::read_only ? std::nullopt : std::optional(Type::read_only);
    }

    /// With neither mounts nor a supervisor, a program can use only the host's own /tmp.
    bool is_shared(const Row& row) const {
        const auto must_stay = [&](const Row& each) {
            return each.kind >= Kind::read_only ||
                   (each.is_real() && each.role == Role::none && !table_.shadowed_project.empty());
        };
        return plan_.backend == Backend::landlock && !plan_.watch && row.role == Role::temporary &&
               table_.beneath(row.file.path, must_stay) == nullptr;
    }

    /// Whether every write beneath it is real. Without a supervisor the user's word has to do, and
    /// check_kernel_alone() sees to the exceptions.
    bool is_free_zone(const host::Resolved& file, const Row& row) const {
        const bool in_repository = sys::is_within(file.path, in_.policy.git_top);
        if (row.kind == Kind::output && in_repository &&
            !in_.disk.resolve(file.path + "/CACHEDIR.TAG").exists()) {
            return false;
        }
        if (!plan_.watch) {
            return true;
        }
        const auto is_exception = [&](const Row& each) {
            return !each.is_real() && !row.overrides(each);
        };
        return file.is_directory() &&
               (row.role == Role::private_directories || row.role == Role::exchange ||
                (table_.beneath(file.path, is_exception) == nullptr &&
                 !may_hold_policy(file, row)));
    }

    /// The supervisor finds a deeper policy only when it sees a write there.
    bool may_hold_policy(const host::Resolved& directory, const Row& row) const {
        constexpr std::size_t most_entries = 20'000;
        if (!in_.policy.finds_nested || row.kind != Kind::write || row.role == Role::git ||
            !sys::is_within(directory.path, plan_.project)) {
            return false;
        }
        std::size_t entries = 0;
        return !in_.disk.walk(directory.path, [&](const std::string& path, unsigned char) {
            const std::string_view name = sys::base_name(path);
            if (name == policy::policy_file_name || ++entries > most_entries) {
                return sys::Next::stop;
            }
            return policy::is_skipped_folder(name) ? sys::Next::pass : sys::Next::enter;
        });
    }

    /// An overlay cannot copy ids that are not mapped, and does not show the mounts beneath it. It
    /// marks a removed directory with an attribute that an older tmpfs takes only from root.
    bool can_overlay(const host::Resolved& file) const {
        return plan_.backend == Backend::namespaces && file.is_directory() && file.path != "/" &&
               !in_.host.no_overlay.contains(file.path) && in_.host.can_copy(file) &&
               (in_.host.tmpfs_holds_layers || !plan_.user_namespace) &&
               in_.disk.mounts_beneath(file.path).empty();
    }

    Plan& plan_;
    const Table& table_;
    const Inputs& in_;
};

/// Moves the links and copies of empty directories into their backing.
void move_into_backings(Plan& plan) {
    const bool mounts = plan.backend == Backend::namespaces;
    for (const auto& [path, mount] : plan.mounts.all()) {
        if (!mounts && path != "/" && plan.mounts.around(path).type == Type::empty) {
            plan.links.push_back({path, mount.type == Type::empty ? mount.backing : path});
        }
    }
    const auto is_covered = [&](auto& entry) {
        const Mount& around = plan.mounts.around(entry.path);
        entry.path = around.type == Type::empty ? around.in_backing(entry.path) : "";
        return entry.path.empty();
    };
    std::vector<host::Link> links;
    for (host::Link link : plan.links) {
        // Nothing is mounted where a relative one would lead.
        link.target =
            mounts ? link.target : sys::join_path(sys::parent_path(link.path), link.target);
        if (!is_covered(link)) {
            links.push_back(std::move(link));
        }
    }
    plan.links = std::move(links);
    std::vector<Copy> copies;
    for (Copy copy : plan.copies) {
        if (!plan.mounts.all().contains(copy.path) && !is_covered(copy)) {
            copies.push_back(std::move(copy));
        }
    }
    plan.copies = std::move(copies);
}

} // namespace

void Mounts::add(Mount mount) {
    longest_ = std::max(longest_, mount.file.path.size());
    const std::string path = mount.file.path;
    mounts_[path] = std::move(mount);
}

const Mount& Mounts::at(std::string_view path) const {
    if (path.size() > longest_) {
        path = sys::parent_path(path.substr(0, longest_ + 1));
    }
    while (true) {
        if (const auto found = mounts_.find(path); found != mounts_.end()) {
            return found->second;
        }
        path = sys::parent_path(path);
    }
}

const Mount& Mounts::around(std::string_view path) const { return at(sys::parent_path(path)); }

void plan_mounts(Plan& plan, const Inputs& in) {
    Compiler(plan, in).compile();
    move_into_backings(plan);
}

} // namespace belljar::plan
