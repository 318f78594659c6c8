// Reachability as one worklist. A node is a fact about a class, a member or a gate; it becomes
// true at most once, and what follows from it is worked out then and never again.
#pragma once

#include "shake/model.h"

typedef enum {
    // Of a class.
    SHAKE_PRESENT,      // it stays in the output
    SHAKE_INITIALIZED,  // its initializer may run
    SHAKE_INSTANTIATED, // objects of exactly this class may exist
    SHAKE_INHABITED,    // objects of it or of a subtype may exist
    SHAKE_REFLECTED,    // code holds its Class object
    SHAKE_IMPLEMENTED,  // a kept type has this interface, which alone does not keep it
    SHAKE_EXAMINED,     // Kotlin's reflection may list its members
    SHAKE_STATES,
    // Of a member.
    SHAKE_DECLARED =
        0,          // it is needed for resolution; a method's body and a field's value may not be
    SHAKE_LIVE,     // the method may run, or the field's value matters
    SHAKE_ACCESSED, // used without dispatch, by this id
    SHAKE_CALLED,   // called with dispatch, by this id
    SHAKE_PINNED,   // used by something outside the program
} shake_state;

typedef uint32_t shake_node;

// Why a node is true: another node, a rule, or a rule whose condition is that node.
typedef struct {
    shake_node node; // or NO_INDEX
    uint32_t rule;   // or NO_INDEX
} shake_cause;

typedef struct {
    shake_node target;
    shake_cause cause;
} shake_edge;

typedef struct {
    shake_node target;
    uint32_t rule, next;
    uint8_t state;
    bool is_conditional; // belongs to an -if rule, and so waits for that stage of the round
} shake_waiter;

typedef struct shake_graph shake_graph;

// A step that runs once in each round, on what has been queued for it since the last.
typedef struct {
    const char *name;
    void (*run)(shake_graph *g);
} shake_stage;

typedef struct {
    // Called once for each node of a class or member, after the engine's own rules.
    void (*reached)(shake_graph *g, uint32_t item, shake_state state);
    // Drains the queue and traces the methods that become live, until neither is left.
    void (*trace_methods)(shake_graph *g);
    const shake_stage *stages;
    uint32_t stage_count;
} shake_front_end;

struct shake_graph {
    task *task;
    shake_model *model;
    const shake_front_end *front_end;
    bool compatible; // ProGuard's reading of the rules
    // By item: classes, then members, then gates.
    VECTOR(uint8_t) states; // one bit each
    index_vector first_waiter;
    index_vector gate_inputs_left;
    VECTOR(shake_waiter) waiters;
    index_vector queue;
    VECTOR(shake_edge) woken;
    bool records_edges;
    VECTOR(shake_edge) edges;
    struct shake_dispatch *dispatch;
    uint64_t items_added;
};

void shake_graph_create(task *t, shake_graph *g, shake_model *model,
                        const shake_front_end *front_end);

// A graph in the same state, which can go its own way.
shake_graph shake_graph_copy(const shake_graph *g);

static inline shake_node shake_class_node(uint32_t class, shake_state state) {
    return class * SHAKE_STATES + state;
}

static inline uint32_t shake_member_item(const shake_model *model, uint32_t member) {
    return model->classes.count + member;
}

static inline shake_node shake_member_node(const shake_graph *g, uint32_t member,
                                           shake_state state) {
    return shake_member_item(g->model, member) * SHAKE_STATES + state;
}

static inline bool shake_holds(const shake_graph *g, shake_node node) {
    return g->states.items[node / SHAKE_STATES] >> node % SHAKE_STATES & 1;
}

static inline bool shake_class_is(const shake_graph *g, uint32_t class, shake_state state) {
    return g->states.items[class] >> state & 1;
}

static inline bool shake_member_is(const shake_graph *g, uint32_t member, shake_state state) {
    return g->states.items[shake_member_item(g->model, member)] >> state & 1;
}

void shake_mark_for(shake_graph *g, shake_node node, shake_cause cause);

static inline void shake_mark(shake_graph *g, shake_node node, shake_node cause) {
    if (g->records_edges || !shake_holds(g, node))
        shake_mark_for(g, node, (shake_cause){cause, NO_INDEX});
}

// These two do nothing for NO_INDEX.
static inline void shake_mark_class(shake_graph *g, uint32_t class, shake_state state,
                                    shake_node cause) {
    if (class != NO_INDEX)
        shake_mark(g, shake_class_node(class, state), cause);
}

static inline void shake_mark_member(shake_graph *g, uint32_t member, shake_state state,
                                     shake_node cause) {
    if (member != NO_INDEX)
        shake_mark(g, shake_member_node(g, member, state), cause);
}

// Marks `target` when the cause's node holds, or at once if it has none.
void shake_when(shake_graph *g, shake_cause cause, shake_node target, bool is_conditional);

// A node that holds once it has been marked `inputs` times.
shake_node shake_gate(shake_graph *g, uint32_t inputs);

uint32_t shake_plain_constructor(const shake_model *model, uint32_t class);

// The class may be created by reflection: it is instantiated, through its plain constructor.
void shake_construct(shake_graph *g, uint32_t class, shake_node cause);

// invoke-super from code in `caller`.
void shake_call_super(shake_graph *g, uint32_t caller, uint32_t reference, shake_node cause);

// Works out what follows from the nodes that have been marked.
void shake_drain_queue(shake_graph *g);

// Runs rounds until nothing changes. Each is a phase, and so is each stage within it.
void shake_run_to_fixpoint(shake_graph *g);

// The engine's own rules, in classes.c and dispatch.c.
void shake_class_reached(shake_graph *g, uint32_t class, shake_state state);
void shake_member_reached(shake_graph *g, uint32_t member, shake_state state);
void shake_dispatch_create(shake_graph *g);
void shake_dispatch_detach(shake_graph *g);
void shake_dispatch_inhabited(shake_graph *g, uint32_t class);
void shake_dispatch_instantiated(shake_graph *g, uint32_t class);
void shake_dispatch_call(shake_graph *g, uint32_t class, shake_signature signature,
                         shake_node cause);

// Gives `state` to what a reference resolves to, in superclasses and in interfaces.
void shake_resolve(shake_graph *g, uint32_t class, const shake_member *wanted, shake_state state,
                   shake_node cause);
