#include "belljar/host/features.hpp"

#include "belljar/host/privileges.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include <map>

namespace belljar::host {
namespace {

/// Version 2 of cgroups says "max" for no limit, and version 1 a number near 2^63.
bool is_limit(const std::string& file) {
    const auto limit = sys::parse_number(sys::trim(sys::read_file(file).value_or("")));
    return limit && *limit < std::uint64_t{1} << 60;
}

bool is_memory_capped() {
    const std::string groups = sys::read_file("/proc/self/cgroup").value_or("");
    for (const std::string_view line : sys::split(groups, '\n')) {
        const auto fields = sys::split(line, ':');
        if (fields.size() < 3 || !(fields[1].empty() || fields[1] == "memory")) {
            continue;
        }
        const char* file = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
        for (std::string_view group = fields[2];; group = sys::parent_path(group)) {
            if (is_limit(fmt::format("/sys/fs/cgroup/{}{}/{}", fields[1], group, file))) {
                return true;
            }
            if (group == "/") {
                break;
            }
        }
    }
    return false;
}

/// A run's libraries must be executable, and under a memory cap its files belong on a disk.
/// Beneath a stray .git, git would take each test's directory for part of that repository.
std::vector<TemporaryDirectory> rank_temporary_directories(bool memory_capped) {
    std::multimap<std::tuple<bool, bool, bool>, TemporaryDirectory> ranked;
    for (TemporaryDirectory& directory : temporary_directories()) {
        struct statfs system {};
        ::statfs(directory.path.c_str(), &system);
        const bool in_memory = system.f_type == TMPFS_MAGIC;
        directory.noexec = (system.f_flags & ST_NOEXEC) != 0;
        directory.roomy_memory = in_memory && !memory_capped && !directory.noexec &&
                                 system.f_bavail * system.f_bsize >= std::uint64_t{1} << 30;
        const bool in_repository = ::access((directory.path + "/.git").c_str(), F_OK) == 0;
        ranked.emplace(std::tuple(directory.noexec, in_memory && memory_capped, in_repository),
                       directory);
    }
    std::vector<TemporaryDirectory> directories;
    directories.reserve(ranked.size());
    for (auto& entry : ranked) {
        directories.push_back(std::move(entry.second));
    }
    return directories;
}

} // namespace

std::string TemporaryDirectory::base(uid_t user) const {
    return fmt::format("{}/belljar-{}", path, user);
}

std::vector<TemporaryDirectory> temporary_directories() {
    return {{"/tmp"}, {"/var/tmp"}, {"/dev/shm"}};
}

Features presume_features() {
    Features features;
    utsname kernel{};
    ::uname(&kernel);
    features.tmpfs_holds_layers = has_kernel("6.6");
    features.memory_capped = is_memory_capped();
    features.temporary = rank_temporary_directories(features.memory_capped);
    if (!sys::proc_has_our_pids()) {
        features.no_namespaces = features.no_listener =
            "/proc is missing, or is that of another pid namespace";
    }
    // gVisor gives a made-up build date. Trying would fail anyway, and once a pid namespace has
    // ended there, a later setsid can deadlock its kernel.
    if (std::string_view(kernel.version) == "#1 SMP Sun Jan 10 15:06:54 PST 2016") {
        features.no_namespaces = "this is gVisor, which lacks the new mount calls";
    }
    features.admin = has_capability(CAP_SYS_ADMIN);
    features.can_trace = has_capability(CAP_SYS_PTRACE);
    if (!features.admin && !(has_capability(CAP_SETUID) && has_capability(CAP_SETGID))) {
        features.only_ids = {::geteuid(), ::getegid()};
    }
    return features;
}

} // namespace belljar::host
