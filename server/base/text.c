#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_PIECE = 4 };

// The length of the shortest-form sequence at `at`, or 0. Surrogates are let through.
static size_t decode_sequence(const uint8_t *at, uint32_t *point) {
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    *point = at[0];
    if (at[0] < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((uint32_t)at[0] << 24));
    if (length < 2 || length > 4)
        return 0;
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (at[i] & 0x3fU);
    }
    return *point >= SMALLEST[length] && *point <= 0x10ffff ? length : 0;
}

// Writes one character, and returns how many input bytes it stood for.
static size_t write_piece(char **out, const uint8_t *at) {
    uint32_t point = 0;
    uint32_t low = 0;
    size_t length = decode_sequence(at, &point);
    if (length && point >> 10 == 0x36 && decode_sequence(at + 3, &low) && low >> 10 == 0x37) {
        point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
        *(*out)++ = (char)(0xf0 | point >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            *(*out)++ = (char)(0x80 | (point >> shift & 0x3f));
        return 6;
    }
    bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
    if (!length || control || point >> 11 == 0x1b) {
        *out += snprintf(*out, LONGEST_PIECE + 1, "\\x%02x", at[0]);
        return 1;
    }
    *out = mempcpy(*out, at, length);
    return length;
}

void text_make_printable(char *out, size_t capacity, const char *text) {
    const char *last = out + capacity - 1;
    for (const uint8_t *at = (const uint8_t *)text; *at && last - out >= LONGEST_PIECE;)
        at += write_piece(&out, at);
    *out = '\0';
}

const char *text_printable(arena *memory, const char *text) {
    size_t capacity = strlen(text) * LONGEST_PIECE + 1;
    char *out = arena_take(memory, capacity, 1);
    text_make_printable(out, capacity, text);
    return out;
}

bool text_to_count(const char *text, uint32_t most, uint32_t *out) {
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    *out = (uint32_t)value;
    return !*end && value >= 1 && value <= most;
}

bytes bytes_trimmed(bytes text) {
    size_t start = byte_order_mark_size(text);
    while (start < text.size && isspace(text.data[start]))
        start++;
    while (start < text.size && isspace(text.data[text.size - 1]))
        text.size--;
    return (bytes){text.data + start, text.size - start};
}
