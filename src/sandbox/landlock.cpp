#include "belljar/sandbox/setup.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

namespace belljar::sandbox {
namespace {

// Newer than some distributions' headers.
constexpr std::uint64_t refer = 1U << 13;       // ABI 2
constexpr std::uint64_t truncation = 1U << 14;  // ABI 3
constexpr std::uint64_t signal_scope = 1U << 1; // ABI 6

struct RulesetAttributes {
    std::uint64_t files = 0;
    std::uint64_t network = 0;
    std::uint64_t scopes = 0;
};

std::uint64_t file_rights(const Setup& setup) {
    const bool left_to_filter = (setup.plan.traps & plan::truncation) != 0;
    return LANDLOCK_ACCESS_FS_WRITE_FILE |
           (setup.host.landlock_abi >= 3 && !left_to_filter ? truncation : 0);
}

std::uint64_t directory_rights(const Setup& setup) {
    return file_rights(setup) | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
           LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
           LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
           LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
           LANDLOCK_ACCESS_FS_MAKE_SYM | (setup.host.landlock_abi >= 2 ? refer : 0);
}

} // namespace

void make_ruleset(Setup& setup) {
    if (setup.plan.backend != plan::Backend::landlock) {
        return;
    }
    // An older kernel takes a longer structure if the fields that it does not know are 0.
    const RulesetAttributes handled{directory_rights(setup), 0,
                                    setup.plan.scope_signals ? signal_scope : 0};
    setup.ruleset.reset(
        setup.check(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                    "make a Landlock ruleset"));
}

void fill_ruleset(Setup& setup) {
    if (!setup.ruleset) {
        return;
    }
    const auto allow_open = [&](int fd, std::uint64_t rights) {
        const landlock_path_beneath_attr rule{rights, fd};
        return ::syscall(SYS_landlock_add_rule, setup.ruleset.get(), LANDLOCK_RULE_PATH_BENEATH,
                         &rule, 0);
    };
    const auto allow = [&](const std::string& path, std::uint64_t rights) {
        const sys::Fd file(::open(path.c_str(), O_PATH | O_CLOEXEC));
        setup.check(file ? allow_open(file.get(), rights) : -1, "allow writes to", path);
    };

    // So that /dev/stdout works when it is a file. Pipes have no path, and need and take no rule.
    std::set<int> fds = setup.passed_fds();
    fds.insert({0, 1, 2});
    for (const int fd : fds) {
        if ((::fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY) {
            allow_open(fd, file_rights(setup));
        }
    }
    allow("/dev", file_rights(setup));
    allow("/proc", file_rights(setup));
    for (const auto& [path, mount] : setup.plan.mounts.all()) {
        if (mount.type == plan::Mount::Type::writable) {
            allow(path, mount.file.is_directory() ? directory_rights(setup) : file_rights(setup));
        }
    }
}

void enforce_ruleset(Setup& setup) {
    if (setup.ruleset) {
        setup.check(::syscall(SYS_landlock_restrict_self, setup.ruleset.get(), 0),
                    "enforce the Landlock ruleset");
    }
}

} // namespace belljar::sandbox
