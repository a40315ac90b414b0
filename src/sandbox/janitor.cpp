#include "belljar/sandbox/reaper.hpp"
#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/watch/lent.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace belljar::sandbox {
namespace {

/// Returns false, having told belljar why, if the keeper cannot go on.
bool release(const Setup& setup, pid_t keeper) {
    if (keeper > 0 && !setup.channel.send({Message::keeper, keeper})) {
        return false;
    }
    // The command loads its filter meanwhile. If the keeper did this, the two would share a CPU.
    if (keeper > 0 && setup.plan.backend != plan::Backend::namespaces) {
        ::umask(0);
        make_private_directories(setup);
    }
    const auto failure = release_keeper(setup, keeper);
    if (failure) {
        std::ignore = setup.channel.send(Message::of(*failure));
    }
    return !failure;
}

} // namespace

void be_janitor(Setup& setup) {
    if (setup.host.subreaper) {
        setup.check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper", "",
                    Missing::subreaper);
    }
    const pid_t keeper = start_keeper(setup);
    // The keeper stays in belljar's process group. The janitor leaves it, so that a SIGKILL to the
    // whole group leaves nothing behind.
    if (keeper > 0) {
        ::setsid();
    }
    const bool released = release(setup, keeper);
    // It keeps the command's output open, so whoever reads that to its end finds all clean.
    setup.close_others();
    int keepers_status = 0;
    Reaper reaper(keeper, [&](int status) { keepers_status = status; });
    if (std::array<pollfd, 1> belljar{{{setup.channel.fd(), 0, 0}}}; released && reaper) {
        reaper.wait(belljar);
    }
    reaper.kill_all();
    if (keepers_status != 0) {
        watch::remove_lent_names(setup.plan.directories);
    }
    ::_exit(WIFSIGNALED(keepers_status) ? exit_status::signal_base + WTERMSIG(keepers_status) : 0);
}

} // namespace belljar::sandbox
