// interrupted_calls quick SIGNALS: makes each kind of call that never sleeps, while a timer's
//     handler without SA_RESTART runs that many times, and prints the kinds that failed, and why.
// interrupted_calls sleeping: makes calls that sleep for ever, and prints how each one ended.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

static volatile sig_atomic_t signals;
static int tcp_listener, local_listener, datagrams, fifo_reader;
static struct sockaddr_in tcp_address = {.sin_family = AF_INET};
static const struct sockaddr_un stream_address = {AF_UNIX, "stream"};
static const struct sockaddr_un datagram_address = {AF_UNIX, "datagrams"};

static void count(int number) {
    (void)number;
    signals++;
}

static void tick_every(long microseconds) {
    struct timeval period = {0, microseconds};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static int listening(int type, const void* address, socklen_t size) {
    int fd = socket(((const struct sockaddr*)address)->sa_family, type | SOCK_NONBLOCK, 0);
    if (bind(fd, address, size) != 0 || (type == SOCK_STREAM && listen(fd, 1) != 0)) {
        perror("listen");
        exit(1);
    }
    return fd;
}

/// Also fails a descriptor that has turned non-blocking.
static bool opened(int fd) { return fd >= 0 && !(fcntl(fd, F_GETFL) & O_NONBLOCK) && !close(fd); }

static bool connected(int listener, const void* address, socklen_t size) {
    int fd = socket(((const struct sockaddr*)address)->sa_family, SOCK_STREAM, 0);
    bool done = connect(fd, address, size) == 0 && opened(fd);
    int error = errno;
    close(accept(listener, NULL, NULL));
    errno = error;
    return done;
}

static bool by_open(void) { return opened(open("file", O_WRONLY | O_CREAT, 0600)); }

static bool by_exclusive_open(void) {
    return opened(openat(AT_FDCWD, "new", O_WRONLY | O_CREAT | O_EXCL, 0600)) && !unlink("new");
}

static bool by_device(void) { return opened(open("/dev/null", O_WRONLY)); }

static bool by_fifo_with_reader(void) { return opened(open("read", O_WRONLY)); }

static bool by_fopen(void) {
    FILE* stream = fopen("file", "w");
    return stream && fclose(stream) == 0;
}

static bool by_freopen(void) { return freopen("file", "w", stdin) && fileno(stdin) == 0; }

static bool by_mkstemp(void) {
    char name[] = "tXXXXXX";
    return opened(mkstemp(name)) && remove(name) == 0;
}

static bool by_mkdir(void) { return mkdir("directory", 0700) == 0 && rmdir("directory") == 0; }

static bool by_rename(void) { return rename("file", "other") == 0 && rename("other", "file") == 0; }

static bool by_metadata(void) { return chmod("read", 0600) == 0 && utimes("read", NULL) == 0; }

static bool by_syscall(void) {
    return opened((int)syscall(SYS_openat, AT_FDCWD, "raw", O_WRONLY | O_CREAT, 0600)) &&
           syscall(SYS_unlinkat, AT_FDCWD, "raw", 0) == 0;
}

static bool by_tcp(void) { return connected(tcp_listener, &tcp_address, sizeof tcp_address); }

static bool by_local_stream(void) {
    return connected(local_listener, &stream_address, sizeof stream_address);
}

static bool send_datagram(int fd) {
    return sendto(fd, "x", 1, 0, (const void*)&datagram_address, sizeof datagram_address) == 1;
}

static bool by_datagram(void) {
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    char byte = 0;
    return send_datagram(fd) && recv(datagrams, &byte, 1, 0) == 1 && close(fd) == 0;
}

static void quick(int wanted) {
    static const struct {
        const char* name;
        bool (*make)(void);
    } kinds[] = {{"open", by_open},          {"exclusive", by_exclusive_open},
                 {"device", by_device},      {"fifo", by_fifo_with_reader},
                 {"fopen", by_fopen},        {"freopen", by_freopen},
                 {"mkstemp", by_mkstemp},    {"mkdir", by_mkdir},
                 {"rename", by_rename},      {"metadata", by_metadata},
                 {"syscall", by_syscall},    {"tcp", by_tcp},
                 {"local", by_local_stream}, {"datagram", by_datagram}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        close(open("file", O_WRONLY | O_CREAT, 0600));
        tick_every(wanted ? 97 : 0);
        bool sound = kinds[i].make();
        for (signals = 0; sound && signals < wanted;) {
            sound = kinds[i].make();
        }
        const char* why = strerrorname_np(errno);
        tick_every(0);
        if (!sound) {
            printf("%s %s\n", kinds[i].name, why);
        }
    }
}

static void show(const char* kind, bool succeeded) {
    printf("%s %s\n", kind, succeeded ? "succeeded" : strerrorname_np(errno));
}

/// Connects until the listener's queue is full.
static bool connect_for_ever(const void* address, socklen_t size) {
    int family = ((const struct sockaddr*)address)->sa_family;
    while (connect(socket(family, SOCK_STREAM, 0), address, size) == 0) {
    }
    return false;
}

static void sleeping(void) {
    mkfifo("lonely", 0600);
    close(open("leased", O_WRONLY | O_CREAT, 0600));
    signal(SIGIO, SIG_IGN);
    fcntl(open("leased", O_RDONLY), F_SETLEASE, F_RDLCK);
    tick_every(5000);
    show("write", open("lonely", O_WRONLY) >= 0);
    show("read", open("lonely", O_RDONLY) >= 0);
    show("fopen", fopen("lonely", "w"));
    show("freopen", freopen("lonely", "w", stdin));
    show("syscall", syscall(SYS_openat, AT_FDCWD, "lonely", O_WRONLY) >= 0);
    show("lease", open("leased", O_WRONLY) >= 0);
    show("tcp", connect_for_ever(&tcp_address, sizeof tcp_address));
    show("local", connect_for_ever(&stream_address, sizeof stream_address));
    for (int fd = socket(AF_UNIX, SOCK_DGRAM, 0); send_datagram(fd);) {
    }
    show("datagram", false);
    tick_every(0);
}

int main(int argc, char** argv) {
    socklen_t size = sizeof tcp_address;
    tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    tcp_listener = listening(SOCK_STREAM, &tcp_address, size);
    getsockname(tcp_listener, (struct sockaddr*)&tcp_address, &size);
    local_listener = listening(SOCK_STREAM, &stream_address, sizeof stream_address);
    datagrams = listening(SOCK_DGRAM, &datagram_address, sizeof datagram_address);
    mkfifo("read", 0600);
    fifo_reader = open("read", O_RDONLY | O_NONBLOCK);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count}, NULL);
    if (argc == 3) {
        quick((int)strtol(argv[2], NULL, 10));
    } else {
        sleeping();
    }
    return fifo_reader < 0;
}
