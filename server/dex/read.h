// Reading dex files into a program.
#pragma once

#include "dex/file.h"

typedef struct {
    const char *name;
    bytes data;
} dex_source;

// Whether the bytes claim to be dex of any version, or compact dex.
bool dex_has_magic(bytes data);

// Checks and indexes the files, and links their classes. The sources must outlive the program.
dex_program *dex_read_program(task *t, const dex_source *sources, uint32_t count);

// The same in two halves. The check fills the time of the workers that `own` leaves idle; `own` may
// be NULL, and must not look at instructions or at what the check learns from them.
dex_program *dex_read_all_but_code(task *t, const dex_source *sources, uint32_t count,
                                   uint32_t min_api);
void dex_check_code_beside(task *t, dex_program *program, void (*own)(task *, void *),
                           void *context);

// The steps of the first half, in order. Each trusts what the ones before it checked.
void dex_read_header(task *t, dex_file *file);
void dex_check_checksum(task *t, const dex_file *file);
void dex_index_section(task *t, dex_file *file, dex_section_kind kind);
void dex_check_offsets(task *t, dex_slice slice);
void dex_check_ids(task *t, dex_slice slice);
void dex_index_members(task *t, dex_file *file);
void dex_read_class(task *t, dex_class *class);
void dex_link(task *t, dex_program *program);
