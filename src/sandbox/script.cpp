#include "belljar/sandbox/script.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

namespace belljar::sandbox {

void Script::doing(const char* action, std::string_view subject, Lack lack) {
    action_ = action;
    subject_ = subject.empty() ? "" : hold(std::string(subject));
    lack_ = lack;
}

int Script::claim_fd() {
    while (!open_.insert(lowest_free_).second) {
        ++lowest_free_;
    }
    return lowest_free_++;
}

void Script::close(int fd) {
    call(SYS_close, fd);
    open_.erase(fd);
    lowest_free_ = std::min(lowest_free_, fd);
}

void Script::keep_only(const std::set<int>& fds) {
    int first = 0;
    for (const int fd : fds) {
        if (fd > first) {
            call(SYS_close_range, first, fd - 1, 0);
        }
        first = fd + 1;
    }
    call(SYS_close_range, first, ~0U, 0);
    open_ = fds;
    lowest_free_ = 0;
}

void Script::write_file(const std::string& path, std::string_view content, int flags,
                        unsigned mode) {
    const int fd = open(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC | flags, mode);
    call(SYS_write, fd, content.data(), content.size()).expect(static_cast<long>(content.size()));
    close(fd);
}

} // namespace belljar::sandbox
