// minizip reads archives for us but does not write them: even in raw mode it passes every byte
// through its own CRC and a byte-wise copy on one thread, which takes longer than the optimizing.
#include "apk/zip.h"

#include "base/buffer.h"
#include "base/spread.h"

#include <libdeflate.h>

enum {
    DEFLATE_LEVEL = 6,
    COPY_SIZE = 512 << 10,
    LOCAL_HEADER_SIZE = 30,
    UTF8_NAME = 1 << 11,
    VERSION_STORED = 10,
    VERSION_DEFLATED = 20,
    VERSION_ZIP64 = 45,
};

void zip_replace(task *t, zip_entry *entry, bytes content) {
    entry->size = content.size;
    entry->crc = libdeflate_crc32(0, content.data, content.size);
    entry->raw = content;
    t->work += content.size / 64;
    if (entry->method == ZIP_STORED)
        return;
    size_t room = libdeflate_deflate_compress_bound(NULL, content.size);
    uint8_t *out = ARENA_ARRAY(&t->keep, uint8_t, room);
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!deflater)
        task_fail_out_of_memory(t);
    entry->raw =
        (bytes){out, libdeflate_deflate_compress(deflater, content.data, content.size, out, room)};
    libdeflate_free_compressor(deflater);
    arena_shorten(&t->keep, out, room, entry->raw.size);
}

// What the local header and the directory entry have in common.
static void put_description(buffer *out, const zip_entry *entry, size_t extra_size) {
    buffer_u16(out, entry->method == ZIP_STORED ? VERSION_STORED : VERSION_DEFLATED);
    buffer_u16(out, entry->flags & UTF8_NAME);
    buffer_u16(out, entry->method);
    buffer_u32(out, entry->time);
    buffer_u32(out, entry->crc);
    buffer_u32(out, (uint32_t)entry->raw.size);
    buffer_u32(out, (uint32_t)entry->size);
    buffer_u16(out, (uint32_t)strlen(entry->name));
    buffer_u16(out, (uint32_t)extra_size);
}

// Zeros in the extra field align the data, as zipalign does it.
static void put_local_header(buffer *out, const zip_entry *entry, uint64_t offset) {
    uint64_t unpadded = offset + LOCAL_HEADER_SIZE + strlen(entry->name);
    size_t padding = align_up(unpadded, entry->alignment) - unpadded;
    buffer_text(out, "PK\3\4");
    put_description(out, entry, padding);
    buffer_text(out, entry->name);
    memset(buffer_extend(out, padding), 0, padding);
}

static void put_directory_entry(buffer *out, const zip_entry *entry, uint64_t offset) {
    buffer_text(out, "PK\1\2");
    buffer_u16(out, entry->made_by);
    put_description(out, entry, 0);
    memset(buffer_extend(out, 6), 0, 6); // comment size, disk, internal attributes
    buffer_u32(out, entry->attributes);
    buffer_u32(out, (uint32_t)offset);
    buffer_text(out, entry->name);
}

static void put_u64(buffer *out, uint64_t value) {
    store64(buffer_extend(out, 8), value);
}

static void put_directory_end(buffer *out, uint32_t count, uint64_t offset) {
    uint32_t size = out->content.count;
    if (count >= UINT16_MAX) {
        buffer_text(out, "PK\6\6");
        put_u64(out, 44);
        buffer_u32(out, VERSION_ZIP64 << 16 | VERSION_ZIP64);
        const uint64_t fields[] = {0, count, count, size, offset};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            put_u64(out, fields[i]);
        buffer_text(out, "PK\6\7");
        buffer_u32(out, 0);
        put_u64(out, offset + size);
        buffer_u32(out, 1);
    }
    buffer_text(out, "PK\5\6");
    buffer_u32(out, 0);
    buffer_u16(out, MINIMUM(count, UINT16_MAX));
    buffer_u16(out, MINIMUM(count, UINT16_MAX));
    buffer_u32(out, size);
    buffer_u32(out, (uint32_t)offset);
    buffer_u16(out, 0);
}

typedef struct {
    bytes from;
    uint64_t to;
} copy;

typedef struct {
    VECTOR(copy) copies;
    index_vector batch_ends; // each batch is about COPY_SIZE bytes
    uint64_t size;
    uint8_t *out;
} assembly;

static void append(task *t, assembly *a, bytes data) {
    while (data.size) {
        size_t size = MINIMUM(data.size, COPY_SIZE - a->size % COPY_SIZE);
        VECTOR_PUSH(&t->scratch, a->copies, (copy){{data.data, size}, a->size});
        data = (bytes){data.data + size, data.size - size};
        a->size += size;
        if (a->size % COPY_SIZE == 0)
            VECTOR_PUSH(&t->scratch, a->batch_ends, a->copies.count);
    }
}

static void copy_batch(task *t, void *context, size_t batch) {
    const assembly *a = context;
    for (uint32_t i = batch ? a->batch_ends.items[batch - 1] : 0; i < a->batch_ends.items[batch];
         i++) {
        copy next = a->copies.items[i];
        memcpy(a->out + next.to, next.from.data, next.from.size);
        t->work += 1 + next.from.size / 64;
    }
}

bytes zip_write(task *t, const char *name, const zip_entry *entries, uint32_t count) {
    assembly a = {0};
    buffer directory = {&t->scratch, {0}};
    for (const zip_entry *entry = entries; entry < entries + count; entry++) {
        buffer header = {&t->scratch, {0}};
        put_local_header(&header, entry, a.size);
        put_directory_entry(&directory, entry, a.size);
        append(t, &a, buffer_bytes(&header));
        append(t, &a, entry->raw);
    }
    put_directory_end(&directory, count, a.size);
    append(t, &a, buffer_bytes(&directory));
    if (a.size >= UINT32_MAX)
        task_fail(t, FAULT_INPUT, name, "the output archive would be 4 GiB or larger");
    VECTOR_PUSH(&t->scratch, a.batch_ends, a.copies.count);
    a.out = ARENA_ARRAY(&t->keep, uint8_t, a.size);
    task_spread(t, a.batch_ends.count, copy_batch, &a);
    return (bytes){a.out, a.size};
}
