// Which method bodies a virtual call can reach, without ever pairing all calls with all classes.
//
// A call on a class offers the method that the class inherits, and each override below it; those
// are one run of the declaration index, and each is offered once. An offered body becomes live
// when some object would select it. A call on an interface is passed to each inhabited type that
// names the interface directly.
#include "shake/graph.h"

// Below this many classes without instances of their own, a body counts as selected.
enum { DEEPEST_OFFER = 4 };

// An entry in one of a class's lists.
typedef struct {
    uint32_t value; // a subtype, or an offered member
    uint32_t next;
    shake_node cause; // NO_INDEX for a call from the library
    uint32_t depth;
    shake_signature signature; // of a call
} list_entry;

typedef struct {
    uint32_t subtypes; // the inhabited direct ones
    uint32_t calls;    // on an interface
    uint32_t offers;   // bodies that an object of exactly this class would select
} class_lists;

typedef struct {
    shake_signature signature;
    uint32_t class;
    uint32_t purpose;
} visit_key;

enum { FOR_CALL = SHAKE_STATES };

typedef struct shake_dispatch {
    class_lists *lists;
    VECTOR(list_entry) entries;
    uint32_t *next_unoffered; // by declaration; a union-find that skips those already offered
    hash_table visited;
    bool *is_wide_open; // by class: any of its methods may be called from outside
    index_vector pending;
} dispatcher;

void shake_dispatch_create(shake_graph *g) {
    arena *memory = &g->task->keep;
    const shake_model *model = g->model;
    dispatcher *d = g->dispatch = ARENA_ZEROS(memory, dispatcher, 1);
    d->lists = arena_take_filled(memory, model->classes.count, sizeof(class_lists), 0xff);
    d->next_unoffered = ARENA_ZEROS(memory, uint32_t, (size_t)model->declaration_count + 1);
    d->visited = table_create(memory, model->classes.count / 2);
    d->is_wide_open = ARENA_ZEROS(memory, bool, model->classes.count);
}

void shake_dispatch_detach(shake_graph *g) {
    arena *memory = &g->task->keep;
    size_t classes = g->model->classes.count;
    dispatcher *d = g->dispatch = arena_copy(memory, g->dispatch, sizeof(dispatcher));
    d->lists = arena_copy(memory, d->lists, classes * sizeof(class_lists));
    d->next_unoffered = arena_copy(memory, d->next_unoffered,
                                   ((size_t)g->model->declaration_count + 1) * sizeof(uint32_t));
    d->visited = table_copy(&d->visited);
    d->is_wide_open = arena_copy(memory, d->is_wide_open, classes * sizeof(bool));
    VECTOR_DETACH(memory, d->entries);
    VECTOR_DETACH(memory, d->pending);
}

static void add_entry(shake_graph *g, uint32_t *list, list_entry entry) {
    entry.next = *list;
    *list = g->dispatch->entries.count;
    VECTOR_PUSH(&g->task->keep, g->dispatch->entries, entry);
}

static bool is_first_visit(shake_graph *g, uint32_t class, shake_signature signature,
                           uint32_t purpose) {
    hash_table *visited = &g->dispatch->visited;
    visit_key key = {signature, class, purpose};
    uint32_t before = visited->count;
    table_intern(visited, (bytes){arena_copy(&g->task->keep, &key, sizeof key), sizeof key}, 0);
    g->task->work++;
    return visited->count != before;
}

static bytes package_of(const shake_model *model, const shake_member *member) {
    bytes name = model->classes.items[member->holder].name;
    const uint8_t *slash = memrchr(name.data, '/', name.size);
    return (bytes){name.data, slash ? (size_t)(slash - name.data) : 0};
}

static bool is_overridden_in(const shake_model *model, const shake_member *method, uint32_t class) {
    uint32_t found = shake_member_of(model, class, method->signature);
    return found != NO_INDEX && model->members[found].kind == SHAKE_VIRTUAL_METHOD &&
           (method->access & SHAKE_VISIBILITY ||
            bytes_equal(package_of(model, method), package_of(model, &model->members[found])));
}

// The library calls a method because an object that has it exists; that is the better reason.
static void select_body(shake_graph *g, uint32_t class, list_entry offer) {
    shake_mark_member(g, offer.value, SHAKE_LIVE,
                      offer.cause != NO_INDEX ? offer.cause
                                              : shake_class_node(class, SHAKE_INHABITED));
}

static void offer_to(shake_graph *g, uint32_t class, list_entry offer);

static void offer_to_subclass(shake_graph *g, uint32_t subclass, list_entry offer) {
    offer.depth++;
    g->task->work++;
    if (!is_overridden_in(g->model, &g->model->members[offer.value], subclass))
        offer_to(g, subclass, offer);
}

static void offer_to(shake_graph *g, uint32_t class, list_entry offer) {
    dispatcher *d = g->dispatch;
    bool has_object =
        shake_class_is(g, class, SHAKE_INSTANTIATED) && shake_class_is(g, class, SHAKE_INHABITED);
    if (has_object || offer.depth == DEEPEST_OFFER) {
        select_body(g, class, offer);
        return;
    }
    if (shake_member_is(g, offer.value, SHAKE_LIVE))
        return;
    add_entry(g, &d->lists[class].offers, offer);
    for (uint32_t at = d->lists[class].subtypes;
         at != NO_INDEX && !shake_member_is(g, offer.value, SHAKE_LIVE);
         at = d->entries.items[at].next)
        offer_to_subclass(g, d->entries.items[at].value, offer);
}

static bool has_body(const shake_member *member) {
    return member->kind == SHAKE_VIRTUAL_METHOD && !(member->access & SHAKE_ABSTRACT);
}

// Entries hold the distance to the next declaration that has not been offered.
static uint32_t first_unoffered(dispatcher *d, uint32_t at) {
    uint32_t *skip = d->next_unoffered;
    for (; skip[at]; at += skip[at])
        skip[at] += skip[at + skip[at]];
    return at;
}

static void offer_declaration(shake_graph *g, uint32_t declaration, shake_node cause) {
    const shake_model *model = g->model;
    uint32_t number = model->declarations[declaration].member;
    const shake_member *method = &model->members[number];
    shake_node inhabited = shake_class_node(method->holder, SHAKE_INHABITED);
    uint32_t above = model->declared_above[declaration];
    // Classes in other packages override a package-private method only through one that widens it.
    if (above != NO_INDEX && method->kind == SHAKE_VIRTUAL_METHOD &&
        method->access & SHAKE_VISIBILITY &&
        !(model->members[model->declarations[above].member].access & SHAKE_VISIBILITY))
        shake_when(g, (shake_cause){inhabited, NO_INDEX},
                   shake_member_node(g, number, SHAKE_DECLARED), false);
    if (!has_body(method))
        return;
    if (model->classes.items[method->holder].access & SHAKE_INTERFACE)
        shake_when(g, (shake_cause){inhabited, NO_INDEX}, shake_member_node(g, number, SHAKE_LIVE),
                   false);
    else
        offer_to(g, method->holder, (list_entry){.value = number, .cause = cause});
}

static void offer_run(shake_graph *g, shake_signature signature, shake_run places,
                      shake_node cause) {
    uint32_t at = shake_first_declaration(g->model, signature, places.begin);
    for (; shake_declares(g->model, at = first_unoffered(g->dispatch, at), signature, places.end);
         g->task->work++) {
        g->dispatch->next_unoffered[at] = 1;
        offer_declaration(g, at, cause);
    }
}

// Which default method an object selects depends on all its interfaces. Taking every one of that
// signature, once its interface is inhabited, is nearly exact and costs nothing.
static void offer_defaults(shake_graph *g, shake_signature signature, shake_node cause) {
    offer_run(g, signature, (shake_run){g->model->first_interface_place, UINT32_MAX}, cause);
}

static void call_on_class(shake_graph *g, uint32_t class, shake_signature signature,
                          shake_node cause) {
    const shake_model *model = g->model;
    uint32_t found = shake_declaration_for(g->task, model, class, signature);
    // A method that is not public may be passed over for one further up, or for a default.
    for (int depth = 0; found != NO_INDEX && depth < DEEPEST_OFFER; depth++) {
        uint32_t number = model->declarations[found].member;
        const shake_member *method = &model->members[number];
        if (method->holder != class && has_body(method))
            offer_to(g, class, (list_entry){.value = number, .cause = cause});
        if (method->kind == SHAKE_VIRTUAL_METHOD && method->access & SHAKE_VISIBILITY)
            break;
        found = model->declared_above[found];
    }
    if (found == NO_INDEX)
        offer_defaults(g, signature, cause);
    offer_run(g, signature, model->classes.items[class].subtree, cause);
}

static bool is_declared_from(const shake_model *model, shake_signature signature, uint32_t place) {
    return shake_declares(model, shake_first_declaration(model, signature, place), signature,
                          UINT32_MAX);
}

void shake_dispatch_call(shake_graph *g, uint32_t class, shake_signature signature,
                         shake_node cause) {
    dispatcher *d = g->dispatch;
    const shake_model *model = g->model;
    if (!is_declared_from(model, signature, 0))
        return;
    VECTOR_PUSH(&g->task->keep, d->pending, class);
    for (; d->pending.count; g->task->work++) {
        uint32_t type = VECTOR_POP(d->pending);
        if (!(model->classes.items[type].access & SHAKE_INTERFACE)) {
            call_on_class(g, type, signature, cause);
        } else if (is_first_visit(g, type, signature, FOR_CALL)) {
            offer_defaults(g, signature, cause);
            add_entry(g, &d->lists[type].calls,
                      (list_entry){.cause = cause, .signature = signature});
            for (uint32_t at = d->lists[type].subtypes; at != NO_INDEX;
                 at = d->entries.items[at].next)
                VECTOR_PUSH(&g->task->keep, d->pending, d->entries.items[at].value);
        }
    }
}

// Unknown code may call any method that an object of the class has, wherever it is declared.
static void open_wide(shake_graph *g, uint32_t class) {
    const shake_model *model = g->model;
    dispatcher *d = g->dispatch;
    shake_node cause = shake_class_node(class, SHAKE_INHABITED);
    VECTOR_PUSH(&g->task->keep, d->pending, class);
    while (d->pending.count) {
        uint32_t type = VECTOR_POP(d->pending);
        if (d->is_wide_open[type])
            continue;
        d->is_wide_open[type] = true;
        const shake_class *opened = &model->classes.items[type];
        for (uint32_t at = opened->methods.begin; at < opened->methods.end; at++, g->task->work++)
            if (has_body(&model->members[at]) && model->members[at].access & SHAKE_VISIBILITY)
                shake_mark_member(g, at, SHAKE_LIVE, cause);
        for (uint32_t i = 0; i < shake_supertype_count(opened); i++)
            VECTOR_PUSH(&g->task->keep, d->pending, shake_supertype(model, opened, i));
    }
}

static void join_supertype(shake_graph *g, uint32_t class, uint32_t supertype) {
    dispatcher *d = g->dispatch;
    shake_mark_class(g, supertype, SHAKE_INHABITED, shake_class_node(class, SHAKE_INHABITED));
    bool is_superclass = g->model->classes.items[class].super == supertype;
    if (is_superclass && g->model->classes.items[class].access & SHAKE_INTERFACE)
        return;
    add_entry(g, &d->lists[supertype].subtypes, (list_entry){.value = class});
    for (uint32_t at = d->lists[supertype].calls; at != NO_INDEX; at = d->entries.items[at].next)
        shake_dispatch_call(g, class, d->entries.items[at].signature, d->entries.items[at].cause);
    // Offers that have been taken up are unlinked, so that the next subclass does not meet them.
    for (uint32_t at = d->lists[supertype].offers, previous = NO_INDEX; at != NO_INDEX;) {
        list_entry offer = d->entries.items[at];
        if (!shake_member_is(g, offer.value, SHAKE_LIVE)) {
            offer_to_subclass(g, class, offer);
            previous = at;
        } else {
            *(previous == NO_INDEX ? &d->lists[supertype].offers
                                   : &d->entries.items[previous].next) = offer.next;
        }
        at = offer.next;
    }
}

void shake_dispatch_inhabited(shake_graph *g, uint32_t number) {
    const shake_model *model = g->model;
    const shake_class *class = &model->classes.items[number];
    for (uint32_t i = 0; i < shake_supertype_count(class); i++)
        join_supertype(g, number, shake_supertype(model, class, i));
    for (uint32_t i = 0; class->library && i < class->library->member_count; i++, g->task->work++)
        if (class->library->members[i].is_virtual)
            shake_dispatch_call(g, number, class->library->members[i].signature, NO_INDEX);
    // The supertypes of a library's copy of a program class are beside the class tree, not in it.
    bool has_twin = shake_is_program(model, number) && class->library;
    if (shake_is_program(model, number) && (class->traits & SHAKE_UNEXPLAINED || has_twin))
        open_wide(g, number);
}

void shake_dispatch_instantiated(shake_graph *g, uint32_t class) {
    dispatcher *d = g->dispatch;
    for (uint32_t at = d->lists[class].offers; at != NO_INDEX; at = d->entries.items[at].next)
        select_body(g, class, d->entries.items[at]);
    d->lists[class].offers = NO_INDEX;
}

// Marks the nearest declarations among the interfaces of the class and of its superclasses, up to
// the class `limit`.
static void resolve_in_interfaces(shake_graph *g, uint32_t class, uint32_t limit,
                                  shake_signature signature, shake_state state, shake_node cause) {
    const shake_model *model = g->model;
    dispatcher *d = g->dispatch;
    if (is_declared_from(model, signature, model->first_interface_place))
        VECTOR_PUSH(&g->task->keep, d->pending, class);
    while (d->pending.count) {
        uint32_t type = VECTOR_POP(d->pending);
        const shake_class *at = &model->classes.items[type];
        if (type == limit || !shake_is_program(model, type) ||
            !is_first_visit(g, type, signature, state))
            continue;
        uint32_t found =
            at->access & SHAKE_INTERFACE ? shake_member_of(model, type, signature) : NO_INDEX;
        shake_mark_member(g, found, state, cause);
        const shake_member *member = found == NO_INDEX ? NULL : &model->members[found];
        if (member && (member->kind == SHAKE_VIRTUAL_METHOD || member->kind == SHAKE_FIELD))
            continue;
        for (uint32_t i = 0; i < shake_supertype_count(at); i++)
            VECTOR_PUSH(&g->task->keep, d->pending, shake_supertype(model, at, i));
    }
}

void shake_resolve(shake_graph *g, uint32_t class, const shake_member *wanted, shake_state state,
                   shake_node cause) {
    const shake_model *model = g->model;
    uint32_t found = shake_declaration_for(g->task, model, class, wanted->signature);
    uint32_t holder = NO_INDEX;
    // Runtimes differ on whether an inaccessible method ends the search, so both answers stay.
    for (int depth = 0; found != NO_INDEX && depth < DEEPEST_OFFER; depth++) {
        uint32_t number = model->declarations[found].member;
        const shake_member *member = &model->members[number];
        shake_mark_member(g, number, member->kind == SHAKE_VIRTUAL_METHOD ? state : SHAKE_LIVE,
                          cause);
        holder = member->holder;
        if (member->kind != SHAKE_DIRECT_METHOD || !(member->access & SHAKE_PRIVATE) ||
            holder == class)
            break;
        holder = NO_INDEX;
        found = model->declared_above[found];
    }
    if (holder == NO_INDEX || shake_is_field(wanted))
        resolve_in_interfaces(g, class, holder, wanted->signature, state, cause);
}

// The runtime starts from the caller's own superclass, whichever class the reference names.
void shake_call_super(shake_graph *g, uint32_t caller, uint32_t reference, shake_node cause) {
    const shake_member *wanted = &g->model->members[reference];
    uint32_t super = g->model->classes.items[caller].super;
    shake_mark_member(g, reference, SHAKE_ACCESSED, cause);
    if (super != NO_INDEX && super != wanted->holder && wanted->holder != NO_INDEX &&
        !(g->model->classes.items[wanted->holder].access & SHAKE_INTERFACE))
        shake_resolve(g, super, wanted, SHAKE_LIVE, cause);
}
