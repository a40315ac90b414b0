#include "executable.h"

#include "text.h"

#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_INTERPRETERS = 5 };

/// The start of a file. Linkers put the program headers, the loader's name and the notes there.
union head {
    ElfW(Ehdr) elf;
    char bytes[4096 + 8];
};

/// This module's own header, which the linker provides.
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static bool can_execute(const char* path) {
    return syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

static size_t read_head(const char* path, union head* head) {
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    long size = 0;
    if (fd >= 0) {
        size = syscall(SYS_read, fd, head->bytes, sizeof head->bytes - 1);
        syscall(SYS_close, fd);
    }
    size = size < 0 ? 0 : size;
    head->bytes[size] = 0;
    return (size_t)size;
}

static bool has_go_note(const union head* head, size_t size, const ElfW(Phdr) * segment) {
    size_t at = segment->p_offset;
    size_t end = at + segment->p_filesz < size ? at + segment->p_filesz : size;
    while (at % 4 == 0 && at < end && end - at > sizeof(ElfW(Nhdr))) {
        const ElfW(Nhdr)* note = (const ElfW(Nhdr)*)(head->bytes + at);
        if (equal((const char*)(note + 1), "Go")) {
            return true;
        }
        at += sizeof *note + ((note->n_namesz + 3UL) & ~3UL) + ((note->n_descsz + 3UL) & ~3UL);
    }
    return false;
}

static void inspect_elf(const union head* head, size_t size, struct executable* found) {
    const ElfW(Ehdr)* elf = &head->elf;
    if (elf->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
        elf->e_machine != own_header.e_machine) {
        found->obstacle = "built for another architecture";
        found->preload = false;
        return;
    }
    if (elf->e_phoff % sizeof(void*) != 0 || elf->e_phoff > size ||
        elf->e_phnum > (size - elf->e_phoff) / sizeof(ElfW(Phdr))) {
        return;
    }
    const ElfW(Phdr)* segments = (const ElfW(Phdr)*)(head->bytes + elf->e_phoff);
    const char* loader = NULL;
    bool go = false;
    for (const ElfW(Phdr)* segment = segments; segment < segments + elf->e_phnum; segment++) {
        if (segment->p_type == PT_INTERP) {
            loader = segment->p_offset < size ? head->bytes + segment->p_offset : "";
        }
        go = go || (segment->p_type == PT_NOTE && has_go_note(head, size, segment));
    }
    if (loader && find(loader, "ld-musl")) {
        found->obstacle = "linked against musl";
        found->preload = false;
    } else if (go) {
        found->obstacle = "Go reads its own copy of the environment";
    } else if (!loader) {
        found->obstacle = "statically linked";
        // It would count the library's variables among its caller's, and pass none of them on.
        found->preload = !equal(found->name, "belljar");
    } else {
        found->native_glibc =
            after(base_name(loader), "ld-linux") || after(base_name(loader), "ld64.so");
    }
}

/// Puts into `path` the interpreter that follows a script's "#!".
static bool read_interpreter(const char* line, char path[PATH_MAX]) {
    while (*line == ' ' || *line == '\t') {
        line++;
    }
    size_t size = 0;
    while ((unsigned char)line[size] > ' ') {
        size++;
    }
    return put_within(path, PATH_MAX, line, size);
}

bool locate_executable(const char* file, const char* search, char path[PATH_MAX]) {
    if (!search || file[span(file, '/')]) {
        return put_within(path, PATH_MAX, file, length(file)) && can_execute(path);
    }
    for (;; search++) {
        size_t size = span(search, ':');
        if (size + length(file) + 2 < PATH_MAX) {
            put(put(put_bytes(path, search, size), size ? "/" : ""), file);
            if (can_execute(path)) {
                return true;
            }
        }
        search += size;
        if (!*search) {
            return false;
        }
    }
}

void inspect_executable(const char* file, const char* search, struct executable* found) {
    found->name[0] = 0;
    found->obstacle = NULL;
    found->preload = true;
    found->native_glibc = false;
    char path[PATH_MAX];
    bool more = locate_executable(file, search, path);
    for (int depth = 0; more && depth < MOST_INTERPRETERS; depth++) {
        const char* name = base_name(path);
        put_within(found->name, sizeof found->name, name, length(name));
        union head head;
        size_t size = read_head(path, &head);
        if (size >= sizeof head.elf && after(head.bytes, ELFMAG)) {
            inspect_elf(&head, size, found);
        } else if (size == 0 && syscall(SYS_faccessat, AT_FDCWD, path, R_OK) != 0) {
            found->obstacle = "its file cannot be read";
        }
        more = after(head.bytes, "#!") && read_interpreter(head.bytes + 2, path);
    }
}
