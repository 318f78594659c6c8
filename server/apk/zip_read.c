#include "apk/zip.h"

#include "base/table.h"

#include <libdeflate.h>
#include <minizip/unzip.h>
#include <stdlib.h>

enum { ENCRYPTED = 1, LARGEST_CONTENT = 1 << 30, BEST_DEFLATE_RATIO = 1032 };

#define LARGEST_TOTAL (UINT64_C(4) << 30)

typedef struct {
    zip_archive *archive;
    uint64_t position;
    unzFile handle;
} reader;

static voidpf open_memory(voidpf opaque, const void *name, int mode) {
    (void)name;
    (void)mode;
    return opaque;
}

static uLong read_memory(voidpf opaque, voidpf stream, void *out, uLong size) {
    (void)opaque;
    reader *r = stream;
    size = MINIMUM(size, r->archive->data.size - r->position);
    memcpy(out, r->archive->data.data + r->position, size);
    r->position += size;
    return size;
}

static ZPOS64_T tell_memory(voidpf opaque, voidpf stream) {
    (void)opaque;
    return ((reader *)stream)->position;
}

static long seek_memory(voidpf opaque, voidpf stream, ZPOS64_T offset, int origin) {
    (void)opaque;
    reader *r = stream;
    if (origin != ZLIB_FILEFUNC_SEEK_SET)
        offset += origin == ZLIB_FILEFUNC_SEEK_CUR ? r->position : r->archive->data.size;
    if (offset > r->archive->data.size)
        return -1;
    r->position = offset;
    return 0;
}

static int succeed(voidpf opaque, voidpf stream) {
    (void)opaque;
    (void)stream;
    return 0;
}

bool zip_has_magic(bytes data) {
    return bytes_start_with(data, "PK\3\4") || bytes_start_with(data, "PK\5\6");
}

static size_t offset_of(const zip_archive *archive, const zip_entry *entry) {
    return (size_t)(entry->raw.data - archive->data.data);
}

static zip_entry read_entry(task *t, const reader *r, char *name) {
    const zip_archive *archive = r->archive;
    size_t at = unzGetOffset64(r->handle);
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(r->handle, &info, name, UINT16_MAX + 1, NULL, 0, NULL, 0) !=
            UNZ_OK ||
        strlen(name) != info.size_filename)
        task_fail_at(t, archive->name, at, "the zip directory is damaged");
    if (info.flag & ENCRYPTED)
        task_fail_at(t, archive->name, at, "entry %s is encrypted", name);
    if (info.compression_method != ZIP_STORED && info.compression_method != ZIP_DEFLATED)
        task_fail_at(t, archive->name, at, "entry %s is neither stored nor deflated", name);
    // minizip reads the zip64 directory, but on this platform not an entry's own zip64 fields.
    if (info.uncompressed_size == UINT32_MAX || info.compressed_size == UINT32_MAX)
        task_fail_at(t, archive->name, at,
                     "entry %s has its size in a zip64 field; repack it without forcing zip64",
                     name);
    if (unzOpenCurrentFile2(r->handle, NULL, NULL, 1) != UNZ_OK)
        task_fail_at(t, archive->name, at, "the header of entry %s does not match the directory",
                     name);
    uint64_t start = unzGetCurrentFileZStreamPos64(r->handle);
    unzCloseCurrentFile(r->handle);
    if (start > archive->data.size || info.compressed_size > archive->data.size - start)
        task_fail_at(t, archive->name, at, "entry %s runs past the end of the archive", name);
    return (zip_entry){.name = arena_copy(&t->keep, name, info.size_filename + 1),
                       .raw = {archive->data.data + start, info.compressed_size},
                       .size = info.uncompressed_size,
                       .crc = (uint32_t)info.crc,
                       .time = (uint32_t)info.dosDate,
                       .attributes = (uint32_t)info.external_fa,
                       .method = (uint16_t)info.compression_method,
                       .flags = (uint16_t)info.flag,
                       .made_by = (uint16_t)info.version,
                       .alignment = 1};
}

static void read_entries(task *t, void *context) {
    reader *r = context;
    zip_archive *archive = r->archive;
    unz_global_info64 info;
    unzGetGlobalInfo64(r->handle, &info);
    archive->directory_offset = unzGetOffset64(r->handle);
    char *name = ARENA_ARRAY(&t->scratch, char, UINT16_MAX + 1);
    VECTOR_RESERVE(&t->keep, archive->entries, MINIMUM(info.number_entry, UINT16_MAX));
    for (uint64_t i = 0; i < info.number_entry; i++) {
        if ((i ? unzGoToNextFile(r->handle) : unzGoToFirstFile(r->handle)) != UNZ_OK)
            task_fail_at(t, archive->name, unzGetOffset64(r->handle),
                         "the zip directory is damaged");
        zip_entry entry = read_entry(t, r, name);
        VECTOR_PUSH(&t->keep, archive->entries, entry);
    }
}

static int compare_places(const void *left, const void *right) {
    const zip_entry *a = *(const zip_entry *const *)left;
    const zip_entry *b = *(const zip_entry *const *)right;
    if (a->raw.data != b->raw.data)
        return a->raw.data < b->raw.data ? -1 : 1;
    return (a > b) - (a < b);
}

// Overlapping entries could multiply the work.
static void index_entries(task *t, zip_archive *archive) {
    uint32_t count = archive->entries.count;
    archive->numbers = table_create(&t->keep, count);
    uint64_t inflated = 0;
    const zip_entry **by_place = ARENA_ARRAY(&t->scratch, const zip_entry *, count);
    for (uint32_t i = 0; i < count; i++) {
        const zip_entry *entry = by_place[i] = &archive->entries.items[i];
        table_intern(&archive->numbers, bytes_of_text(entry->name), i);
        if (entry->size > LARGEST_CONTENT || (inflated += entry->size) > LARGEST_TOTAL)
            task_fail_at(
                t, archive->name, offset_of(archive, entry),
                "entry %s declares %zu MiB, past the limit of %d MiB for one or 4 GiB for all",
                entry->name, (size_t)entry->size >> 20, LARGEST_CONTENT >> 20);
    }
    qsort(by_place, count, sizeof(const zip_entry *), compare_places);
    for (uint32_t i = 1; i < count; i++)
        if (by_place[i - 1]->raw.data + by_place[i - 1]->raw.size >= by_place[i]->raw.data)
            task_fail_at(t, archive->name, offset_of(archive, by_place[i]),
                         "entries %s and %s overlap", by_place[i - 1]->name, by_place[i]->name);
    t->work += count;
}

static void list_entries(task *t, zip_archive *archive) {
    reader r = {archive, 0, NULL};
    zlib_filefunc64_def memory = {open_memory, read_memory, NULL,    tell_memory,
                                  seek_memory, succeed,     succeed, &r};
    r.handle = unzOpen2_64(archive->name, &memory);
    if (!r.handle)
        task_fail_at(t, archive->name, archive->data.size,
                     "the archive is truncated or damaged: it has no directory");
    fault failure;
    bool listed = task_try(t, read_entries, &r, &failure);
    unzClose(r.handle);
    if (!listed)
        task_rethrow(t, &failure);
}

// minizip takes a directory at offset 0 for none, but an AAR without code has such a classes.jar.
static bool is_empty(bytes data) {
    static const char END_OF_NO_ENTRIES[20] = "PK\5\6";
    return data.size >= sizeof END_OF_NO_ENTRIES + sizeof(uint16_t) &&
           memcmp(data.data, END_OF_NO_ENTRIES, sizeof END_OF_NO_ENTRIES) == 0;
}

zip_archive zip_open(task *t, const char *name, bytes data) {
    zip_archive archive = {.name = name, .data = data};
    if (!is_empty(data))
        list_entries(t, &archive);
    index_entries(t, &archive);
    return archive;
}

void zip_check_names_are_distinct(task *t, const zip_archive *archive) {
    for (uint32_t i = 0; archive->numbers.count < archive->entries.count; i++) {
        const zip_entry *entry = &archive->entries.items[i];
        if (zip_find(archive, entry->name) != entry)
            task_fail_at(t, archive->name, offset_of(archive, entry), "entry %s appears twice",
                         entry->name);
    }
}

zip_entry *zip_find(const zip_archive *archive, const char *name) {
    uint32_t number = table_find(&archive->numbers, bytes_of_text(name));
    return number == NO_INDEX ? NULL : &archive->entries.items[number];
}

static bool inflate_entry(task *t, const zip_entry *entry, arena *memory, bytes *content) {
    if (entry->size > BEST_DEFLATE_RATIO * (uint64_t)entry->raw.size)
        return false;
    uint8_t *out = ARENA_ARRAY(memory, uint8_t, entry->size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        task_fail_out_of_memory(t);
    enum libdeflate_result result = libdeflate_deflate_decompress(
        inflater, entry->raw.data, entry->raw.size, out, entry->size, NULL);
    libdeflate_free_decompressor(inflater);
    *content = (bytes){out, entry->size};
    return result == LIBDEFLATE_SUCCESS;
}

bytes zip_content(task *t, const zip_archive *archive, const zip_entry *entry, arena *memory) {
    size_t at = offset_of(archive, entry);
    bytes content = entry->raw;
    if ((entry->method == ZIP_DEFLATED && !inflate_entry(t, entry, memory, &content)) ||
        content.size != entry->size)
        task_fail_at(t, archive->name, at,
                     "entry %s is damaged: it does not give its declared size", entry->name);
    if (libdeflate_crc32(0, content.data, content.size) != entry->crc)
        task_fail_at(t, archive->name, at, "entry %s is damaged: its CRC is wrong", entry->name);
    t->work += content.size / 64;
    return content;
}
