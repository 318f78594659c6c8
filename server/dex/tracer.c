#include "dex/tracer.h"

#include "dex/annotations.h"
#include "dex/finish_code.h"
#include "dex/passes.h"

static void trace_type(const dex_use *use, uint32_t type) {
    shake_mark_class(&use->tracer->graph, dex_type_class(use->tracer->model, use->file, type),
                     SHAKE_PRESENT, use->cause);
}

static void trace_proto(const dex_use *use, uint32_t proto) {
    bool *is_traced = &use->tracer->proto_is_traced[use->file->number][proto];
    if (*is_traced && !use->tracer->graph.records_edges)
        return;
    *is_traced = true;
    dex_type_list parameters = dex_proto_parameters(use->file, proto);
    for (uint32_t i = 0; i < parameters.count; i++)
        trace_type(use, dex_listed_type(parameters, i));
    trace_type(use, dex_proto_result(use->file, proto));
}

void dex_trace_signature(dex_tracer *tracer, uint32_t member, shake_node cause) {
    dex_member_place place = dex_place_of(tracer->model, member);
    dex_use use = {tracer, place.file, cause};
    dex_member_id id = dex_member_id_of(dex_members_at(place), place.id);
    trace_type(&use, id.holder);
    (place.is_field ? trace_type : trace_proto)(&use, id.shape);
}

static void trace_handle(const dex_use *use, uint32_t index) {
    shake_graph *g = &use->tracer->graph;
    const uint8_t *handle = dex_item(use->file, DEX_METHOD_HANDLES, index);
    uint16_t kind = load16(handle);
    uint32_t member = dex_member_number(
        use->tracer->model, use->file, kind <= DEX_LAST_FIELD_HANDLE ? DEX_FIELD_ID : DEX_METHOD_ID,
        load16(handle + 4));
    bool dispatches = kind == DEX_VIRTUAL_HANDLE || kind == DEX_INTERFACE_HANDLE;
    shake_mark_member(g, member, dispatches ? SHAKE_CALLED : SHAKE_ACCESSED, use->cause);
    if (kind == DEX_CONSTRUCTOR_HANDLE)
        shake_mark_class(g, g->model->members[member].holder, SHAKE_INSTANTIATED, use->cause);
}

// A bootstrap method may make an object of any interface that its call site names, and implement
// any of that interface's methods with the handles that it is given.
static uint32_t trace_in_call_site(void *context, dex_id_kind kind, uint32_t index) {
    const dex_use *use = context;
    shake_graph *g = &use->tracer->graph;
    uint32_t type = kind == DEX_PROTO_ID  ? dex_proto_result(use->file, index)
                    : kind == DEX_TYPE_ID ? index
                                          : NO_INDEX;
    uint32_t class =
        type == NO_INDEX ? NO_INDEX : dex_type_class(use->tracer->model, use->file, type);
    if (shake_is_program(g->model, class) &&
        g->model->classes.items[class].access & SHAKE_INTERFACE &&
        !shake_class_is(g, class, SHAKE_INSTANTIATED)) {
        shake_mark_class(g, class, SHAKE_INSTANTIATED, use->cause);
        SHAKE_EACH_MEMBER(member, g->model, class)
        if (g->model->members[member].access & SHAKE_ABSTRACT)
            shake_mark_member(g, member, SHAKE_DECLARED, use->cause);
    }
    return dex_trace_id(context, kind, index);
}

static void trace_call_site(dex_use *use, uint32_t index) {
    task *t = use->tracer->graph.task;
    bool *is_traced = &use->tracer->call_site_is_traced[use->file->number][index];
    if (*is_traced)
        return;
    *is_traced = true;
    cursor in = dex_cursor(t, use->file, load32(dex_item(use->file, DEX_CALL_SITE_IDS, index)),
                           "a call site");
    dex_copy_array(&in, &use->file->scope,
                   &(dex_transcoder){trace_in_call_site, use, &(buffer){&t->scratch, {0}}});
}

uint32_t dex_trace_id(void *context, dex_id_kind kind, uint32_t index) {
    dex_use *use = context;
    if (kind == DEX_TYPE_ID)
        trace_type(use, index);
    else if (kind == DEX_PROTO_ID)
        trace_proto(use, index);
    else if (kind == DEX_METHOD_HANDLE_ID)
        trace_handle(use, index);
    else if (kind == DEX_CALL_SITE_ID)
        trace_call_site(use, index);
    else if (kind != DEX_STRING_ID)
        shake_mark_member(&use->tracer->graph,
                          dex_member_number(use->tracer->model, use->file, kind, index),
                          SHAKE_ACCESSED, use->cause);
    return index;
}

static void trace_static_value(dex_tracer *tracer, uint32_t field, shake_node cause) {
    task *t = tracer->graph.task;
    dex_member_place place = dex_place_of(tracer->model, field);
    uint32_t offset = place.file->fields.members[place.id].item;
    if (offset == NO_INDEX)
        return;
    cursor in = dex_cursor(t, place.file, offset, "a static value");
    dex_value value = dex_read_value(&in, &place.file->scope);
    if (value.id_kind != DEX_NO_ID)
        dex_trace_id(&(dex_use){tracer, place.file, cause}, value.id_kind, (uint32_t)value.number);
}

static void reached(shake_graph *g, uint32_t item, shake_state state) {
    dex_tracer *tracer = (dex_tracer *)g;
    dex_annotations_reached(tracer, item, state);
    if (item < g->model->classes.count)
        return;
    uint32_t number = item - g->model->classes.count;
    const shake_member *member = &g->model->members[number];
    shake_node cause = item * SHAKE_STATES + state;
    if (state == SHAKE_DECLARED || !shake_is_defined(member))
        dex_trace_signature(tracer, number, cause);
    else if (state == SHAKE_LIVE && member->kind == SHAKE_FIELD)
        trace_static_value(tracer, number, cause);
    else if (state == SHAKE_LIVE)
        dex_queue_method(tracer, number);
}

dex_tracer *dex_tracer_create(task *t, dex_model *model, const rule_set *rules, bool full_mode) {
    static const shake_stage STAGES[] = {{"deferred annotations", dex_trace_annotations},
                                         {"reflection", dex_follow_reflection},
                                         {"deferred fields", dex_settle_writes}};
    static const shake_front_end FRONT_END = {reached, dex_trace_methods, STAGES, COUNT_OF(STAGES)};
    dex_program *program = model->program;
    dex_tracer *tracer = ARENA_ZEROS(&t->keep, dex_tracer, 1);
    shake_graph_create(t, &tracer->graph, &model->base, &FRONT_END);
    tracer->graph.compatible = !full_mode;
    tracer->model = model;
    tracer->code_is_rewritten = ARENA_ZEROS(&t->keep, bool, program->code_count);
    tracer->traced_number = arena_no_indices(&t->keep, model->base.member_count);
    dex_annotations_create(tracer, rules);
    dex_find_idioms(t, model);
    return tracer;
}

static void count_kept(dex_tracer *tracer) {
    task *t = tracer->graph.task;
    const shake_model *model = &tracer->model->base;
    for (uint32_t class = 0; class < model->program_class_count; class ++) {
        if (!shake_class_is(&tracer->graph, class, SHAKE_PRESENT))
            continue;
        t->counters[COUNTER_CLASSES_KEPT]++;
        SHAKE_EACH_MEMBER(member, model, class)
        t->counters[shake_is_field(&model->members[member]) ? COUNTER_FIELDS_KEPT
                                                            : COUNTER_METHODS_KEPT] +=
            dex_member_stays(tracer, member);
    }
}

static void run_to_fixpoint(dex_tracer *tracer) {
    task *t = tracer->graph.task;
    const dex_model *model = tracer->model;
    const dex_program *program = model->program;
    tracer->first_waiting = arena_no_indices(&t->keep, model->base.classes.count);
    tracer->outer_class = arena_no_indices(&t->keep, model->base.classes.count);
    tracer->is_whole = ARENA_ZEROS(&t->keep, bool, model->base.classes.count);
    tracer->is_unread = ARENA_ZEROS(&t->keep, bool, model->base.member_count);
    tracer->proto_is_traced = ARENA_ARRAY(&t->keep, bool *, program->file_count);
    tracer->call_site_is_traced = ARENA_ARRAY(&t->keep, bool *, program->file_count);
    for (const dex_file *file = program->files; file < program->files + program->file_count;
         file++) {
        tracer->proto_is_traced[file->number] =
            ARENA_ZEROS(&t->keep, bool, dex_count(file, DEX_PROTO_IDS));
        tracer->call_site_is_traced[file->number] =
            ARENA_ZEROS(&t->keep, bool, dex_count(file, DEX_CALL_SITE_IDS));
    }
    shake_run_to_fixpoint(&tracer->graph);
}

static void trace_again(task *t, void *tracer) {
    phase_begin(t, "second trace");
    run_to_fixpoint(tracer);
    phase_end(t);
}

// Returns whether what it folded calls for a second trace, and then puts the roots back.
static bool trace_and_fold_absent_objects(dex_tracer *tracer) {
    task *t = tracer->graph.task;
    phase_begin(t, "save roots");
    dex_tracer fresh = *tracer;
    fresh.graph = shake_graph_copy(&tracer->graph);
    phase_end(t);
    run_to_fixpoint(tracer);
    phase_begin(t, "absent objects");
    bool has_changed = dex_fold_absent_objects(tracer);
    phase_end(t);
    fresh.traced = tracer->traced;
    if (has_changed)
        *tracer = fresh;
    return has_changed;
}

void dex_trace(dex_tracer *tracer) {
    task *t = tracer->graph.task;
    dex_program *program = tracer->model->program;
    phase_begin(t, "shake");
    bool traces_again = false;
    if (tracer->folds && tracer->removes_unreachable)
        traces_again = trace_and_fold_absent_objects(tracer);
    else
        run_to_fixpoint(tracer);
    dex_finish_code_beside(tracer, traces_again ? trace_again : NULL);
    phase_begin(t, "sweep");
    t->counters[COUNTER_REFLECTION_FOLLOWED] += tracer->reflection_followed;
    t->counters[COUNTER_REFLECTION_NOT_FOLLOWED] += tracer->not_followed.count;
    dex_remove_unread_fields(tracer);
    dex_each_code(t, program->codes, program->code_count, dex_count_changes);
    count_kept(tracer);
    phase_end(t);
    phase_end(t);
}
