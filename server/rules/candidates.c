#include "rules/match.h"

#include "base/spread.h"

#include <stdlib.h>

// A pass over all names is quicker than sorting them, this many times.
enum { PREFIX_SEARCHES_BEFORE_SORTING = 24 };

enum { MEMBERS_PER_CLAIM = 4096 };

matcher *matcher_create(task *t, const shake_model *model, bool trusts_library) {
    matcher *m = ARENA_ZEROS(&t->keep, matcher, 1);
    m->task = t;
    m->model = model;
    m->trusts_library = trusts_library;
    m->seen = ARENA_ZEROS(&t->keep, uint32_t, model->classes.count);
    m->supertype_answers = ARENA_ZEROS(&t->keep, supertype_answer, model->classes.count);
    return m;
}

static void add_to_index(task *t, item_index *index, uint32_t key, uint32_t item) {
    uint32_t *first = &index->first[key & index->mask];
    VECTOR_PUSH(&t->keep, index->entries, (index_entry){key, item, *first});
    *first = index->entries.count - 1;
}

static void index_annotations(task *t, const shake_model *model, item_index *index) {
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t item = 0; item < model->classes.count + model->member_count; item++) {
        bool may_have_any =
            item < model->classes.count
                ? shake_is_program(model, item)
                : model->members[item - model->classes.count].traits & SHAKE_HAS_ANNOTATIONS;
        index_vector types = may_have_any ? model->annotations(t, model, item) : (index_vector){0};
        for (uint32_t i = 0; i < types.count; i++)
            add_to_index(t, index, types.items[i], item);
        arena_rewind(&t->scratch, mark);
    }
}

static bool has_key(const shake_member *member, item_index_kind kind) {
    return kind == BY_FIELD_TYPE ? member->kind == SHAKE_FIELD : shake_is_defined(member);
}

typedef struct {
    const shake_model *model;
    item_index_kind kind;
    uint32_t *keys; // by member
} keying;

static void hash_members(task *t, void *context, uint32_t begin, uint32_t end) {
    const keying *k = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t member = begin; member < end; member++) {
        if (!has_key(&k->model->members[member], k->kind))
            continue;
        shake_member_text text = k->model->member_text(t, k->model, member);
        k->keys[member] = (uint32_t)hash_bytes(
            k->kind == BY_MEMBER_NAME ? text.name : shake_type_text(t, text.type));
        arena_rewind(&t->scratch, mark);
    }
}

static void index_members(task *t, const shake_model *model, item_index_kind kind,
                          item_index *index) {
    keying k = {model, kind, ARENA_ARRAY(&t->scratch, uint32_t, model->member_count)};
    task_spread_ranges(t, model->member_count, MEMBERS_PER_CLAIM, hash_members, &k);
    VECTOR_RESERVE(&t->keep, index->entries, model->declaration_count);
    for (uint32_t member = 0; member < model->member_count; member++)
        if (has_key(&model->members[member], kind))
            add_to_index(t, index, k.keys[member], model->classes.count + member);
}

static const item_index *index_for(matcher *m, item_index_kind kind) {
    task *t = m->task;
    const shake_model *model = m->model;
    item_index *index = &m->indexes[kind];
    if (index->first)
        return index;
    index->mask = UINT32_MAX >> __builtin_clz(model->classes.count | model->member_count / 4 | 1);
    index->first = arena_no_indices(&t->keep, (size_t)index->mask + 1);
    if (kind == BY_ANNOTATION)
        index_annotations(t, model, index);
    else
        index_members(t, model, kind, index);
    t->work += model->member_count;
    return index;
}

static void add_class(matcher *m, index_vector *classes, uint32_t class) {
    if (class != NO_INDEX && matcher_visit(m, class))
        VECTOR_PUSH(&m->task->scratch, *classes, class);
}

static void add_indexed(matcher *m, index_vector *classes, item_index_kind kind, bytes text,
                        bool of_members) {
    const shake_model *model = m->model;
    uint32_t key =
        kind == BY_ANNOTATION ? shake_class_named(model, text) : (uint32_t)hash_bytes(text);
    // An annotation that nothing mentions is the usual case, and needs no index.
    if (kind == BY_ANNOTATION && key == NO_INDEX)
        return;
    const item_index *index = index_for(m, kind);
    for (uint32_t at = index->first[key & index->mask]; at != NO_INDEX; m->task->work++) {
        index_entry entry = index->entries.items[at];
        if (entry.key == key && of_members == (entry.item >= model->classes.count))
            add_class(m, classes,
                      of_members ? model->members[entry.item - model->classes.count].holder
                                 : entry.item);
        at = entry.next;
    }
}

void match_add_subtypes(matcher *m, index_vector *classes) {
    index_groups subtypes = m->model->subtypes;
    for (uint32_t done = 0; done < classes->count; done++)
        for (uint32_t i = subtypes.first[classes->items[done]];
             i < subtypes.first[classes->items[done] + 1]; i++)
            add_class(m, classes, subtypes.items[i]);
}

static bool exact_text(matcher *m, const class_query *query, const pattern *p, bytes *text) {
    return pattern_prefix(m->task, p, &m->taken, query->known_captures, text);
}

// Whether every name that can match has some literal start, or with `exact` is all literal.
static bool names_are_literal(matcher *m, const class_query *query, bool exact) {
    const pattern_list *names = &query->spec->names;
    for (const pattern *p = names->items; p < names->items + names->count; p++) {
        bytes prefix;
        bool is_exact = exact_text(m, query, p, &prefix);
        if (p->negated ? p + 1 == names->items + names->count : exact ? !is_exact : !prefix.size)
            return false;
    }
    return names->count > 0;
}

static int compare_text(bytes a, bytes b) {
    int order = memcmp(a.data, b.data, MINIMUM(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_names(const void *left, const void *right, void *context) {
    const shake_class *classes = context;
    return compare_text(classes[*(const uint32_t *)left].source_name,
                        classes[*(const uint32_t *)right].source_name);
}

static void add_with_prefix(matcher *m, index_vector *classes, bytes prefix) {
    const shake_class *all = m->model->classes.items;
    uint32_t count = m->model->classes.count;
    if (++m->prefix_searches == PREFIX_SEARCHES_BEFORE_SORTING) {
        m->by_name = ARENA_ARRAY(&m->task->keep, uint32_t, count);
        for (uint32_t i = 0; i < count; i++)
            m->by_name[i] = i;
        qsort_r(m->by_name, count, sizeof(uint32_t), compare_names, m->model->classes.items);
    }
    uint32_t low = 0;
    for (uint32_t high = m->by_name ? count : 0; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_text(all[m->by_name[middle]].source_name, prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count; low++, m->task->work++) {
        uint32_t class = m->by_name ? m->by_name[low] : low;
        bytes name = all[class].source_name;
        if (name.size >= prefix.size && memcmp(name.data, prefix.data, prefix.size) == 0)
            add_class(m, classes, class);
        else if (m->by_name)
            break;
    }
}

static void add_by_names(matcher *m, const class_query *query, index_vector *classes) {
    const pattern_list *names = &query->spec->names;
    for (const pattern *p = names->items; p < names->items + names->count; p++) {
        bytes prefix;
        if (p->negated)
            continue;
        if (exact_text(m, query, p, &prefix))
            add_class(m, classes, shake_class_named(m->model, prefix));
        else
            add_with_prefix(m, classes, prefix);
    }
}

static bool add_by_supertype(matcher *m, const class_query *query, index_vector *classes) {
    const shake_model *model = m->model;
    bytes name;
    if (!query->spec->has_supertype || !exact_text(m, query, &query->spec->supertype, &name))
        return false;
    uint32_t supertype = shake_class_named(model, name);
    add_class(m, classes, supertype);
    if (query->is_cautious && !m->trusts_library && !shake_is_program(model, supertype))
        for (uint32_t class = model->program_class_count; class < model->classes.count; class ++)
            if (shake_is_missing(model, class))
                add_class(m, classes, class);
    match_add_subtypes(m, classes);
    return true;
}

// ITEM_INDEXES if no index helps. Names are left for when nothing else does: theirs is the largest.
static item_index_kind key_of_member(matcher *m, const class_query *query, const member_spec *spec,
                                     bool by_name, bytes *key) {
    if (spec->annotations.count && exact_text(m, query, &spec->annotations.items[0], key))
        return BY_ANNOTATION;
    if (!spec->methods && exact_text(m, query, &spec->type, key))
        return BY_FIELD_TYPE;
    return by_name && exact_text(m, query, &spec->name, key) ? BY_MEMBER_NAME : ITEM_INDEXES;
}

static bool add_by_members(matcher *m, const class_query *query, bool by_name,
                           index_vector *classes) {
    const class_spec *spec = query->spec;
    bytes key;
    uint32_t keyed = 0;
    for (uint32_t i = 0; i < spec->members.count; i++)
        keyed += key_of_member(m, query, &spec->members.items[i], by_name, &key) != ITEM_INDEXES;
    if (!keyed || query->need == NEEDS_NO_MEMBER ||
        (query->need == NEEDS_ANY_MEMBER && keyed < spec->members.count))
        return false;
    for (uint32_t i = 0; i < spec->members.count; i++) {
        item_index_kind kind = key_of_member(m, query, &spec->members.items[i], by_name, &key);
        if (kind != ITEM_INDEXES)
            add_indexed(m, classes, kind, key, true);
    }
    if (!matches_every_class(spec))
        match_add_subtypes(m, classes);
    return true;
}

static bool add_by_annotation(matcher *m, const class_query *query, index_vector *classes) {
    bytes name;
    if (!query->spec->annotations.count ||
        !exact_text(m, query, query->spec->annotations.items, &name))
        return false;
    add_indexed(m, classes, BY_ANNOTATION, name, false);
    return true;
}

index_vector match_candidates(matcher *m, const class_query *query) {
    index_vector classes = {0};
    matcher_begin_visits(m);
    if (!names_are_literal(m, query, true) &&
        (add_by_annotation(m, query, &classes) || add_by_supertype(m, query, &classes)))
        return classes;
    if (names_are_literal(m, query, false))
        add_by_names(m, query, &classes);
    else if (!add_by_members(m, query, !query->spec->flags.required, &classes))
        for (uint32_t class = 0; class < m->model->classes.count; class ++)
            add_class(m, &classes, class);
    return classes;
}
