#include "belljar/cli/program.hpp"

#include "belljar/sandbox/outcome.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>

namespace {

/// Keeps belljar's own files off descriptors 0 to 2. One that was closed is closed for the command.
void occupy_standard_descriptors() {
    for (int fd = 0; fd < 3; ++fd) {
        if (::fcntl(fd, F_GETFD) < 0) {
            ::open("/dev/null", O_RDWR | O_CLOEXEC);
        }
    }
}

/// For an exception that no verb's caller can catch, such as one in a worker thread.
[[noreturn]] void give_up() {
    const char* cause = "out of memory or threads";
    try {
        if (const std::exception_ptr thrown = std::current_exception()) {
            std::rethrow_exception(thrown);
        }
    } catch (const std::exception& error) {
        cause = belljar::cli::cause_of(error);
    }
    std::fprintf(stderr, "belljar: %s\n", cause);
    ::_exit(belljar::sandbox::exit_status::refused);
}

} // namespace

int main(int argc, char** argv) {
    std::set_terminate(give_up);
    occupy_standard_descriptors();
    // belljar must be able to use the directories that it makes, some of which all runs share.
    ::umask(::umask(0) & ~S_IRWXU);
    // An inherited SIG_IGN would have the kernel throw away the command's status.
    std::signal(SIGCHLD, SIG_DFL);
    // A reader that has gone, or a limit on file size, must not cut clean-up short.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    return belljar::cli::run_program({argv + (argc > 0 ? 1 : 0), argv + argc});
}
