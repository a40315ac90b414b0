#include "divert.h"

#include "text.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// musl has none, and a static program can hand this library to a musl one.
#pragma weak _r_debug

static bool protect(void* start, size_t size, int access) {
    size_t offset = (uintptr_t)start % getauxval(AT_PAGESZ);
    return mprotect((char*)start - offset, offset + size, access) == 0;
}

static ElfW(Xword) dynamic_value(const struct link_map* program, ElfW(Sxword) tag) {
    for (const ElfW(Dyn)* entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

/// On some processors the loader has made the dynamic section's addresses absolute, on others not.
static void* address_in(const struct link_map* program, ElfW(Addr) address) {
    ElfW(Addr) absolute = address < program->l_addr ? program->l_addr + address : address;
    return (char*)program->l_ld + (absolute - (ElfW(Addr))program->l_ld);
}

bool divert_import(const char* name, void* replacement) {
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const struct link_map* program = _r_debug.r_map;
    if (sizeof(void*) != 8 || !dynamic_value(program, DT_RELA)) {
        return false;
    }
    const ElfW(Sym)* symbols = address_in(program, dynamic_value(program, DT_SYMTAB));
    const char* names = address_in(program, dynamic_value(program, DT_STRTAB));
    for (size_t table = 0; table < COUNT(tables); table++) {
        const Elf64_Rela* entries = address_in(program, dynamic_value(program, tables[table][0]));
        size_t count = dynamic_value(program, tables[table][1]) / sizeof *entries;
        for (size_t i = 0; i < count; i++) {
            if (equal(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, name)) {
                void** slot = address_in(program, entries[i].r_offset);
                if (!protect(slot, sizeof *slot, PROT_READ | PROT_WRITE)) {
                    return false;
                }
                *slot = replacement;
                return true;
            }
        }
    }
    return false;
}

// A landing pad for indirect calls, and a jump to the address that follows it.
#if defined(__x86_64__)
#define JUMP "\xf3\x0f\x1e\xfa\xff\x25\0\0\0\0" // endbr64; jmp *0(%rip)
#elif defined(__AARCH64EL__)
#define JUMP "\x5f\x24\x03\xd5\x50\0\0\x58\0\x02\x1f\xd6" // bti c; ldr x16, .+8; br x16
#else
#define JUMP ""
#endif

bool divert_function(void* function, void* replacement) {
    const size_t jump_size = sizeof JUMP - 1;
    const size_t size = jump_size + sizeof replacement + 1;
    // It stays executable throughout, so that a refusal leaves the program whole.
    if (jump_size == 0 || !protect(function, size, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        return false;
    }
    put_bytes(put_bytes(function, JUMP, jump_size), (char*)&replacement, sizeof replacement);
    __builtin___clear_cache(function, (char*)function + size);
    protect(function, size, PROT_READ | PROT_EXEC);
    return true;
}
