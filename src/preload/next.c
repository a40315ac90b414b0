// dlsym(RTLD_NEXT) without its side effects. dlsym takes the loader's lock, so a thread's first
// open() would deadlock with a constructor that waits for that thread inside dlopen. It also clears
// the message that dlerror() is about to give, and is unsafe in a signal handler.
#include "interpose.h"
#include "text.h"

#include <dlfcn.h>
#include <link.h>

// musl has no _r_debug, and before 2.34 glibc keeps dlsym in a library that may not be loaded.
#pragma weak _r_debug
#pragma weak dlsym

enum { OLD_VERSION = 0x8000 };

struct symbols {
    const uint32_t* hash_table;
    const ElfW(Sym) * entries;
    const char* names;
    const ElfW(Versym) * versions;
};

static struct symbols symbols_of(const struct link_map* object) {
    struct symbols found = {0};
    for (const ElfW(Dyn)* entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        // The loader makes these addresses absolute only where the section is writable.
        ElfW(Addr) value = entry->d_un.d_ptr;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const void* address = (void*)(value < object->l_addr ? value + object->l_addr : value);
        switch (entry->d_tag) {
        case DT_GNU_HASH: found.hash_table = address; break;
        case DT_SYMTAB: found.entries = address; break;
        case DT_STRTAB: found.names = address; break;
        case DT_VERSYM: found.versions = address; break;
        default: break;
        }
    }
    return found;
}

/// A GNU hash table is four words, a Bloom filter, the buckets, and a word for each symbol whose
/// lowest bit ends a chain.
static const ElfW(Sym) * look_up(const struct symbols* symbols, const char* name) {
    uint32_t hash = 5381;
    for (const char* letter = name; *letter; letter++) {
        hash = hash * 33 + (unsigned char)*letter;
    }
    const uint32_t* table = symbols->hash_table;
    const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t* chains = buckets + table[0];
    for (uint32_t index = buckets[hash % table[0]]; index; index++) {
        const ElfW(Sym)* symbol = &symbols->entries[index];
        uint32_t chained = chains[index - table[1]];
        if ((chained | 1) == (hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            equal(symbols->names + symbol->st_name, name) &&
            !(symbols->versions && symbols->versions[index] & OLD_VERSION)) {
            return symbol;
        }
        if (chained & 1) {
            break;
        }
    }
    return NULL;
}

/// The objects that a program starts with are listed in the order in which they are searched, and
/// are never unloaded. libc is one of them.
void* find_next(const char* name) {
    const struct link_map* object = &_r_debug ? _r_debug.r_map : NULL;
    while (object && object->l_ld != _DYNAMIC) {
        object = object->l_next;
    }
    while (object && (object = object->l_next)) {
        struct symbols symbols = symbols_of(object);
        if (!symbols.hash_table || !symbols.entries) {
            if (dlsym) {
                break;
            }
            continue;
        }
        const ElfW(Sym)* symbol = look_up(&symbols, name);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) {
            break;
        }
        if (symbol) {
            return (void*)(object->l_addr + symbol->st_value); // NOLINT(performance-no-int-to-ptr)
        }
    }
    return dlsym ? dlsym(RTLD_NEXT, name) : NULL;
}
