#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::sandbox {
namespace {

bool write_to(pid_t pid, const char* name, const std::string& text) {
    const sys::Fd file(::open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_WRONLY | O_CLOEXEC));
    return file && sys::write_all(file.get(), text).has_value();
}

/// Root's keeper gets every id that root has here, so that chown and setuid still work.
bool map_all_ids(pid_t keeper, const char* name) {
    const std::string own = sys::read_file(fmt::format("/proc/self/{}", name)).value_or("");
    std::string map;
    for (const std::string_view line : sys::split(own, '\n')) {
        if (const std::string_view fields = sys::trim(line); !fields.empty()) {
            map += fmt::format("{0} {0}{1}\n", fields.substr(0, fields.find(' ')),
                               fields.substr(fields.rfind(' ')));
        }
    }
    return write_to(keeper, name, map);
}

bool map_ids(const Setup& setup, pid_t keeper) {
    if (!setup.host.only_ids) {
        return map_all_ids(keeper, "uid_map") && map_all_ids(keeper, "gid_map");
    }
    const auto map = [&](const char* name, unsigned id) {
        return write_to(keeper, name,
                        fmt::format("{} {} 1", setup.request.run_as.value_or(id), id));
    };
    return write_to(keeper, "setgroups", "deny") && map("uid_map", setup.host.only_ids->first) &&
           map("gid_map", setup.host.only_ids->second);
}

} // namespace

std::optional<SetupFailure> release_keeper(const Setup& setup, pid_t keeper) {
    if (keeper < 0) {
        return setup.plan.backend == plan::Backend::namespaces && *setup.mapped
                   ? setup_failure(Missing::backend, "create namespaces")
                   : setup_failure(Missing::nothing, "start a process");
    }
    if (setup.plan.user_namespace && !map_ids(setup, keeper)) {
        return setup_failure(Missing::backend, "map the user into a user namespace");
    }
    if (!setup.mapped->open()) {
        return setup_failure(Missing::nothing, "start the keeper");
    }
    return std::nullopt;
}

} // namespace belljar::sandbox
