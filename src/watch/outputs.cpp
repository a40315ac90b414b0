#include "belljar/watch/outputs.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::watch {

const plan::PathSet& Outputs::ledgers() {
    if (!ledgers_) {
        policy::Policy protecting;
        std::ranges::copy_if(
            policy_.paths, std::back_inserter(protecting.paths),
            [](const auto& rule) { return rule.kind == policy::PathClass::protect; });
        ledgers_.emplace(plan::expand_rules(protecting, caller_, host::real_disk()).rules,
                         policy::PathClass::protect);
    }
    return *ledgers_;
}

/// "the ledger PATH (ORIGIN)", if the path leads to one.
std::optional<std::string> Outputs::ledger_at(const std::string& path) {
    const host::Disk& disk = host::real_disk();
    const plan::PathPattern* ledger = ledgers().reached_by(path, disk);
    if (ledger == nullptr) {
        ledger = others_.link_targets(ledgers()).reached_by(path, disk);
    }
    if (struct stat status{}; ledger == nullptr && ::stat(path.c_str(), &status) == 0) {
        ledger = others_.original_of(status, ledgers());
    }
    if (ledger == nullptr) {
        return std::nullopt;
    }
    return fmt::format("the ledger {} ({})", ledger->text(), ledger->origin);
}

Result<> Outputs::check_path(const std::string& path) {
    if (const auto ledger = ledger_at(path)) {
        return fail(fmt::format("cannot write {}: that would change {}; choose another path", path,
                                *ledger));
    }
    return {};
}

Result<> Outputs::check_descriptor(int fd) {
    struct stat status {};
    if (::fstat(fd, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) ||
        (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        return {};
    }
    const std::string path = sys::read_link(fmt::format("/proc/self/fd/{}", fd)).value_or("");
    if (const auto ledger = path.starts_with('/') ? ledger_at(path) : std::nullopt) {
        const std::string name = fd == 0   ? "stdin"
                                 : fd == 1 ? "stdout"
                                 : fd == 2 ? "stderr"
                                           : fmt::format("descriptor {}", fd);
        return fail(
            fmt::format("{} is open for writing to {}; redirect it elsewhere", name, *ledger));
    }
    return {};
}

} // namespace belljar::watch
