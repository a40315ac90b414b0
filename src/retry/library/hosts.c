// Tells the supervisor which name stands for an address, so that a blocked one is reported by name.
#include "interpose.h"
#include "paths.h"
#include "text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>

static void tell_host(const char* name, int family, const void* ip) {
    char text[INET6_ADDRSTRLEN + NI_MAXHOST];
    if (inet_ntop(family, ip, text, INET6_ADDRSTRLEN) && !equal(text, name) &&
        put_within(put(text + length(text), " "), NI_MAXHOST, name, length(name))) {
        tell_supervisor("host", text, length(text));
    }
}

INTERPOSED int getaddrinfo(const char* name, const char* service, const struct addrinfo* req,
                           struct addrinfo** pai) {
    const int result = NEXT(getaddrinfo)(name, service, req, pai);
    const int error = errno;
    const bool named = result == 0 && name && !equal(name, "localhost");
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
