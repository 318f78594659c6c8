// Finding the classes and members that a specification means.
//
// Candidates come from an index wherever the specification has an exact part: a name, a prefix, a
// supertype, an annotation, or a member's name or field type. Only one with none of those costs a
// pass over all classes.
#pragma once

#include "rules/rules.h"
#include "shake/model.h"

typedef enum { BY_ANNOTATION, BY_FIELD_TYPE, BY_MEMBER_NAME, ITEM_INDEXES } item_index_kind;

typedef struct {
    uint32_t key; // an annotation's class, or the hash of a name or type
    uint32_t item, next;
} index_entry;

// Items by key, in chains. Built when first needed. Texts with one hash only add to the candidates.
typedef struct {
    uint32_t *first, mask;
    VECTOR(index_entry) entries;
} item_index;

typedef struct {
    uint32_t query;    // that the rest belongs to
    uint32_t searched; // direct supertypes
    uint32_t found;
} supertype_answer;

typedef struct {
    task *task;
    const shake_model *model;
    bool trusts_library;
    captures taken;
    item_index indexes[ITEM_INDEXES];
    uint32_t *by_name; // classes, sorted; built once prefixes prove common
    uint32_t prefix_searches;
    uint32_t *seen, stamp; // by class
    supertype_answer *supertype_answers;
    uint32_t query_count;
} matcher;

matcher *matcher_create(task *t, const shake_model *model, bool trusts_library);

typedef enum {
    NEEDS_NO_MEMBER,
    NEEDS_ANY_MEMBER, // a class with no matching member is of no interest
    NEEDS_ALL_MEMBERS,
} member_need;

typedef struct {
    const class_spec *spec;
    uint32_t known_captures;
    member_need need;
    // For keeping, a class with a missing supertype may extend anything that is not in the program.
    bool is_cautious;
    bool includes_library;
    uint32_t number; // starts as 0
} class_query;

// A superset of the classes that match, without repeats, in scratch memory.
index_vector match_candidates(matcher *m, const class_query *query);

// All but the members. Sets the captures.
bool match_class(matcher *m, class_query *query, uint32_t class);

// How a member looks to rules.
typedef struct {
    uint32_t member;
    uint32_t access;
    bool access_is_known;
    bool is_moved; // to a companion class, which changed its name and perhaps its parameters
} member_view;

static inline member_view view_member(const shake_model *model, uint32_t member) {
    return (member_view){member, model->members[member].access, true, false};
}

bool match_member(matcher *m, const member_spec *spec, member_view view);
bool match_any_member(matcher *m, const class_spec *spec, member_view view);

// Whether every class matches, so that inherited members are met in their own class.
bool matches_every_class(const class_spec *spec);

// Starts a new set of classes; `matcher_visit` adds one and says whether it was new.
static inline void matcher_begin_visits(matcher *m) {
    m->stamp++;
}

static inline bool matcher_visit(matcher *m, uint32_t class) {
    bool is_new = m->seen[class] != m->stamp;
    m->seen[class] = m->stamp;
    m->task->work++;
    return is_new;
}

// Extends `classes`, all of which have been visited, with their subtypes.
void match_add_subtypes(matcher *m, index_vector *classes);
