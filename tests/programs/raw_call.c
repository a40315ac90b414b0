// raw_call [--32|--undumpable|--thread] CALL ARGUMENT...: makes one system call, given by name or
// number, and prints "ok" or the name of its error. It exits with 0 either way, like code that
// swallows errors.
//
// An argument is a number, or one of these, or else a string:
//   fd:PATH        a descriptor open for reading     reopen:PATH   its name in /proc/self/fd
//   unnamed:DIR    that name, for an O_TMPFILE file  socket:TYPE   a unix socket
//   words:A,B,...  a structure of 64-bit numbers     address:PATH  a sockaddr_un
//   message:PATH   a one-byte message to that address, for sendmsg or sendmmsg
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { max_arguments = 6, block_size = 8192 };

static long number;
static long arguments[max_arguments];

static long checked(long result, const char* what) {
    if (result == -1) {
        perror(what);
        exit(99);
    }
    return result;
}

// Zeroed memory that a 32-bit call can point to.
static void* allocate(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef MAP_32BIT
    flags |= MAP_32BIT;
#endif
    void* block = mmap(NULL, block_size, PROT_READ | PROT_WRITE, flags, -1, 0);
    checked((long)block, "mmap");
    return block;
}

static long string(const char* text) {
    char* copy = allocate();
    snprintf(copy, block_size, "%s", text);
    return (long)copy;
}

static long descriptor(const char* path) { return checked(open(path, O_RDONLY), path); }

static long name_of(long fd) {
    char* name = allocate();
    snprintf(name, block_size, "/proc/self/fd/%ld", fd);
    return (long)name;
}

static long reopen(const char* path) { return name_of(descriptor(path)); }

static long unnamed(const char* directory) {
    return name_of(checked(open(directory, O_TMPFILE | O_WRONLY, 0644), directory));
}

static long unix_socket(const char* type) {
    return checked(socket(AF_UNIX, strcmp(type, "stream") ? SOCK_DGRAM : SOCK_STREAM, 0), "socket");
}

static long words(const char* list) {
    uint64_t* block = allocate();
    char* end = NULL;
    for (uint64_t* word = block; *list; list = end + (*end == ',')) {
        *word++ = strtoull(list, &end, 0);
    }
    return (long)block;
}

static struct sockaddr_un* address_of(const char* path) {
    struct sockaddr_un* block = allocate();
    block->sun_family = AF_UNIX;
    snprintf(block->sun_path, sizeof block->sun_path, "%s", path);
    return block;
}

static long address(const char* path) { return (long)address_of(path); }

static long message(const char* path) {
    static struct iovec byte = {"x", 1};
    struct mmsghdr* block = allocate();
    block->msg_hdr = (struct msghdr){.msg_name = address_of(path),
                                     .msg_namelen = sizeof(struct sockaddr_un),
                                     .msg_iov = &byte,
                                     .msg_iovlen = 1};
    return (long)block;
}

static long parse(const char* text) {
    static const struct {
        const char* prefix;
        long (*make)(const char*);
    } kinds[] = {{"fd:", descriptor},      {"reopen:", reopen}, {"unnamed:", unnamed},
                 {"socket:", unix_socket}, {"words:", words},   {"address:", address},
                 {"message:", message}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const size_t length = strlen(kinds[i].prefix);
        if (strncmp(text, kinds[i].prefix, length) == 0) {
            return kinds[i].make(text + length);
        }
    }
    char* end = NULL;
    const long value = strtol(text, &end, 0);
    return *text && !*end ? value : string(text);
}

static void report(int error) { puts(error ? strerrorname_np(error) : "ok"); }

static void* call(void* unused) {
    const long* a = arguments;
    report(syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]) == -1 ? errno : 0);
    return unused;
}

// A kernel without 32-bit support takes the instruction for a fault.
static void lacks_32(int signal) {
    static const char answer[] = "ENOSYS\n";
    _exit(write(STDOUT_FILENO, answer, sizeof answer - 1) < 0 ? signal : 0);
}

static void call_32(void) {
    int result = -ENOSYS;
    signal(SIGSEGV, lacks_32);
#ifdef __x86_64__
    const long* a = arguments;
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "0"((int)number), "b"(a[0]), "c"(a[1]), "d"(a[2]), "S"(a[3]), "D"(a[4])
                     : "memory", "r8", "r9", "r10", "r11");
#endif
    signal(SIGSEGV, SIG_DFL);
    report(result < 0 ? -result : 0);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 && argv[1][0] == '-' ? argv[1] : "";
    const int first = *mode ? 2 : 1;
    if (argc <= first || argc - first - 1 > max_arguments) {
        fputs("usage: raw_call [--32|--undumpable|--thread] CALL ARGUMENT...\n", stderr);
        return 99;
    }
    const int narrow = strcmp(mode, "--32") == 0;
    number = strtol(argv[first], NULL, 10);
    if (number == 0) {
        number = seccomp_syscall_resolve_name_arch(narrow ? SCMP_ARCH_X86 : SCMP_ARCH_NATIVE,
                                                   argv[first]);
    }
    for (int i = first + 1; i < argc; i++) {
        arguments[i - first - 1] = parse(argv[i]);
    }
    if (strcmp(mode, "--undumpable") == 0) {
        checked(prctl(PR_SET_DUMPABLE, 0), "prctl");
    }
    if (narrow) {
        call_32();
    } else if (strcmp(mode, "--thread") == 0) {
        pthread_t thread = 0;
        return pthread_create(&thread, NULL, call, NULL) || pthread_join(thread, NULL);
    } else {
        call(NULL);
    }
    return 0;
}
