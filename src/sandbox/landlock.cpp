#include "belljar/sandbox/setup.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

namespace belljar::sandbox {
namespace {

// Newer than some distributions' headers.
constexpr std::uint64_t refer = 1U << 13;      // ABI 2
constexpr std::uint64_t truncation = 1U << 14; // ABI 3

std::uint64_t file_rights(int abi) {
    return LANDLOCK_ACCESS_FS_WRITE_FILE | (abi >= 3 ? truncation : 0);
}

std::uint64_t directory_rights(int abi) {
    return file_rights(abi) | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
           LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
           LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
           LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
           LANDLOCK_ACCESS_FS_MAKE_SYM | (abi >= 2 ? refer : 0);
}

bool is_open_for_writing(int fd) { return (::fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY; }

} // namespace

int add_landlock_ruleset(Script& script, const Design& design) {
    const int abi = design.site.landlock_abi;
    script.doing("make a Landlock ruleset");
    const std::uint64_t handled = directory_rights(abi);
    const int ruleset =
        script.open(SYS_landlock_create_ruleset, script.hold(handled), sizeof handled, 0);

    const auto allow_open = [&](int fd, std::uint64_t rights) -> Step& {
        return script.call(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
                           script.hold(landlock_path_beneath_attr{rights, fd}), 0);
    };
    const auto allow = [&](const std::string& path, std::uint64_t rights) {
        script.doing("allow writes to", path);
        const int fd = script.open(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
        allow_open(fd, rights);
        script.close(fd);
    };

    // So that /dev/stdout works when it is a file. Pipes have no path and need no rule.
    for (int fd = 0; fd < 3; ++fd) {
        if (is_open_for_writing(design.request.stdio.at(fd))) {
            allow_open(fd, file_rights(abi)).tolerate(Step::any_error);
        }
    }
    for (const int fd : design.request.keep_fds) {
        if (is_open_for_writing(fd)) {
            allow_open(fd, file_rights(abi)).tolerate(Step::any_error);
        }
    }
    allow("/dev", file_rights(abi));
    allow("/proc", file_rights(abi));
    for (const auto& [path, area] : design.plan.areas.all()) {
        if (area.access == plan::Access::write) {
            allow(path, area.directory ? directory_rights(abi) : file_rights(abi));
        }
    }
    return ruleset;
}

} // namespace belljar::sandbox
