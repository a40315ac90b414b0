#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;
using policy::PathClass;

class Revealer {
public:
    Revealer(Plan& plan, const Inputs& inputs) : plan_(plan), in_(inputs) {}

    void keep_links(const host::Resolved& file) {
        for (const host::Link& link : file.links) {
            if (is_in_empty_area(link.path)) {
                plan_.links.push_back(link);
            }
        }
    }

    /// Shows a file or a directory read-only, unless it can be seen already.
    void show(const host::Resolved& file, const policy::Origin& origin) {
        if (file.type != FileType::missing) {
            keep_links(file);
            if (is_in_empty_area(file.path)) {
                plan_.table.add({Kind::unlisted, file, origin});
            }
        }
    }

    /// A copy can be changed and replaced, as programs do with their settings.
    void copy(const std::string& name, const host::Resolved& file) {
        const host::Resolved directory = resolve(sys::parent_path(name));
        const std::string path = sys::join_path(directory.path, sys::base_name(name));
        if (is_in_empty_area(path) && plan_.table.seen_by(file.path).kind != Kind::hide) {
            keep_links(directory);
            plan_.copies.push_back({path, file});
        }
    }

    /// A file needs its directory: a ledger for rotation and side files, a script for its helpers.
    void show_with_directory(const host::Resolved& file, const char* reason) {
        if (file.type != FileType::directory && !is_in_empty_home(file.path)) {
            show_unasked(resolve(sys::parent_path(file.path)), reason);
        }
        show_unasked(file, reason);
    }

    /// A bin directory stands for the whole installation, such as a virtualenv. ~/.local and a
    /// directory without lib/ are more likely to hold settings.
    void show_programs(std::string_view directory, const char* reason) {
        if (!directory.starts_with('/') || !is_in_empty_area(sys::normal_path(directory))) {
            return;
        }
        const host::Resolved file = resolve(directory);
        const std::string top(sys::parent_path(file.path));
        if (file.type == FileType::directory && sys::base_name(file.path) == "bin" &&
            (!is_in_empty_home(top) ||
             (!top.ends_with("/.local") && resolve(top + "/lib").type == FileType::directory))) {
            show_unasked(resolve(top), reason);
        }
        show_unasked(file, reason);
    }

    /// Paths in the variables that the policy passes: PATH, VIRTUAL_ENV and the like.
    void show_variables() {
        for (const auto& [name, variable] : plan_.environment) {
            if (!variable.inherited || name == "XDG_RUNTIME_DIR") {
                continue;
            }
            const bool wholesale = in_.options.inherit && name != "PATH" && !is_passed(name);
            for (const std::string_view part : sys::split(variable.value, ':')) {
                if (!wholesale || !sys::is_within(part, in_.caller.home)) {
                    show_programs(part, "named by a variable");
                }
            }
        }
    }

    /// A command on PATH may be a link into an installation elsewhere.
    void show_command() {
        const std::string& name = in_.command[0];
        const auto path = plan_.environment.find("PATH");
        std::vector<std::string_view> directories{in_.caller.directory};
        if (name.find('/') == std::string::npos) {
            if (path == plan_.environment.end()) {
                return;
            }
            directories = sys::split(path->second.value, ':');
        }
        for (const std::string_view directory : directories) {
            const std::string program = sys::join_path(directory, name);
            if (const host::Resolved file = resolve(program); file.type == FileType::regular) {
                show_programs(sys::parent_path(program), "the command");
                show_programs(sys::parent_path(file.path), "the command");
                return show_with_directory(file, "the command");
            }
        }
    }

    void show_unasked(const host::Resolved& file, const char* reason) {
        show(file, {policy::Layer::built_in, reason});
    }

    bool is_in_empty_home(const std::string& path) const {
        return is_in_empty_area(path) && sys::is_within(path, plan_.home) &&
               plan_.table.seen_by(path).role != Role::temporary;
    }

private:
    host::Resolved resolve(std::string_view path) const {
        return in_.disk.resolve(sys::join_path(in_.caller.directory, path));
    }

    bool is_in_empty_area(const std::string& path) const {
        const Row& row = plan_.table.seen_by(path);
        return row.kind == Kind::empty && (row.file.path != path || row.role == Role::cache);
    }

    bool is_passed(const std::string& name) const {
        const auto names = [&](const policy::NameRule& rule) {
            return name_matches(rule.name, name);
        };
        return std::ranges::any_of(in_.policy.pass, names) ||
               std::ranges::any_of(in_.policy.require, names);
    }

    Plan& plan_;
    const Inputs& in_;
};

/// The sockets that `connect` lists, and make's jobserver. Beneath an overlay they would be other
/// ones than the host's, so there too they get a mount of their own.
void show_channels(Revealer& revealer, Plan& plan, const Inputs& in) {
    const auto show = [&](const std::string& path, Row row) {
        row.file = path.starts_with('/') ? in.disk.resolve(path) : host::Resolved{};
        if (row.file.type == FileType::channel) {
            revealer.keep_links(row.file);
            plan.table.add(std::move(row));
        }
    };
    show(jobserver_fifo(plan.environment),
         {Kind::write, {}, {policy::Layer::flag, "MAKEFLAGS"}, Role::exchange});
    for (const policy::Address& address : in.policy.connect) {
        if (in.policy.network.value == policy::Network::listed) {
            show(address.host, {Kind::read_only, {}, address.origin});
        }
    }
}

/// Files come last, because a directory that is shown needs no copies in it.
void show_listed(Revealer& revealer, const Rules& rules, const Inputs& in) {
    std::vector<Copy> files;
    for (const Rule& rule : rules) {
        if (rule.kind != PathClass::show) {
            continue;
        }
        revealer.keep_links(rule.glob.empty() ? host::Resolved{} : rule.file);
        for (const host::Resolved& file : rule.glob.empty()
                                              ? std::vector{rule.file}
                                              : expand_glob(rule.file.path, rule.glob, in.disk)) {
            if (file.type != FileType::regular) {
                revealer.show(file, rule.origin);
            } else if (rule.glob.empty()) {
                files.push_back({rule.written, file});
            } else {
                files.push_back({file.links.empty() ? file.path : file.links[0].path, file});
            }
        }
    }
    for (const Copy& file : files) {
        revealer.copy(file.path, file.original);
    }
}

} // namespace

void reveal(Plan& plan, const Rules& rules, const Inputs& in) {
    Revealer revealer(plan, in);
    for (const Row& row : plan.table.rows()) {
        revealer.keep_links(row.file);
    }
    for (const Rule& rule : rules) {
        if (rule.kind == PathClass::protect && !revealer.is_in_empty_home(rule.file.path)) {
            revealer.show_with_directory(rule.file, "holds a ledger");
        }
    }
    for (const std::string& path : {in.policy.git_top, in.caller.directory}) {
        if (!path.empty() && !sys::is_within(path, in.policy.project)) {
            revealer.show_unasked(in.disk.resolve(path), "working tree");
        }
    }
    revealer.show_variables();
    if (!in.command.empty()) {
        revealer.show_command();
    }
    show_channels(revealer, plan, in);
    show_listed(revealer, rules, in);
}

} // namespace belljar::plan
