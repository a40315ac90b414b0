// Strings without libc. In a sanitized program libc's string functions are intercepted, and would
// report this library's buffers as uninitialised.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/// The length of `text` up to its first `stop`, or its end.
static inline size_t span(const char* text, char stop) {
    size_t size = 0;
    while (text[size] && text[size] != stop) {
        size++;
    }
    return size;
}

static inline size_t length(const char* text) { return span(text, 0); }

static inline bool same_bytes(const char* left, const char* right, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (left[i] != right[i]) {
            return false;
        }
    }
    return true;
}

/// What follows `prefix` in `text`; null if `text` does not start with it.
static inline const char* after(const char* text, const char* prefix) {
    for (; *prefix; text++, prefix++) {
        if (*text != *prefix) {
            return NULL;
        }
    }
    return text;
}

static inline bool equal(const char* left, const char* right) {
    const char* rest = after(left, right);
    return rest && !*rest;
}

static inline bool ends_with(const char* text, const char* suffix) {
    size_t size = length(text);
    return size >= length(suffix) && equal(text + size - length(suffix), suffix);
}

static inline const char* find(const char* text, const char* part) {
    for (; *text; text++) {
        if (after(text, part)) {
            return text;
        }
    }
    return NULL;
}

static inline const char* base_name(const char* path) {
    const char* name = path;
    for (; *path; path++) {
        name = *path == '/' ? path + 1 : name;
    }
    return name;
}

/// The value in `entry`, a NAME=VALUE, if that is its name.
static inline const char* value_in(const char* entry, const char* name) {
    const char* rest = after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

static inline const char* value_among(char* const* entries, const char* name) {
    for (; entries && *entries; entries++) {
        const char* value = value_in(*entries, name);
        if (value) {
            return value;
        }
    }
    return NULL;
}

/// Copies `size` bytes and a terminator, and returns where that is. `to` may overlap from below.
static inline char* put_bytes(char* to, const char* from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        to[i] = from[i];
    }
    to[size] = 0;
    return to + size;
}

static inline char* put(char* to, const char* text) { return put_bytes(to, text, length(text)); }

static inline char* put_number(char* to, uint32_t number) {
    for (uint32_t scale = 1000000000; scale; scale /= 10) {
        if (number >= scale || scale == 1) {
            *to++ = (char)('0' + number / scale % 10);
        }
    }
    return put(to, "");
}

/// Copies `size` bytes into a buffer of `room`, if they fit with a terminator.
static inline bool put_within(char* to, size_t room, const char* from, size_t size) {
    return size < room && put_bytes(to, from, size);
}
