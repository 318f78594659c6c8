// The order of reading. Each step is spread over the workers by file, section or slice.
#include "dex/read.h"

#include "base/spread.h"
#include "base/text.h"
#include "dex/offsets.h"

#include <stdlib.h>

enum { ITEMS_PER_CLAIM = 4096, CLASSES_PER_CLAIM = 128 };

// The first Android release that loads each version.
static uint32_t oldest_api_for(uint32_t version) {
    static const uint8_t FROM_037[] = {24, 26, 28, 30};
    return version >= 37 ? FROM_037[version - 37] : 0;
}

static void read_headers(task *t, dex_program *program, const dex_source *sources) {
    uint64_t codes = 0;
    uint64_t classes = 0;
    for (uint32_t i = 0; i < program->file_count; i++) {
        dex_file *file = &program->files[i];
        file->scope = (dex_scope){.name = sources[i].name, .data = sources[i].data, .file = file};
        file->program = program;
        file->number = i;
        dex_read_header(t, file);
        file->scope.oldest_api = MAXIMUM(program->min_api, oldest_api_for(file->version));
        codes += dex_count(file, DEX_CODE);
        classes += dex_count(file, DEX_CLASS_DEFS);
    }
    program->codes = ARENA_ARRAY(&t->keep, dex_code, codes);
    program->classes = ARENA_ARRAY(&t->keep, dex_class, classes);
    for (dex_file *file = program->files; file < program->files + program->file_count; file++) {
        file->codes = program->codes + program->code_count;
        file->classes = program->classes + program->class_count;
        program->code_count += dex_count(file, DEX_CODE);
        program->class_count += dex_count(file, DEX_CLASS_DEFS);
    }
    t->counters[COUNTER_DEX_FILES] += program->file_count;
    t->counters[COUNTER_CLASSES] += program->class_count;
}

// A section cannot be split before it is walked, so the costliest start first.
typedef struct {
    dex_file *file;
    dex_section_kind kind; // the header stands for the checksum
    uint64_t cost;
} section_walk;

static int compare_walks(const void *left, const void *right) {
    const section_walk *a = left;
    const section_walk *b = right;
    if (a->cost != b->cost)
        return a->cost > b->cost ? -1 : 1;
    return a->file != b->file ? (a->file < b->file ? -1 : 1) : (int)a->kind - (int)b->kind;
}

static void walk_section(task *t, void *context, size_t item) {
    const section_walk *walk = (const section_walk *)context + item;
    if (walk->kind == DEX_HEADER)
        dex_check_checksum(t, walk->file);
    else
        dex_index_section(t, walk->file, walk->kind);
}

static void index_sections(task *t, dex_program *program) {
    VECTOR(section_walk) walks = {0};
    for (dex_file *file = program->files; file < program->files + program->file_count; file++) {
        for (uint32_t i = 0; i < file->section_count; i++) {
            dex_section_kind kind = file->order[i];
            const dex_section *section = &file->sections[kind];
            // Code and strings are passed over in long strides, and the rest byte by byte.
            uint64_t weight = kind == DEX_CODE || kind == DEX_STRING_DATA ? 1 : 6;
            // A damaged file is best reported as such, so checksums come before all else.
            uint64_t cost =
                kind == DEX_HEADER ? UINT64_MAX : weight * (section->end - section->offset);
            if (kind == DEX_HEADER || !section->item_size)
                VECTOR_PUSH(&t->scratch, walks, (section_walk){file, kind, cost});
        }
    }
    if (walks.count)
        qsort(walks.items, walks.count, sizeof(section_walk), compare_walks);
    task_spread(t, walks.count, walk_section, walks.items);
}

static void check_offsets(task *t, void *context, dex_slice slice) {
    (void)context;
    dex_check_offsets(t, slice);
}

static void check_ids(task *t, void *context, dex_slice slice) {
    (void)context;
    dex_check_ids(t, slice);
}

// R8 always writes a mapping file, and so does D8 when its marker names one.
static void read_markers(dex_program *program, const dex_file *file) {
    dex_id_run markers = dex_markers(file);
    for (uint32_t i = markers.begin; i < markers.end; i++) {
        const char *marker = dex_string(file, i);
        if (text_starts_with(marker, "~~R8") && !program->renamed_file)
            program->renamed_file = file;
        program->has_mapping |= program->renamed_file || strstr(marker, "\"pg-map-id\"");
        program->is_debug_build |= strstr(marker, "\"compilation-mode\":\"debug\"") != NULL;
    }
    program->is_reachability_sensitive |=
        dex_find_type(file, "Ldalvik/annotation/optimization/ReachabilitySensitive;") != NO_INDEX;
}

static void index_members(task *t, void *context, size_t item) {
    dex_file *file = &((dex_program *)context)->files[item];
    dex_index_members(t, file);
    uint32_t fields = dex_count(file, DEX_FIELD_IDS);
    file->scope.field_is_read = ARENA_ZEROS(&t->keep, atomic_bool, fields);
    file->scope.field_is_written = ARENA_ZEROS(&t->keep, atomic_bool, fields);
    file->scope.string_is_loaded =
        ARENA_ZEROS(&t->keep, atomic_bool, dex_count(file, DEX_STRING_IDS));
    file->scope.result_is_used =
        ARENA_ZEROS(&t->keep, atomic_bool, dex_count(file, DEX_METHOD_IDS));
}

static void read_classes(task *t, void *context, uint32_t begin, uint32_t end) {
    dex_program *program = context;
    for (dex_class *class = program->classes + begin; class < program->classes + end; class ++)
        dex_read_class(t, class);
    t->work += end - begin;
}

dex_program *dex_read_all_but_code(task *t, const dex_source *sources, uint32_t count,
                                   uint32_t min_api) {
    dex_program *program = ARENA_ZEROS(&t->keep, dex_program, 1);
    program->files = ARENA_ZEROS(&t->keep, dex_file, count);
    program->file_count = count;
    program->min_api = min_api;

    phase_begin(t, "read");
    phase_begin(t, "sections");
    read_headers(t, program, sources);
    index_sections(t, program);
    phase_next(t, "ids");
    dex_each_slice(t, program, DEX_SECTIONS_WITH_OFFSETS, ITEMS_PER_CLAIM, check_offsets, NULL);
    uint32_t id_tables = (1U << (DEX_CLASS_DEFS + 1)) - (1U << DEX_STRING_IDS);
    dex_each_slice(t, program, id_tables, ITEMS_PER_CLAIM, check_ids, NULL);
    phase_next(t, "classes");
    task_spread(t, count, index_members, program);
    task_spread_ranges(t, program->class_count, CLASSES_PER_CLAIM, read_classes, program);
    for (uint32_t i = 0; i < count; i++)
        read_markers(program, &program->files[i]);
    phase_next(t, "link");
    dex_link(t, program);
    phase_end(t);
    phase_end(t);
    return program;
}

void dex_check_code_beside(task *t, dex_program *program, void (*own)(task *, void *),
                           void *context) {
    dex_each_code_beside(t, (leader_step){own, context, "check code"}, program->codes,
                         program->code_count, dex_check_code);
}

dex_program *dex_read_program(task *t, const dex_source *sources, uint32_t count) {
    dex_program *program = dex_read_all_but_code(t, sources, count, 0);
    dex_check_code_beside(t, program, NULL, NULL);
    return program;
}
