// What the annotations that stay keep alive.
#include "dex/annotations.h"

#include "base/text.h"

enum { SETS_PER_FETCH = 32 };

// Sees the class names in a generic signature, or in Kotlin's table of strings.
typedef struct {
    dex_use use;
    buffer text;
} text_collector;

static uint32_t collect_text(void *context, dex_id_kind kind, uint32_t index) {
    text_collector *collector = context;
    if (kind == DEX_STRING_ID)
        buffer_text(&collector->text, dex_string(collector->use.file, index));
    return index;
}

// A name starts with L and ends at ';' or '<'. Trying each L also meets some that start nothing,
// which name no class. "Outer<T>.Inner" means Outer$Inner.
static void trace_names_in(const dex_use *use, const char *text) {
    shake_graph *g = &use->tracer->graph;
    enum { DEEPEST = 16 };
    bytes outer[DEEPEST] = {{NULL, 0}};
    uint32_t depth = 0;
    for (const char *at = text; *at; at++) {
        depth = depth + (*at == '<') - (*at == '>' && depth);
        bool is_inner = *at == '.' && outer[depth % DEEPEST].size;
        if (*at != 'L' && !is_inner)
            continue;
        bytes name = {(const uint8_t *)at + 1, strcspn(at + 1, ";<.:")};
        bool ends_name = name.data[name.size] != ':';
        at += name.size;
        if (is_inner) {
            bytes enclosing = outer[depth % DEEPEST];
            name = bytes_of_text(arena_format(&g->task->scratch, "%.*s$%.*s", (int)enclosing.size,
                                              (const char *)enclosing.data, (int)name.size,
                                              (const char *)name.data));
        }
        outer[depth % DEEPEST] = name;
        if (ends_name)
            shake_mark_class(g, table_find(&g->model->class_numbers, name), SHAKE_PRESENT,
                             use->cause);
    }
}

static uint32_t trace_kotlin_string(void *context, dex_id_kind kind, uint32_t index) {
    const dex_use *use = context;
    if (kind != DEX_STRING_ID || !text_ends_with(dex_string(use->file, index), ";"))
        return index;
    shake_graph *g = &use->tracer->graph;
    const char *text = dex_string(use->file, index);
    trace_names_in(use, text);
    // A sealed class lists its subclasses.
    uint32_t named = table_find(&g->model->class_numbers, dex_class_name_in(text));
    const shake_class *class = named == NO_INDEX ? NULL : &g->model->classes.items[named];
    for (uint32_t i = 0; class && i < shake_supertype_count(class); i++)
        if (shake_supertype(g->model, class, i) == use->cause / SHAKE_STATES)
            shake_mark_class(g, named, SHAKE_EXAMINED, use->cause);
    return index;
}

static uint32_t examine_type(void *context, dex_id_kind kind, uint32_t index) {
    const dex_use *use = context;
    if (kind == DEX_TYPE_ID)
        shake_mark_class(&use->tracer->graph, dex_type_class(use->tracer->model, use->file, index),
                         SHAKE_EXAMINED, use->cause);
    return dex_trace_id(context, kind, index);
}

// Only a Class object shows the outer class, and code gets one from an object or by name.
static uint32_t trace_outer_class(void *context, dex_id_kind kind, uint32_t index) {
    const dex_use *use = context;
    shake_graph *g = &use->tracer->graph;
    uint32_t nested = use->cause / SHAKE_STATES;
    uint32_t outer =
        kind == DEX_TYPE_ID ? dex_type_class(use->tracer->model, use->file, index) : NO_INDEX;
    if (!shake_is_program(g->model, outer) || use->tracer->outer_class[nested] != NO_INDEX ||
        g->model->classes.items[nested].traits & SHAKE_MATCHED)
        return dex_trace_id(context, kind, index);
    use->tracer->outer_class[nested] = outer;
    const shake_state showing[] = {SHAKE_INHABITED, SHAKE_REFLECTED};
    for (size_t i = 0; i < COUNT_OF(showing); i++)
        shake_when(g, (shake_cause){shake_class_node(nested, showing[i]), NO_INDEX},
                   shake_class_node(outer, SHAKE_PRESENT), false);
    return index;
}

static uint32_t trace_enclosing_method(void *context, dex_id_kind kind, uint32_t index) {
    const dex_use *use = context;
    shake_graph *g = &use->tracer->graph;
    if (kind != DEX_METHOD_ID)
        return index;
    uint32_t id = dex_member_number(use->tracer->model, use->file, kind, index);
    const shake_member *named = &g->model->members[id];
    uint32_t method = named->holder == NO_INDEX
                          ? NO_INDEX
                          : shake_member_of(g->model, named->holder, named->signature);
    dex_trace_signature(use->tracer, id, use->cause);
    // A method that is only declared gets a body that throws, which an initializer must not have.
    if (method != NO_INDEX)
        shake_mark_member(
            g, method,
            g->model->members[method].kind == SHAKE_CLASS_INITIALIZER ? SHAKE_LIVE : SHAKE_DECLARED,
            use->cause);
    return index;
}

static void visit_ids(const dex_use *use, dex_annotation annotation,
                      uint32_t (*visit)(void *, dex_id_kind, uint32_t), void *context) {
    task *t = use->tracer->graph.task;
    cursor in = dex_cursor(t, use->file, annotation.offset + 1, "an annotation");
    dex_copy_annotation(&in, &use->file->scope,
                        &(dex_transcoder){visit, context, &(buffer){&t->scratch, {0}}});
}

static void pin_members(dex_tracer *tracer, uint32_t class, bool only_fields, shake_node cause) {
    SHAKE_EACH_MEMBER(member, &tracer->model->base, class)
    if (!only_fields || shake_is_field(&tracer->model->base.members[member]))
        shake_mark_member(&tracer->graph, member, SHAKE_PINNED, cause);
}

static void queue_item(dex_tracer *tracer, uint32_t item) {
    VECTOR_PUSH(&tracer->graph.task->keep, tracer->annotated_items, item);
}

// Kotlin's metadata lists members by name, so it can stay only on a class that keeps them all.
// Reflection goes on from there to supertypes, sealed subclasses, and outer and nested classes.
static void keep_whole(dex_tracer *tracer, uint32_t number, shake_node cause) {
    const shake_model *model = &tracer->model->base;
    const shake_class *class = &model->classes.items[number];
    tracer->is_whole[number] = true;
    pin_members(tracer, number, false, cause);
    queue_item(tracer, number);
    SHAKE_EACH_MEMBER(member, model, number)
    if (model->members[member].traits & SHAKE_HAS_ANNOTATIONS && !tracer->graph.compatible)
        queue_item(tracer, shake_member_item(model, member));
    for (uint32_t i = 0; i < shake_supertype_count(class); i++)
        shake_mark_class(&tracer->graph, shake_supertype(model, class, i), SHAKE_EXAMINED, cause);
}

static void trace_annotation(dex_tracer *tracer, uint32_t item, const dex_file *file,
                             dex_annotation annotation) {
    shake_graph *g = &tracer->graph;
    dex_use use = {tracer, file, item * SHAKE_STATES};
    bool is_class = item < g->model->classes.count;
    text_collector collector = {use, {&g->task->scratch, {0}}};
    switch (tracer->annotation_kinds[dex_type_class(tracer->model, file, annotation.type)]) {
    case ANNOTATION_SIGNATURE:
        visit_ids(&use, annotation, collect_text, &collector);
        trace_names_in(&use, buffer_terminated(&collector.text));
        break;
    case ANNOTATION_KOTLIN_METADATA:
        if (!tracer->is_whole[item])
            keep_whole(tracer, item, use.cause);
        else
            visit_ids(&use, annotation, trace_kotlin_string, &use);
        break;
    case ANNOTATION_ENCLOSING_METHOD:
        visit_ids(&use, annotation, trace_enclosing_method, &use);
        break;
    case ANNOTATION_MEMBER_CLASSES:
        if (is_class && tracer->is_whole[item])
            visit_ids(&use, annotation, examine_type, &use);
        break;
    case ANNOTATION_ENCLOSING_CLASS:
        visit_ids(&use, annotation,
                  !is_class                ? dex_trace_id
                  : tracer->is_whole[item] ? examine_type
                                           : trace_outer_class,
                  &use);
        break;
    case ANNOTATION_CLASS_LIST:
        break;
    case ANNOTATION_RECORD:
        if (is_class)
            pin_members(tracer, item, true, use.cause);
        visit_ids(&use, annotation, dex_trace_id, &use);
        break;
    default:
        visit_ids(&use, annotation, dex_trace_id, &use);
        break;
    }
}

static void trace_set(dex_tracer *tracer, uint32_t item, const dex_file *file, uint32_t set,
                      bool on_parameter) {
    task *t = tracer->graph.task;
    for (uint32_t i = 0; set && i < load32(dex_at(file, set)); i++, t->work++) {
        dex_annotation annotation = dex_annotation_in(t, file, set, i);
        uint32_t class = dex_type_class(tracer->model, file, annotation.type);
        if (class == NO_INDEX ||
            !dex_annotation_may_stay(tracer, item, tracer->annotation_kinds[class], annotation,
                                     on_parameter))
            continue;
        if (dex_class_stays(tracer, class) ||
            tracer->annotation_kinds[class] == ANNOTATION_ALWAYS) {
            trace_annotation(tracer, item, file, annotation);
            continue;
        }
        dex_waiting_annotation waiting = {item, annotation, tracer->first_waiting[class]};
        tracer->first_waiting[class] = tracer->waiting.count;
        VECTOR_PUSH(&t->keep, tracer->waiting, waiting);
    }
}

void dex_annotations_reached(dex_tracer *tracer, uint32_t item, shake_state state) {
    const shake_model *model = &tracer->model->base;
    if (item >= model->classes.count) {
        if (state == SHAKE_DECLARED &&
            model->members[item - model->classes.count].traits & SHAKE_HAS_ANNOTATIONS)
            queue_item(tracer, item);
        return;
    }
    if (!shake_is_program(model, item))
        return;
    if (state == SHAKE_PRESENT || state == SHAKE_EXAMINED)
        queue_item(tracer, item);
    if (state == SHAKE_PRESENT && tracer->first_waiting[item] != NO_INDEX)
        VECTOR_PUSH(&tracer->graph.task->keep, tracer->woken_annotations,
                    tracer->first_waiting[item]);
}

// Looking up several items' sets at once lets their cache misses overlap.
static void fetch_sets(const dex_tracer *tracer, uint32_t first) {
    const index_vector *items = &tracer->annotated_items;
    const dex_file *file = NULL;
    for (uint32_t i = first; i < MINIMUM(first + SETS_PER_FETCH, items->count); i++) {
        uint32_t set = dex_annotations_of(tracer->model, items->items[i], &file);
        if (set)
            __builtin_prefetch(dex_at(file, set));
    }
}

void dex_trace_annotations(shake_graph *g) {
    dex_tracer *tracer = (dex_tracer *)g;
    task *t = g->task;
    arena_mark mark = arena_here(&t->scratch);
    const dex_file *file = NULL;
    while (tracer->woken_annotations.count) {
        for (uint32_t at = VECTOR_POP(tracer->woken_annotations); at != NO_INDEX;
             at = tracer->waiting.items[at].next) {
            dex_annotations_of(tracer->model, tracer->waiting.items[at].item, &file);
            trace_annotation(tracer, tracer->waiting.items[at].item, file,
                             tracer->waiting.items[at].annotation);
            arena_rewind(&t->scratch, mark);
        }
    }
    for (uint32_t i = 0; i < tracer->annotated_items.count; i++) {
        if (i % SETS_PER_FETCH == 0)
            fetch_sets(tracer, i);
        uint32_t item = tracer->annotated_items.items[i];
        uint32_t set = dex_annotations_of(tracer->model, item, &file);
        trace_set(tracer, item, file, set, false);
        uint32_t list = dex_parameter_annotations_of(tracer->model, item);
        for (uint32_t k = 1; list && k <= load32(dex_at(file, list)); k++)
            trace_set(tracer, item, file, load32(dex_at(file, list + 4 * k)), true);
        arena_rewind(&t->scratch, mark);
    }
    tracer->annotated_items.count = 0;
}
