// Reads the files that a command names. The daemon never opens a path.
#include "cli/invocation.h"

#include "base/buffer.h"
#include "base/table.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALLEST_MAPPED = 64 << 10 };

void fail_on_file(task *t, fault_kind kind, const char *path, const char *action) {
    task_fail(t, kind, path, "cannot %s: %s", action, strerror(errno));
}

typedef struct {
    invocation *run;
    const char *path;
    int descriptor;
    bytes content;
} file_read;

// Pages are brought in only for a job in this process. A daemon is sent the file, or its hash.
static bool map_file(task *t, file_read *r, const struct stat *status) {
    invocation *run = r->run;
    mapped_file *file = ARENA_ARRAY(&t->keep, mapped_file, 1);
    *file = (mapped_file){{NULL, (size_t)status->st_size},
                          arena_format(&t->keep, "%s", r->path),
                          status->st_dev,
                          status->st_ino};
    VECTOR_RESERVE(&t->keep, run->mappings, (size_t)run->mappings.count + 1);
    int flags = MAP_PRIVATE | (run->line.settings.in_process ? MAP_POPULATE : 0);
    file->content.data = mmap(NULL, file->content.size, PROT_READ, flags, r->descriptor, 0);
    if (file->content.data == MAP_FAILED)
        return false;
    run->mappings.items[run->mappings.count++] = file;
    table_intern(&run->mapping_numbers, (bytes){(uint8_t *)&file->content, sizeof file->content},
                 run->mappings.count - 1);
    r->content = file->content;
    return true;
}

int reopen_input(void *context, winnow_bytes data) {
    const invocation *run = context;
    bytes content = {data.data, data.size};
    uint32_t number =
        table_find(&run->mapping_numbers, (bytes){(uint8_t *)&content, sizeof content});
    if (number == NO_INDEX)
        return -1;
    const mapped_file *file = run->mappings.items[number];
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat now;
    if (descriptor < 0 || (fstat(descriptor, &now) == 0 && now.st_dev == file->device &&
                           now.st_ino == file->inode && (size_t)now.st_size == data.size))
        return descriptor;
    close(descriptor);
    return -1;
}

static void read_open_file(task *t, void *context) {
    file_read *r = context;
    struct stat status;
    if (fstat(r->descriptor, &status) < 0)
        fail_on_file(t, FAULT_INPUT, r->path, "read");
    if (S_ISREG(status.st_mode) && status.st_size >= SMALLEST_MAPPED && map_file(t, r, &status))
        return;
    buffer content = {&t->keep, {0}};
    size_t step = status.st_size > 0 ? (size_t)status.st_size : SMALLEST_MAPPED;
    for (ssize_t size = 1; size;
         step = MAXIMUM(content.content.capacity - content.content.count, 2) - 1) {
        size = read(r->descriptor, buffer_extend(&content, step), step);
        if (size < 0 && errno != EINTR)
            fail_on_file(t, FAULT_INPUT, r->path, "read");
        content.content.count -= (uint32_t)(step - (size_t)MAXIMUM(size, 0));
    }
    r->content = buffer_bytes(&content);
}

bytes read_file(invocation *run, const char *path) {
    file_read r = {run, path, open(path, O_RDONLY | O_CLOEXEC), {NULL, 0}};
    if (r.descriptor < 0)
        fail_on_file(run->task, FAULT_INPUT, path, "read");
    fault failure;
    bool succeeded = task_try(run->task, read_open_file, &r, &failure);
    close(r.descriptor);
    if (!succeeded)
        task_rethrow(run->task, &failure);
    return r.content;
}

typedef struct {
    invocation *run;
    VECTOR(winnow_file) files;
    text_vector output_names;
    FTS *walk;
} listing;

static void add_file(listing *l, const char *path, size_t name_at, bool in_folder) {
    arena *memory = &l->run->task->keep;
    const char *name = arena_copy(memory, path, strlen(path) + 1);
    bytes content = read_file(l->run, name);
    VECTOR_PUSH(memory, l->files,
                (winnow_file){.name = name,
                              .data = {content.data, content.size},
                              .copy_if_unknown = in_folder});
    VECTOR_PUSH(memory, l->output_names, name + name_at);
}

// classes2.dex comes before classes10.dex, as on a device.
static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

// What an earlier run left in the folder must not come back as input.
static bool is_output_folder(const invocation *run, const FTSENT *entry) {
    struct stat output;
    return entry->fts_info == FTS_D && entry->fts_level > 0 && run->line.output &&
           stat(run->line.output, &output) == 0 && output.st_dev == entry->fts_statp->st_dev &&
           output.st_ino == entry->fts_statp->st_ino;
}

static void add_walked_files(task *t, void *context) {
    listing *l = context;
    size_t name_at = 0;
    for (FTSENT *entry; (entry = fts_read(l->walk));) {
        errno = entry->fts_info == FTS_SLNONE ? ENOENT : entry->fts_errno;
        if (errno)
            fail_on_file(t, FAULT_INPUT, entry->fts_path, "read");
        if (entry->fts_level == 1)
            name_at = entry->fts_pathlen - entry->fts_namelen;
        if (is_output_folder(l->run, entry))
            fts_set(l->walk, entry, FTS_SKIP);
        if (entry->fts_info == FTS_F)
            add_file(l, entry->fts_path, name_at, true);
    }
}

static void add_folder(listing *l, const char *path) {
    task *t = l->run->task;
    l->walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!l->walk)
        fail_on_file(t, FAULT_INPUT, path, "read");
    uint32_t before = l->files.count;
    fault failure;
    bool succeeded = task_try(t, add_walked_files, l, &failure);
    fts_close(l->walk);
    if (!succeeded)
        task_rethrow(t, &failure);
    if (l->files.count == before)
        task_fail(t, FAULT_INPUT, path, "the folder holds no files");
}

const char *with_extension(task *t, const char *path, const char *extension) {
    const char *dot = strrchr(basename(path), '.');
    return arena_format(&t->keep, "%.*s%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
                        extension);
}

// A PDB left as it was would give wrong lines for a rewritten assembly.
static void add_symbols(listing *l, text_vector paths) {
    task *t = l->run->task;
    hash_table listed = table_create(&t->keep, paths.count);
    for (uint32_t i = 0; i < paths.count; i++)
        table_intern(&listed, bytes_of_text(paths.items[i]), i);
    for (uint32_t i = 0; i < paths.count; i++) {
        if (!text_ends_with(paths.items[i], ".dll") && !text_ends_with(paths.items[i], ".exe"))
            continue;
        const char *path = with_extension(t, paths.items[i], ".pdb");
        uint32_t number = paths.count + i;
        if (table_intern(&listed, bytes_of_text(path), number) == number && access(path, F_OK) == 0)
            add_file(l, path, (size_t)(basename(path) - path), true);
    }
}

input_files read_inputs(invocation *run, text_vector paths, bool with_symbols) {
    listing l = {.run = run};
    bool has_folder = false;
    for (uint32_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct stat status;
        bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        if (is_folder)
            add_folder(&l, path);
        else
            add_file(&l, path, (size_t)(basename(path) - path), false);
        has_folder |= is_folder;
    }
    uint32_t named_count = l.files.count;
    if (with_symbols)
        add_symbols(&l, paths);
    return (input_files){
        {l.files.items, l.files.count}, l.output_names.items, has_folder, named_count};
}
