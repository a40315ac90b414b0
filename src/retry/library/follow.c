// Hands the library on to the programs that can use it, and to no others.
#include "executable.h"
#include "launch.h"
#include "shared.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/// Empty if the library was not found in LD_PRELOAD.
static char library[LONGEST_LIBRARY_PATH];

__attribute__((constructor)) static void unload(void) { carrier_unload(RETRY_LIBRARY, library); }

/// After a change of user, root directory or mounts the loader might complain that it cannot have
/// the library. With real and effective ids apart it would ignore it, and leave a carrier in sight.
static bool loader_would_take_it(void) {
    return syscall(SYS_faccessat, AT_FDCWD, library, R_OK | X_OK) == 0 &&
           syscall(SYS_getuid) == syscall(SYS_geteuid) &&
           syscall(SYS_getgid) == syscall(SYS_getegid);
}

static bool should_follow(const char* file, const char* search, char* const* environment) {
    // With this variable the loader lists libraries and runs nothing: that is ldd.
    if (!library[0] || !file || value_among(environment, "LD_TRACE_LOADED_OBJECTS")) {
        return false;
    }
    int error = errno;
    struct executable found;
    inspect_executable(file, search, &found);
    bool follow = found.native_glibc && loader_would_take_it();
    errno = error;
    return follow;
}

/// Some runs trap execve too. posix_spawn needs no second try: its child has no handlers.
int launch(const char* file, const char* search, char* const* environment, environment_user* start,
           void* context) {
    bool follow = should_follow(file, search, environment);
    int result = 0;
    do {
        result = follow ? carrier_load(library, NULL, environment, start, context)
                        : start(environment, context);
    } while (result == -1 && errno == EINTR);
    return result;
}

/// The program then merely runs without the library.
void launch_failed(const char* program, const char* reason) {
    (void)program;
    (void)reason;
}
