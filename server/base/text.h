// Names from the input, made safe to show.
#pragma once

#include "base/arena.h"

// Copies UTF-8 or dex's modified UTF-8 as one line of valid UTF-8, cut to fit. Control characters
// and bytes that encode nothing are written as \xNN.
void text_make_printable(char *out, size_t capacity, const char *text);
const char *text_printable(arena *memory, const char *text);

static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

// Reads a decimal number from 1 to `most`, and nothing else.
bool text_to_count(const char *text, uint32_t most, uint32_t *out);

// Of the byte-order mark that the text starts with, or 0.
static inline size_t byte_order_mark_size(bytes text) {
    return bytes_start_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

static inline bytes without_byte_order_mark(bytes text) {
    size_t size = byte_order_mark_size(text);
    return size ? (bytes){text.data + size, text.size - size} : text;
}

// Without white space, or a byte-order mark, at its ends.
bytes bytes_trimmed(bytes text);
