// What the Java platform does with a class or a member behind the program's back.
#include "shake/graph.h"

enum { MOST_HOISTED_INTERFACES = 16 };

// The members that serialization finds by name.
static const char *const SERIALIZATION_HOOKS[][2] = {
    {"serialVersionUID", "J"},
    {"serialPersistentFields", "[Ljava/io/ObjectStreamField;"},
    {"writeObject", "(Ljava/io/ObjectOutputStream;)V"},
    {"readObject", "(Ljava/io/ObjectInputStream;)V"},
    {"readObjectNoData", "()V"},
    {"writeReplace", "()Ljava/lang/Object;"},
    {"readResolve", "()Ljava/lang/Object;"},
};

uint32_t shake_plain_constructor(const shake_model *model, uint32_t class) {
    return shake_member_of(model, class, shake_sign_literal("<init>", "()V"));
}

void shake_construct(shake_graph *g, uint32_t class, shake_node cause) {
    if (!shake_is_program(g->model, class))
        return;
    shake_mark_class(g, class, SHAKE_INSTANTIATED, cause);
    shake_mark_member(g, shake_plain_constructor(g->model, class), SHAKE_LIVE, cause);
}

static bool may_be_serializable(const shake_class *class) {
    return class->traits & (SHAKE_SERIALIZABLE | SHAKE_MISSING_JAVA | SHAKE_MISSING_OTHER);
}

// Reading an object back runs the constructor of its first superclass that is not serializable.
static void keep_for_serialization(shake_graph *g, uint32_t number, shake_node cause) {
    const shake_class *class = &g->model->classes.items[number];
    for (size_t i = 0; i < COUNT_OF(SERIALIZATION_HOOKS); i++) {
        shake_signature hook =
            shake_sign_literal(SERIALIZATION_HOOKS[i][0], SERIALIZATION_HOOKS[i][1]);
        uint32_t found = shake_declaration_for(g->task, g->model, number, hook);
        if (found != NO_INDEX)
            shake_mark_member(g, g->model->declarations[found].member, SHAKE_LIVE, cause);
    }
    if (class->traits & SHAKE_EXTERNALIZABLE)
        shake_mark_member(g, shake_plain_constructor(g->model, number), SHAKE_LIVE, cause);
    if (class->super != NO_INDEX &&
        !(g->model->classes.items[class->super].traits & SHAKE_SERIALIZABLE))
        shake_mark_member(g, shake_plain_constructor(g->model, class->super), SHAKE_LIVE, cause);
}

static bool is_enum_values(shake_graph *g, uint32_t member) {
    arena_mark mark = arena_here(&g->task->scratch);
    shake_member_text text = g->model->member_text(g->task, g->model, member);
    arena_rewind(&g->task->scratch, mark);
    return !text.parameter_count && bytes_equal(text.name, bytes_of_text("values"));
}

static void keep_implied_members(shake_graph *g, uint32_t number, shake_node cause) {
    const shake_model *model = g->model;
    const shake_class *class = &model->classes.items[number];
    if (!(class->traits & SHAKE_HAS_NATIVES) && !(class->access & (SHAKE_ANNOTATION | SHAKE_ENUM)))
        return;
    for (uint32_t at = class->methods.begin; at < class->methods.end; at++) {
        const shake_member *method = &model->members[at];
        // Registering a native method that is gone fails; an annotation's elements are its methods.
        if (method->access & SHAKE_NATIVE ||
            (class->access & SHAKE_ANNOTATION && method->kind == SHAKE_VIRTUAL_METHOD))
            shake_mark_member(g, at, SHAKE_DECLARED, cause);
        if (class->access & SHAKE_ENUM && method->access & SHAKE_STATIC && is_enum_values(g, at))
            shake_mark_member(g, at, SHAKE_LIVE, cause);
    }
    g->task->work += class->methods.end - class->methods.begin;
}

// An interface is initialized with the classes that implement it only if it has a default method,
// so one of those has to stay.
static void initialize_with_implementers(shake_graph *g, uint32_t number, shake_node cause) {
    if (g->model->classes.items[number].initializer == NO_INDEX)
        return;
    SHAKE_EACH_MEMBER(at, g->model, number) {
        const shake_member *member = &g->model->members[at];
        if (member->kind == SHAKE_VIRTUAL_METHOD && !(member->access & SHAKE_ABSTRACT)) {
            shake_mark_member(g, at, SHAKE_DECLARED, cause);
            shake_mark_class(g, number, SHAKE_INITIALIZED, cause);
            return;
        }
    }
}

static void mark_interfaces(shake_graph *g, uint32_t number, shake_state state, shake_node cause) {
    shake_run run = g->model->classes.items[number].interfaces;
    for (uint32_t at = run.begin; at < run.end; at++)
        shake_mark_class(g, g->model->interfaces.items[at], state, cause);
}

// Whether all the interfaces above this one are public, and no more than `*room`.
static bool has_few_public_interfaces(const shake_model *model, uint32_t number, uint32_t *room) {
    shake_run run = model->classes.items[number].interfaces;
    for (uint32_t at = run.begin; at < run.end; at++) {
        uint32_t above = model->interfaces.items[at];
        if (!(*room)-- || !(model->classes.items[above].access & SHAKE_PUBLIC) ||
            !has_few_public_interfaces(model, above, room))
            return false;
    }
    return true;
}

// An interface that nothing else mentions goes, and the types that list it list its own instead.
static bool may_be_passed_over(const shake_model *model, uint32_t number) {
    const shake_class *class = &model->classes.items[number];
    return shake_is_program(model, number) && class->access & SHAKE_INTERFACE && !class->library &&
           !(class->traits & (SHAKE_MATCHED | SHAKE_PLATFORM_MAY_HAVE)) &&
           class->initializer == NO_INDEX &&
           has_few_public_interfaces(model, number, &(uint32_t){MOST_HOISTED_INTERFACES});
}

void shake_class_reached(shake_graph *g, uint32_t number, shake_state state) {
    const shake_class *class = &g->model->classes.items[number];
    shake_node cause = shake_class_node(number, state);
    bool is_program = shake_is_program(g->model, number);
    bool is_only_listed =
        state == SHAKE_IMPLEMENTED || (state == SHAKE_INHABITED && class->access & SHAKE_INTERFACE);
    if (state != SHAKE_PRESENT && !is_only_listed)
        shake_mark_class(g, number, SHAKE_PRESENT, cause);
    switch (state) {
    case SHAKE_PRESENT:
        shake_mark_class(g, class->super, SHAKE_PRESENT, cause);
        mark_interfaces(g, number,
                        class->traits & SHAKE_MATCHED ? SHAKE_PRESENT : SHAKE_IMPLEMENTED, cause);
        keep_implied_members(g, number, cause);
        if (is_program && class->access & SHAKE_INTERFACE)
            initialize_with_implementers(g, number, cause);
        if (is_program && class->access & SHAKE_ANNOTATION)
            shake_mark_class(g, number, SHAKE_INSTANTIATED, cause);
        break;
    case SHAKE_INITIALIZED:
        shake_mark_class(g, class->super, SHAKE_INITIALIZED, cause);
        shake_mark_member(g, class->initializer, SHAKE_LIVE, cause);
        break;
    case SHAKE_INSTANTIATED:
        if (!is_program)
            break;
        shake_mark_class(g, number, SHAKE_INITIALIZED, cause);
        shake_mark_class(g, number, SHAKE_INHABITED, cause);
        shake_dispatch_instantiated(g, number);
        break;
    case SHAKE_INHABITED:
        shake_dispatch_inhabited(g, number);
        if (is_program && may_be_serializable(class) &&
            !(class->access & (SHAKE_ENUM | SHAKE_INTERFACE)))
            keep_for_serialization(g, number, cause);
        break;
    case SHAKE_REFLECTED:
        mark_interfaces(g, number, SHAKE_PRESENT, cause);
        break;
    case SHAKE_IMPLEMENTED:
        if (may_be_passed_over(g->model, number))
            mark_interfaces(g, number, SHAKE_IMPLEMENTED, cause);
        else
            shake_mark_class(g, number, SHAKE_PRESENT, cause);
        break;
    default:
        break;
    }
}

static void pin(shake_graph *g, uint32_t number, shake_node cause) {
    const shake_member *member = &g->model->members[number];
    bool may_dispatch =
        member->kind == SHAKE_VIRTUAL_METHOD || member->kind == SHAKE_METHOD_REFERENCE;
    if (may_dispatch)
        shake_mark_member(g, number, SHAKE_CALLED, cause);
    // Even an override's base may be reached from outside, through invoke-super.
    shake_mark_member(g, number, SHAKE_ACCESSED, cause);
    if (member->kind == SHAKE_INSTANCE_INITIALIZER)
        shake_mark_class(g, member->holder, SHAKE_INSTANTIATED, cause);
}

void shake_member_reached(shake_graph *g, uint32_t number, shake_state state) {
    const shake_member *member = &g->model->members[number];
    shake_node cause = shake_member_node(g, number, state);
    if (member->holder == NO_INDEX)
        return;
    switch (state) {
    case SHAKE_DECLARED:
        shake_mark_class(g, member->holder, SHAKE_PRESENT, cause);
        break;
    case SHAKE_LIVE:
        shake_mark_member(g, number, SHAKE_DECLARED, cause);
        if (member->access & SHAKE_STATIC)
            shake_mark_class(g, member->holder, SHAKE_INITIALIZED, cause);
        break;
    case SHAKE_ACCESSED:
    case SHAKE_CALLED:
        if (shake_is_defined(member) &&
            (state == SHAKE_ACCESSED || member->kind != SHAKE_VIRTUAL_METHOD)) {
            shake_mark_member(g, number, SHAKE_LIVE, cause);
        } else if (shake_is_defined(member)) {
            shake_mark_member(g, number, SHAKE_DECLARED, cause);
        } else {
            shake_mark_class(g, member->holder, SHAKE_PRESENT, cause);
            shake_resolve(g, member->holder, member,
                          state == SHAKE_CALLED ? SHAKE_DECLARED : SHAKE_LIVE, cause);
        }
        if (state == SHAKE_CALLED)
            shake_dispatch_call(g, member->holder, member->signature, cause);
        break;
    default:
        pin(g, number, cause);
        break;
    }
}
