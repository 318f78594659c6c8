#include "lib/parts.h"

#include "apk/zip.h"
#include "base/text.h"

enum { SMALLEST_OWN_PART = 16 << 10 };

typedef struct {
    VECTOR(winnow_file) parts;
    const winnow_file *file;
    size_t done; // of its bytes
} cutter;

static void cut_at(task *t, cutter *c, size_t end) {
    if (end <= c->done || end > c->file->data.size)
        return;
    winnow_bytes data = {(const uint8_t *)c->file->data.data + c->done, end - c->done};
    VECTOR_PUSH(&t->keep, c->parts,
                (winnow_file){c->file->name, data, .copy_if_unknown = c->file->copy_if_unknown,
                              .continues = c->done != 0});
    c->done = end;
}

// Headers change with an entry's place, and the directory and signature with any entry, so they
// are cut off from the data.
static void cut_archive(task *t, void *context) {
    cutter *c = context;
    bytes data = {c->file->data.data, c->file->data.size};
    zip_entry_vector entries = zip_open(t, c->file->name, data).entries;
    for (uint32_t i = 0; i < entries.count; i++) {
        bytes raw = entries.items[i].raw;
        if (raw.size < SMALLEST_OWN_PART && !text_ends_with(entries.items[i].name, ".dex") &&
            i + 1 < entries.count)
            continue;
        cut_at(t, c, (size_t)(raw.data - data.data));
        cut_at(t, c, (size_t)(raw.data - data.data) + raw.size);
    }
    cut_at(t, c, data.size);
}

static void cut_files(task *t, void *context) {
    winnow_files *files = context;
    cutter c = {{0}};
    for (c.file = files->items; c.file < files->items + files->count; c.file++) {
        uint32_t before = c.parts.count;
        c.done = 0;
        if (c.file->name && !c.file->sha256.data && !c.file->continues &&
            zip_has_magic((bytes){c.file->data.data, c.file->data.size}) &&
            task_try(t, cut_archive, &c, &(fault){FAULT_NONE}))
            continue;
        c.parts.count = before;
        VECTOR_PUSH(&t->keep, c.parts, *c.file);
    }
    *files = (winnow_files){c.parts.items, c.parts.count};
}

winnow_files cut_into_parts(job *j, winnow_files files) {
    task_try(j->tasks, cut_files, &files, &(fault){FAULT_NONE});
    return files;
}
