// Writing bytes: into room that the caller has measured, or into a buffer that grows.
#pragma once

#include "base/vector.h"

static inline uint32_t uleb_size(uint32_t value) {
    return (uint32_t)(38 - __builtin_clz(value | 1)) / 7;
}

// Returns the end of what it wrote.
static inline uint8_t *store_uleb(uint8_t *at, uint32_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

typedef struct {
    arena *memory;
    VECTOR(uint8_t) content;
} buffer;

static inline bytes buffer_bytes(const buffer *out) {
    return (bytes){out->content.items, out->content.count};
}

// Appends `size` bytes for the caller to fill. The pointer lasts until the next append.
static inline uint8_t *buffer_extend(buffer *out, size_t size) {
    VECTOR_RESERVE(out->memory, out->content, out->content.count + size + 1);
    out->content.count += (uint32_t)size;
    return out->content.items + out->content.count - size;
}

static inline void buffer_put(buffer *out, const void *data, size_t size) {
    if (size)
        memcpy(buffer_extend(out, size), data, size);
}

static inline void buffer_text(buffer *out, const char *text) {
    buffer_put(out, text, strlen(text));
}

static inline void buffer_u8(buffer *out, uint32_t value) {
    *buffer_extend(out, 1) = (uint8_t)value;
}

static inline void buffer_u16(buffer *out, uint32_t value) {
    store16(buffer_extend(out, 2), (uint16_t)value);
}

static inline void buffer_u32(buffer *out, uint32_t value) {
    store32(buffer_extend(out, 4), value);
}

static inline void buffer_uleb(buffer *out, uint32_t value) {
    store_uleb(buffer_extend(out, uleb_size(value)), value);
}

static inline void buffer_sleb(buffer *out, int32_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buffer_u8(out, (uint32_t)value | 0x80);
    buffer_u8(out, (uint32_t)value & 0x7f);
}

// Formatting with printf would take longer than the work around it.
static inline void buffer_decimal(buffer *out, int64_t value) {
    char digits[sizeof "-9223372036854775808"];
    char *at = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    buffer_put(out, at, (size_t)(digits + sizeof digits - at));
}

static inline void buffer_align(buffer *out, size_t alignment) {
    size_t padding = align_up(out->content.count, alignment) - out->content.count;
    memset(buffer_extend(out, padding), 0, padding);
}

// The content as a C string.
static inline const char *buffer_terminated(buffer *out) {
    *buffer_extend(out, 0) = '\0';
    return (const char *)out->content.items;
}

static inline void buffer_put_replacing(buffer *out, bytes text, uint8_t from, uint8_t to) {
    uint8_t *at = buffer_extend(out, text.size);
    for (size_t i = 0; i < text.size; i++)
        at[i] = text.data[i] == from ? to : text.data[i];
}

// One UTF-16 unit, as dex spells it.
static inline void buffer_utf16_unit(buffer *out, uint32_t unit) {
    if (unit >= 0x800)
        buffer_u8(out, 0xe0 | unit >> 12);
    if (unit >= 0x80 || !unit)
        buffer_u8(out, unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    buffer_u8(out, unit >= 0x80 || !unit ? 0x80 | (unit & 0x3f) : unit);
}
