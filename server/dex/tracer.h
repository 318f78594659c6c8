// The dex front end of shaking: it tells the graph what live code and data refer to.
#pragma once

#include "dex/debug_info.h"
#include "dex/model.h"

// What -keepattributes keeps. Line numbers always stay: there is no mapping file to recover them
// from.
typedef struct {
    bool source_files, signatures, exceptions, inner_classes, method_parameters, source_debug;
    bool annotations[2][2]; // by whether on a parameter, and whether visible at run time
    dex_debug_detail debug_detail;
} dex_attributes;

typedef struct {
    uint32_t method; // that makes the call
    uint32_t callee;
} dex_reflective_call;

typedef struct {
    uint32_t method, field; // the field is the id that the instruction names
    bool is_static;
    uint32_t definition; // once it is parked
} dex_field_write;

typedef struct {
    uint32_t item;
    dex_annotation annotation;
    uint32_t next;
} dex_waiting_annotation;

typedef struct dex_finding dex_finding;

typedef struct {
    uint32_t method, finding_count;
    dex_code *code; // NULL if it has none, or had to wait and comes again later
    const dex_finding *findings;
} dex_traced_method;

typedef struct {
    shake_graph graph;
    dex_model *model;
    dex_attributes attributes;
    bool folds, removes_unreachable, removes_unread_fields, removes_padding;
    bool **proto_is_traced, **call_site_is_traced; // by file and id
    uint32_t reflection_followed;
    bool makes_proxies;

    // These outlast the first trace.
    bool *code_is_rewritten;
    uint32_t *traced_number; // by member, or NO_INDEX
    VECTOR(dex_traced_method) traced;

    // What each stage has yet to look at.
    index_vector new_methods, scanned_methods, reflective_methods, annotated_items;
    index_vector waiting_methods, awaited_results; // for folding, and the slots of what they use
    VECTOR(dex_field_write) new_writes;

    // By class.
    uint8_t *annotation_kinds;
    uint32_t *first_waiting; // annotations of this type, on items that are kept
    uint32_t *outer_class;   // if that may go; else NO_INDEX
    bool *is_whole;          // its Kotlin metadata stays, so all its members do
    VECTOR(dex_waiting_annotation) waiting;
    index_vector woken_annotations;

    VECTOR(dex_field_write) parked_writes;
    bool *is_unread; // by member: an id of a field that goes, and whose writes go with it
    VECTOR(dex_reflective_call) not_followed;
} dex_tracer;

// Roots are marked on its graph between these two.
dex_tracer *dex_tracer_create(task *t, dex_model *model, const rule_set *rules, bool full_mode);
void dex_trace(dex_tracer *tracer);

// Keeps, and pins, what another program refers to.
void dex_keep_used_by(dex_tracer *tracer, const dex_program *user, uint32_t rule_number);

static inline bool dex_class_stays(const dex_tracer *tracer, uint32_t class) {
    return !shake_is_program(&tracer->model->base, class) ||
           shake_class_is(&tracer->graph, class, SHAKE_PRESENT);
}

static inline bool dex_member_stays(const dex_tracer *tracer, uint32_t member) {
    const shake_member *m = &tracer->model->base.members[member];
    return shake_is_defined(m) &&
           shake_member_is(&tracer->graph, member, shake_is_field(m) ? SHAKE_LIVE : SHAKE_DECLARED);
}

// The rest is shared among the tracer's files.

typedef struct {
    dex_tracer *tracer;
    const dex_file *file;
    shake_node cause;
} dex_use;

// Marks what an id in a value stands for. It has the shape of a transcoder's `map`.
uint32_t dex_trace_id(void *use, dex_id_kind kind, uint32_t index);

// Marks the types in a field's type or a method's prototype.
void dex_trace_signature(dex_tracer *tracer, uint32_t member, shake_node cause);

static inline dex_traced_method *dex_traced(const dex_tracer *tracer, uint32_t method) {
    return &tracer->traced.items[tracer->traced_number[method]];
}

void dex_queue_method(dex_tracer *tracer, uint32_t method);
void dex_trace_methods(shake_graph *g);

// Returns whether any method changed.
bool dex_fold_absent_objects(dex_tracer *tracer);

void dex_find_idioms(task *t, dex_model *model);
void dex_follow_reflection(shake_graph *g);

void dex_settle_writes(shake_graph *g);
void dex_remove_unread_fields(dex_tracer *tracer);
