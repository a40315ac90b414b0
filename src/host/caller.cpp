#include "belljar/host/caller.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <array>
#include <climits>

namespace belljar::host {
namespace {

Environment current_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const std::size_t equals = text.find('=');
        if (equals != 0 && equals != std::string_view::npos) {
            environment.emplace(text.substr(0, equals), text.substr(equals + 1));
        }
    }
    return environment;
}

/// Reads /etc/passwd itself, because a static program cannot load the name service's modules.
void look_up_account(Caller& caller) {
    constexpr std::size_t uid_field = 2;
    constexpr std::size_t home_field = 5;
    const std::string accounts = sys::read_file("/etc/passwd").value_or("");
    const std::string uid = std::to_string(caller.uid);
    for (const std::string_view line : sys::split(accounts, '\n')) {
        if (line.find(uid) == std::string_view::npos) {
            continue;
        }
        const auto fields = sys::split(line, ':');
        if (fields.size() > home_field && fields[uid_field] == uid) {
            caller.user = fields[0];
            caller.home = fields[home_field].starts_with('/') ? fields[home_field] : "";
            return;
        }
    }
    const std::string* user = caller.variable("USER");
    caller.user_inherited = user != nullptr && !user->empty();
    caller.user = caller.user_inherited ? *user : uid;
}

/// The XDG specification has a relative path in its variables ignored.
std::string xdg_directory(const Caller& caller, std::string_view variable,
                          std::string_view in_home) {
    if (const std::string* moved = caller.variable(variable); moved && moved->starts_with('/')) {
        return *moved;
    }
    return caller.home.empty() ? "" : sys::join_path(caller.home, in_home);
}

} // namespace

const std::string* Caller::variable(std::string_view name) const {
    const auto found = environment.find(name);
    return found == environment.end() ? nullptr : &found->second;
}

std::string Caller::cache_directory() const {
    return xdg_directory(*this, "XDG_CACHE_HOME", ".cache");
}

std::string Caller::config_directory() const {
    return xdg_directory(*this, "XDG_CONFIG_HOME", ".config");
}

Result<Caller> this_caller() {
    Caller caller;
    std::array<char, PATH_MAX> directory;
    if (::getcwd(directory.data(), directory.size()) == nullptr) {
        return errno == ENOENT
                   ? fail("the working directory has been deleted; change to one that exists")
                   : fail_errno("cannot tell the working directory");
    }
    caller.directory = directory.data();
    caller.environment = current_environment();
    caller.uid = ::geteuid();
    look_up_account(caller);
    if (const std::string* home = caller.variable("HOME"); home && home->starts_with('/')) {
        caller.home = *home;
    }
    return caller;
}

} // namespace belljar::host
