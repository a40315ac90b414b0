#include "belljar/sandbox/placeholders.hpp"
#include "belljar/sandbox/reaper.hpp"
#include "belljar/sandbox/setup.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

namespace belljar::sandbox {
namespace {

/// Returns false, having told belljar why, if the keeper cannot go on.
bool prepare(const Setup& setup, pid_t keeper, Placeholders& placeholders) {
    std::vector<SetupFailure> failures;
    for (const plan::Area& area : setup.plan.placeholders) {
        if (keeper > 0 && !placeholders.hold(area.file.path, area.directory)) {
            failures.push_back(setup_failure(Missing::placeholder, "make", area.file.path));
        }
    }
    if (failures.empty() && (keeper < 0 || setup.channel.send({Message::keeper, keeper}))) {
        const auto failure = release_keeper(setup, keeper);
        if (!failure) {
            return true;
        }
        failures.push_back(*failure);
    }
    for (const SetupFailure& failure : failures) {
        if (!setup.channel.send({Message::failed, 0, failure})) {
            break;
        }
    }
    return false;
}

} // namespace

void be_janitor(Setup& setup) {
    // It keeps the command's output open, so whoever reads that to its end finds all clean.
    setup.close_others();
    if (setup.host.subreaper) {
        setup.check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper", "",
                    Missing::subreaper);
    }
    const pid_t keeper = start_keeper(setup);
    // The keeper stays in belljar's process group. The janitor leaves it before it makes anything,
    // so that a SIGKILL to the whole group leaves nothing behind.
    if (keeper > 0) {
        ::setsid();
        ::umask(S_IWGRP | S_IWOTH);
    }
    Placeholders placeholders(setup.plan.placeholders.size());
    const bool released = prepare(setup, keeper, placeholders);
    int keepers_status = 0;
    Reaper reaper(keeper, [&](int status) { keepers_status = status; });
    if (released && reaper) {
        reaper.wait(setup.channel.fd(), 0);
    }
    reaper.kill_all();
    placeholders.release();
    ::_exit(WIFSIGNALED(keepers_status) ? exit_status::signal_base + WTERMSIG(keepers_status) : 0);
}

} // namespace belljar::sandbox
