// Zip archives in memory. Entries stay compressed until someone asks for their content.
#pragma once

#include "base/job.h"
#include "base/table.h"

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };

typedef struct {
    const char *name;
    bytes raw; // as it lies in the archive
    uint64_t size;
    uint32_t crc, time, attributes;
    uint16_t method, flags, made_by;
    uint16_t alignment; // of the data, when written
    bool is_code, is_dropped;
} zip_entry;

typedef VECTOR(zip_entry) zip_entry_vector;

typedef struct {
    const char *name;
    bytes data;
    zip_entry_vector entries;
    hash_table numbers; // of the entries as read, by name
    size_t directory_offset;
} zip_archive;

bool zip_has_magic(bytes data);

// Lists the entries, and fails on any that is encrypted or overlaps another.
zip_archive zip_open(task *t, const char *name, bytes data);

// For an archive that will run: runtimes disagree on which of two entries with one name counts.
void zip_check_names_are_distinct(task *t, const zip_archive *archive);

// The first of that name, or NULL.
zip_entry *zip_find(const zip_archive *archive, const char *name);

// Inflates the entry if need be, and checks its CRC. The result is in `memory`, or the archive.
bytes zip_content(task *t, const zip_archive *archive, const zip_entry *entry, arena *memory);

// Gives the entry new content, stored or deflated as it was.
void zip_replace(task *t, zip_entry *entry, bytes content);

// Spreads the copying over the workers.
bytes zip_write(task *t, const char *name, const zip_entry *entries, uint32_t count);
