#include "log.h"

#include "text.h"

enum { MOST_PROBES = 512, NEAR_PROBES = 4, NEAR_SLOTS = 4096 };

static uint32_t hash(const char* bytes, size_t size) {
    uint64_t state = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++) {
        state = (state ^ (unsigned char)bytes[i]) * 0x100000001b3U;
    }
    return (uint32_t)((state * 0x9e3779b97f4a7c15U) >> 32);
}

const struct log_entry* log_entry_at(const struct shared_log* log, log_id id) {
    if (id == 0 || id % sizeof(uint32_t) != 0 || id >= LOG_ARENA - sizeof(struct log_entry)) {
        return NULL;
    }
    const struct log_entry* entry = (const struct log_entry*)(log->arena + id);
    return entry->size < LOG_ARENA - sizeof *entry - id ? entry : NULL;
}

static log_id store(struct shared_log* log, enum log_type type, const char* bytes, size_t size) {
    const size_t first = sizeof(uint32_t);
    size_t room = (sizeof(struct log_entry) + size + sizeof(uint32_t)) & ~(sizeof(uint32_t) - 1);
    uint32_t used = __atomic_load_n(&log->used, __ATOMIC_RELAXED);
    do {
        if (first + used + room > LOG_ARENA) {
            return 0;
        }
    } while (!__atomic_compare_exchange_n(&log->used, &used, used + room, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    struct log_entry* entry = (struct log_entry*)(log->arena + first + used);
    entry->type = type;
    entry->size = (uint32_t)size;
    put_bytes((char*)(entry + 1), bytes, size);
    return (log_id)(first + used);
}

/// Each page that a new process touches costs it a fault, so the first places to try are all near
/// the start of the arena. The earliest entries, which every process wants, get those. They soon
/// fill up, so later probes keep clear of them.
static log_id* slot_to_try(struct shared_log* log, uint32_t start, uint32_t probe) {
    return &log->slots[probe < NEAR_PROBES ? LOG_SLOTS - 1 - (start + probe) % NEAR_SLOTS
                                           : (start + probe) % (LOG_SLOTS - NEAR_SLOTS)];
}

static log_id look_up(struct shared_log* log, enum log_type type, const char* bytes, size_t size,
                      bool add) {
    uint32_t start = hash(bytes, size);
    log_id fresh = 0;
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        log_id* slot = slot_to_try(log, start, probe);
        log_id id = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        if (id == 0) {
            fresh = add && !fresh ? store(log, type, bytes, size) : fresh;
            if (!fresh || __atomic_compare_exchange_n(slot, &id, fresh, false, __ATOMIC_RELEASE,
                                                      __ATOMIC_ACQUIRE)) {
                return fresh;
            }
        }
        const struct log_entry* entry = log_entry_at(log, id);
        if (entry && entry->type == type && entry->size == size &&
            same_bytes((const char*)(entry + 1), bytes, size)) {
            return id;
        }
    }
    return 0;
}

log_id log_find(struct shared_log* log, enum log_type type, const void* bytes, size_t size) {
    return look_up(log, type, bytes, size, false);
}

log_id log_add(struct shared_log* log, enum log_type type, const void* bytes, size_t size) {
    log_id id = look_up(log, type, bytes, size, true);
    if (!id) {
        __atomic_store_n(&log->overflowed, 1, __ATOMIC_RELAXED);
    }
    return id;
}

uint32_t log_fingerprint(const char* value, const char* private_root) {
    if (!value) {
        return FINGERPRINT_UNSET;
    }
    return find(value, private_root) ? FINGERPRINT_PRIVATE : hash(value, length(value)) | 2U;
}
