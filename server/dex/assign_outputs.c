// Shares the classes out among output files. They are taken in the order of the input and each
// file is filled before the next is begun, so whatever was in the main dex is in it still.
#include "dex/repack.h"

enum {
    ALL_INDICES = 1 << 16,
    // Android 15 takes the last field index for an end marker.
    MOST_FIELDS = ALL_INDICES - 1,
    // Some Android 7 devices crash on a type index with its top bit set.
    MOST_TYPES_BEFORE_OREO = 1 << 15,
    OREO = 26,
};

typedef struct {
    task *task;
    dex_repack *repack;
    uint32_t limits[DEX_ID_KINDS];
    uint32_t *last_output[DEX_ID_KINDS]; // by rank: one more than the last output that needed it
    bool is_rigid;                       // some class of the open output is
} assigner;

typedef struct {
    assigner *assigner;
    const dex_file *file;
} need;

static dex_packed_file *open_output(const assigner *a) {
    return &a->repack->outputs.items[a->repack->outputs.count - 1];
}

static uint32_t need_id(void *context, dex_id_kind kind, uint32_t index) {
    need *n = context;
    assigner *a = n->assigner;
    uint32_t rank = a->repack->files[n->file->number].rank[kind][index];
    if (a->last_output[kind][rank] == a->repack->outputs.count)
        return index;
    a->last_output[kind][rank] = a->repack->outputs.count;
    VECTOR_PUSH(&a->task->keep, open_output(a)->ranks[kind], rank);
    if (kind != DEX_STRING_ID)
        dex_visit_parts(a->task, kind, (dex_id){n->file, index}, need_id, n);
    return index;
}

static bool fits(const assigner *a, const uint32_t *counts, bool is_rigid) {
    for (dex_id_kind kind = DEX_STRING_ID; kind < DEX_ID_KINDS; kind++)
        if (counts[kind] > (kind == DEX_STRING_ID && !is_rigid ? UINT32_MAX : a->limits[kind]))
            return false;
    return true;
}

static void begin_output(assigner *a, uint32_t group) {
    const dex_program *program = a->repack->tracer->model->program;
    VECTOR_PUSH(&a->task->keep, a->repack->outputs, (dex_packed_file){.group = group});
    a->is_rigid = false;
    for (uint32_t i = 0; i < program->file_count && a->last_output[DEX_STRING_ID]; i++) {
        dex_id_run markers = dex_markers(&program->files[i]);
        for (uint32_t id = markers.begin; id < markers.end; id++)
            need_id(&(need){a, &program->files[i]}, DEX_STRING_ID, id);
    }
}

// On failure the open output is left as it was, and no more can be added to it.
static bool try_to_add(assigner *a, uint32_t number) {
    dex_packed_class *class = &a->repack->classes[number];
    dex_packed_file *output = open_output(a);
    uint32_t before[DEX_ID_KINDS];
    uint32_t after[DEX_ID_KINDS];
    for (dex_id_kind kind = 0; kind < DEX_ID_KINDS; kind++)
        before[kind] = output->ranks[kind].count;
    need n = {a, a->repack->tracer->model->classes[number]->file};
    for (uint32_t i = 0; i < class->uses.count; i++)
        need_id(&n, class->uses.items[i] >> DEX_USE_KIND_SHIFT,
                class->uses.items[i] & ((1U << DEX_USE_KIND_SHIFT) - 1));
    for (const dex_id *id = class->interfaces.items;
         id < class->interfaces.items + class->interfaces.count; id++)
        need_id(&(need){a, id->file}, DEX_TYPE_ID, id->id);
    a->task->work += class->uses.count;
    for (dex_id_kind kind = 0; kind < DEX_ID_KINDS; kind++)
        after[kind] = output->ranks[kind].count;
    a->is_rigid |= class->is_rigid;
    if (fits(a, after, a->is_rigid))
        return true;
    for (dex_id_kind kind = 0; kind < DEX_ID_KINDS; kind++)
        output->ranks[kind].count = before[kind];
    return false;
}

static void add_class(assigner *a, uint32_t number) {
    const dex_class *class = a->repack->tracer->model->classes[number];
    if (!try_to_add(a, number)) {
        begin_output(a, open_output(a)->group);
        if (!try_to_add(a, number))
            DEX_FAIL(a->task, class->file, class->definition,
                     "class %s alone passes the limits of a dex file", dex_class_name(class));
    }
    a->repack->classes[number].output = a->repack->outputs.count - 1;
}

static void fill_outputs(assigner *a) {
    const dex_repack *repack = a->repack;
    const dex_model *model = repack->tracer->model;
    for (dex_id_kind kind = DEX_STRING_ID; kind < DEX_ID_KINDS; kind++)
        a->last_output[kind] = ARENA_ZEROS(&a->task->scratch, uint32_t, repack->ranked[kind].count);
    uint32_t number = 0;
    for (uint32_t file = 0; file < model->program->file_count; file++) {
        if (!file || repack->group_of_file[file] != repack->group_of_file[file - 1])
            begin_output(a, repack->group_of_file[file]);
        for (; number < model->base.program_class_count &&
               model->classes[number]->file->number == file;
             number++)
            if (repack->classes[number].output != NO_INDEX)
                add_class(a, number);
    }
}

// Sorts the ranks that the output needs, and numbers them.
static void number_ids(task *t, dex_packed_file *output, dex_id_kind kind, uint32_t rank_count,
                       bool takes_all) {
    index_vector *ranks = &output->ranks[kind];
    uint32_t *index_of = output->index_of[kind] =
        arena_take_filled(&t->keep, rank_count, sizeof(uint32_t), takes_all);
    for (uint32_t i = 0; i < ranks->count; i++)
        index_of[ranks->items[i]] = 1;
    VECTOR_RESERVE(&t->keep, *ranks, takes_all ? rank_count : 0);
    ranks->count = 0;
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        if (!index_of[rank])
            continue;
        index_of[rank] = ranks->count;
        ranks->items[ranks->count++] = rank;
    }
    t->work += rank_count / 8;
}

void dex_assign_outputs(task *t, dex_repack *repack) {
    const dex_model *model = repack->tracer->model;
    const dex_program *program = model->program;
    assigner a = {t, repack, {0}, {NULL}, false};
    uint32_t totals[DEX_ID_KINDS] = {0};
    for (dex_id_kind kind = DEX_STRING_ID; kind < DEX_ID_KINDS; kind++) {
        a.limits[kind] = kind == DEX_FIELD_ID  ? MOST_FIELDS
                         : kind == DEX_TYPE_ID ? ALL_INDICES - 1
                                               : ALL_INDICES;
        totals[kind] = repack->ranked[kind].count;
    }
    uint32_t most_types_in_input = MOST_TYPES_BEFORE_OREO;
    for (uint32_t i = 0; i < program->file_count; i++)
        most_types_in_input =
            MAXIMUM(most_types_in_input, dex_count(&program->files[i], DEX_TYPE_IDS));
    if (program->files[0].scope.oldest_api < OREO)
        a.limits[DEX_TYPE_ID] = MINIMUM(a.limits[DEX_TYPE_ID], most_types_in_input);
    bool is_rigid = false;
    for (uint32_t number = 0; number < model->base.program_class_count; number++)
        is_rigid |= repack->classes[number].is_rigid;
    bool takes_all = !repack->group_of_file[program->file_count - 1] && fits(&a, totals, is_rigid);
    if (takes_all)
        begin_output(&a, 0);
    else
        fill_outputs(&a);
    for (uint32_t i = 0; i < repack->outputs.count; i++)
        for (dex_id_kind kind = DEX_STRING_ID; kind < DEX_ID_KINDS; kind++)
            number_ids(t, &repack->outputs.items[i], kind, totals[kind], takes_all);
    for (uint32_t i = 0; i < model->base.classes.count; i++) {
        uint32_t number = model->base.supers_first[i];
        if (!shake_is_program(&model->base, number) || repack->classes[number].output == NO_INDEX)
            continue;
        index_vector *classes = &repack->outputs.items[repack->classes[number].output].classes;
        repack->classes[number].definition = classes->count;
        VECTOR_PUSH(&t->keep, *classes, number);
    }
}
