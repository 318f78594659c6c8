// The order of repacking.
#include "dex/repack.h"

#include "base/spread.h"

enum { CLASSES_PER_CLAIM = 16 };

typedef struct {
    dex_repack *repack;
    index_vector kept; // classes
    dex_output *outputs;
} repacking;

typedef struct {
    task *task;
    const dex_repack *repack;
    const dex_file *file;
    const dex_packed_file *output;
    index_vector uses;
} class_context;

static uint32_t note_use(void *context, dex_id_kind kind, uint32_t index) {
    class_context *c = context;
    dex_note_used(c->repack, kind, (dex_id){c->file, index});
    VECTOR_PUSH(&c->task->scratch, c->uses, (uint32_t)kind << DEX_USE_KIND_SHIFT | index);
    return index;
}

static uint32_t renumber(void *context, dex_id_kind kind, uint32_t index) {
    const class_context *c = context;
    return dex_new_index(c->repack, c->output, c->file, kind, index);
}

static void pack_classes(task *t, void *context, uint32_t begin, uint32_t end) {
    const repacking *r = context;
    const dex_repack *repack = r->repack;
    bool is_final = repack->outputs.count != 0;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        uint32_t number = r->kept.items[i];
        dex_packed_class *packed = &repack->classes[number];
        class_context c = {t,
                           repack,
                           repack->tracer->model->classes[number]->file,
                           is_final ? &repack->outputs.items[packed->output] : NULL,
                           {0}};
        if (is_final && c.output->ranks[DEX_STRING_ID].count > UINT16_MAX)
            dex_widen_strings(t, repack, number);
        dex_pack_class(t, repack, number,
                       (dex_transcoder){is_final ? renumber : note_use, &c, NULL}, is_final);
        packed->uses = (index_vector){
            arena_copy(&t->keep, c.uses.items, c.uses.count * sizeof(uint32_t)), c.uses.count, 0};
        arena_rewind(&t->scratch, mark);
    }
}

static void build_part(task *t, void *context, size_t item) {
    const repacking *r = context;
    size_t number = item / DEX_BUILD_PARTS;
    dex_build_output(t, r->repack, &r->repack->outputs.items[number], &r->outputs[number],
                     item % DEX_BUILD_PARTS);
}

static void place_output(task *t, void *context, size_t number) {
    dex_place_output(t, &((repacking *)context)->outputs[number]);
}

static repacking start(task *t, const dex_tracer *tracer, const uint32_t *group_of_file) {
    const dex_model *model = tracer->model;
    const dex_program *program = model->program;
    dex_repack *repack = ARENA_ARRAY(&t->keep, dex_repack, 1);
    *repack = (dex_repack){
        tracer, group_of_file, ARENA_ZEROS(&t->keep, dex_file_ids, program->file_count),
        .classes = ARENA_ZEROS(&t->keep, dex_packed_class, model->base.program_class_count)};
    for (uint32_t i = 0; i < program->file_count; i++)
        for (dex_id_kind kind = DEX_STRING_ID; kind < DEX_ID_KINDS; kind++)
            repack->files[i].is_used[kind] =
                ARENA_ZEROS(&t->keep, atomic_bool, program->files[i].scope.id_counts[kind]);
    repacking r = {repack, {0}, NULL};
    for (uint32_t number = 0; number < model->base.program_class_count; number++) {
        if (shake_class_is(&tracer->graph, number, SHAKE_PRESENT))
            VECTOR_PUSH(&t->scratch, r.kept, number);
        else
            repack->classes[number].output = NO_INDEX;
    }
    return r;
}

const dex_repack *dex_repack_program(task *t, const dex_tracer *tracer,
                                     const uint32_t *group_of_file) {
    phase_begin(t, "write");
    phase_begin(t, "collect ids");
    job_trim_scratch(t->job);
    repacking r = start(t, tracer, group_of_file);
    dex_repack *repack = r.repack;
    task_spread_ranges(t, r.kept.count, CLASSES_PER_CLAIM, pack_classes, &r);
    phase_next(t, "number ids");
    dex_rank_ids(t, repack);
    dex_assign_outputs(t, repack);
    phase_next(t, "encode classes");
    task_spread_ranges(t, r.kept.count, CLASSES_PER_CLAIM, pack_classes, &r);
    phase_next(t, "layout");
    uint32_t count = repack->outputs.count;
    r.outputs = ARENA_ARRAY(&t->keep, dex_output, count);
    for (uint32_t i = 0; i < count; i++)
        dex_start_output(t, repack, &repack->outputs.items[i], &r.outputs[i]);
    task_spread(t, (size_t)count * DEX_BUILD_PARTS, build_part, &r);
    job_trim_scratch(t->job);
    task_spread(t, count, place_output, &r);
    phase_next(t, "copy and hash");
    dex_fill_outputs(t, r.outputs, count);
    for (uint32_t i = 0; i < count; i++)
        repack->outputs.items[i].data = (bytes){r.outputs[i].image->data, r.outputs[i].image->size};
    phase_end(t);
    phase_end(t);
    return repack;
}
