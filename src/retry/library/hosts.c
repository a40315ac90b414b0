// Tells the supervisor which name stands for an address, so that a blocked one is reported by name.
//
// The word is a connect to the abstract socket "belljar-host ADDRESS NAME", which nobody has. It is
// trapped only in a run that judges addresses.
#include "interpose.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

static void tell_host(const char* name, int family, const void* ip) {
    struct sockaddr_un word = {AF_UNIX, "\0belljar-host "};
    char* address = strchr(word.sun_path + 1, '\0');
    if (!inet_ntop(family, ip, address, INET6_ADDRSTRLEN) || strcmp(address, name) == 0) {
        return;
    }
    char* end = strchr(address, '\0');
    const size_t used = (size_t)(end - word.sun_path) + 1;
    const size_t length = strlen(name);
    const int fd = used + length < sizeof word.sun_path
                       ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
                       : -1;
    if (fd >= 0) {
        *end = ' ';
        memcpy(end + 1, name, length + 1);
        (void)connect(fd, (const struct sockaddr*)&word,
                      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + used + length));
        close(fd);
    }
}

INTERPOSED int getaddrinfo(const char* name, const char* service, const struct addrinfo* req,
                           struct addrinfo** pai) {
    const int result = NEXT(getaddrinfo)(name, service, req, pai);
    const int error = errno;
    const bool named = result == 0 && name && strcmp(name, "localhost") != 0;
    for (const struct addrinfo* each = named ? *pai : NULL; each; each = each->ai_next) {
        const void* address = each->ai_addr;
        tell_host(name, each->ai_family,
                  each->ai_family == AF_INET
                      ? (const void*)&((const struct sockaddr_in*)address)->sin_addr
                      : (const void*)&((const struct sockaddr_in6*)address)->sin6_addr);
    }
    errno = error;
    return result;
}
