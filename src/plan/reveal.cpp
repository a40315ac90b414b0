#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;
using policy::PathClass;

// clang-format off
constexpr std::string_view secret_names[] = {
    "credentials", "credentials.json", "credentials.toml", "credentials.y*ml", ".credentials*",
    "auth.json", "auth.toml", "token", "hosts.yml", "settings.xml", "settings-security.xml",
    "gradle.properties", ".env", ".env.*", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass",
    ".git-credentials", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", "gcloud"};
// clang-format on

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

    /// A directory that a variable or the command names. If it is a bin directory, its programs may
    /// need the installation around it, such as a virtualenv.
    void show_directory(std::string_view path, const char* reason) {
        if (!is_in_empty_area(sys::normal_path(sys::join_path(in_.caller.directory, path)))) {
            return;
        }
        const host::Resolved file = resolve(path);
        if (file.is_directory() && sys::base_name(file.path) == "bin") {
            show_installation(resolve(sys::parent_path(file.path)), reason);
        }
        show_without_secrets(file, reason);
    }

    /// Paths in the variables that the policy passes: PATH, PYTHONPATH, VIRTUAL_ENV and the like.
    void show_variables() {
        constexpr const char* reason = "named by a variable";
        for (const auto& [name, variable] : plan_.environment) {
            if (!variable.inherited || name == "XDG_RUNTIME_DIR") {
                continue;
            }
            const bool wholesale = in_.options.inherit && name != "PATH" && !is_passed(name);
            for (std::string_view part : sys::split(variable.value, ':')) {
                part.remove_suffix(part.ends_with("/*") ? 2 : 0); // All the jars in it.
                if ((!part.starts_with('/') && !part.starts_with("../")) ||
                    (wholesale && sys::is_within(part, in_.caller.home))) {
                    continue;
                }
                show_directory(part, reason);
                if (name == "PATH") {
                    show_linked_programs(part);
                } else if (is_asked_for(name) && resolve(part).type == FileType::regular) {
                    show_unasked(resolve(part), reason);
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
                show_directory(sys::parent_path(program), "the command");
                show_directory(sys::parent_path(file.path), "the command");
                show_program(file, "the command");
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

    /// The presets' files for an empty HOME give way to what a rule shows.
    void add_tool_files() {
        for (const policy::ToolFile& file : in_.policy.tool_files) {
            if (!file.text || !file.path.starts_with('/')) {
                continue;
            }
            const host::Resolved directory = resolve(sys::parent_path(file.path));
            const std::string path = sys::join_path(directory.path, sys::base_name(file.path));
            if (is_in_empty_home(path) &&
                std::ranges::count(plan_.copies, path, &Copy::path) == 0) {
                keep_links(directory);
                plan_.copies.push_back({path, {path}, file.text});
            }
        }
    }

    bool is_visible(const host::Resolved& file) const {
        const auto original = [](const Copy& copy) { return copy.text ? "" : copy.original.path; };
        return file.exists() && (!is_in_empty_area(file.path) ||
                                 std::ranges::count(plan_.copies, file.path, original) > 0);
    }

private:
    /// HOME, and the directories in which all programs keep their settings.
    bool holds_settings(const std::string& path) const {
        const std::string_view name = sys::short_path(path, plan_.home);
        return sys::is_within(plan_.home, path) || path == in_.caller.config_directory() ||
               name == ".config" || name == ".local" || name == ".local/share" ||
               name == ".local/state";
    }

    bool is_secret(const std::string& path) const {
        const auto original = [](const policy::ToolFile& file) {
            return file.text ? file.original : "";
        };
        return std::ranges::any_of(secret_names,
                                   [&](std::string_view pattern) {
                                       return component_matches(std::string(pattern),
                                                                std::string(sys::base_name(path)));
                                   }) ||
               std::ranges::count(in_.policy.tool_files, path, original) > 0;
    }

    /// A directory of HOME that has credentials at its top is shown entry by entry, without them.
    void show_without_secrets(const host::Resolved& file, const char* reason) {
        if (!is_in_empty_home(file.path)) {
            return show_unasked(file, reason);
        }
        if (holds_settings(file.path) || is_secret(file.path)) {
            return;
        }
        std::vector<std::string> entries = in_.disk.list(file.path);
        const auto names_secret = [&](auto& name) { return is_secret(file.path + '/' + name); };
        if (std::erase_if(entries, names_secret) == 0) {
            return show_unasked(file, reason);
        }
        keep_links(file);
        for (const std::string& name : entries) {
            const host::Resolved entry = resolve(file.path + '/' + name);
            if (entry.links.empty()) {
                show_unasked(entry, reason);
            }
            keep_links(entry);
        }
    }

    /// In HOME, only a directory with libraries is an installation. One that is hidden is likely to
    /// hold the program's settings too, so only its usual parts are shown.
    void show_installation(const host::Resolved& top, const char* reason) {
        if (!is_in_empty_home(top.path)) {
            return show_unasked(top, reason);
        }
        const auto part = [&](const char* name) { return resolve(top.path + '/' + name); };
        if (!part("lib").is_directory() && !part("libexec").is_directory()) {
            return;
        }
        const bool is_hidden = sys::base_name(top.path).starts_with('.') ||
                               sys::parent_path(top.path) == in_.caller.config_directory();
        if (!is_hidden && !holds_settings(top.path)) {
            return show_without_secrets(top, reason);
        }
        for (const char* name : {"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"}) {
            show_without_secrets(part(name), reason);
        }
    }

    /// A program's own file, and the installation or the packages that it is a part of.
    void show_program(const host::Resolved& file, const char* reason) {
        constexpr std::string_view packages = "/node_modules/";
        if (const std::size_t at = file.path.find(packages); at != sys::npos) {
            show_directory(file.path.substr(0, at + packages.size()), reason);
        } else if (sys::parent_path(file.path).ends_with("/bin")) {
            show_directory(sys::parent_path(file.path), reason);
        }
        show_unasked(file, reason);
    }

    /// A directory such as ~/.local/bin holds links to programs that are installed elsewhere.
    void show_linked_programs(std::string_view directory) {
        const std::string path = sys::normal_path(sys::join_path(in_.caller.directory, directory));
        const Row& row = plan_.table.seen_by(path);
        if (!sys::is_within(path, in_.caller.home) || row.role == Role::project ||
            row.file.path != resolve(path).path) {
            return;
        }
        in_.disk.walk(resolve(path).path, [&](const std::string& entry, unsigned char type) {
            if (const host::Resolved file = type == DT_LNK ? resolve(entry) : host::Resolved{};
                file.type == FileType::regular && in_.disk.can_execute(file.path)) {
                show_program(file, "on PATH");
            }
            return sys::Next::pass;
        });
    }

    /// The user's own rule passes it by its name, so a file that it names is wanted, whatever it
    /// is.
    bool is_asked_for(const std::string& name) const {
        const auto names = [&](const policy::NameRule& rule) {
            return rule.name == name && rule.origin.layer >= policy::Layer::file;
        };
        return std::ranges::any_of(in_.policy.pass, names) ||
               std::ranges::any_of(in_.policy.require, names);
    }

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
    revealer.add_tool_files();
}

void add_private_tool_files(Plan& plan, const Inputs& in) {
    constexpr std::string_view run = "{run}";
    for (const policy::ToolFile& file : in.policy.tool_files) {
        if (!file.path.starts_with(run)) {
            continue;
        }
        const std::string path = plan.directories.runtime() + file.path.substr(run.size());
        const host::Resolved original =
            file.original.empty() ? host::Resolved{} : in.disk.resolve(file.original);
        if (Revealer(plan, in).is_visible(original)) {
            plan.links.push_back({path, file.original});
        } else if (file.text) {
            plan.copies.push_back({path, {file.path}, file.text});
        }
    }
}

} // namespace belljar::plan
