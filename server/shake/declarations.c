// Every member definition, sorted by signature and then by its holder's place in the class tree.
// The overrides of a method below any class are then one run, found by halving, however deep the
// hierarchy is.
#include "shake/model.h"

#include "base/spread.h"

#include <stdlib.h>

enum { BUCKETS_PER_CLAIM = 4096, SHORT_BUCKET = 8 };

static bool comes_before(const shake_declaration *a, shake_signature signature, uint32_t place) {
    return (a->signature < signature) | ((a->signature == signature) & (a->place < place));
}

static int compare_declarations(const void *left, const void *right) {
    const shake_declaration *a = left;
    const shake_declaration *b = right;
    return comes_before(b, a->signature, a->place) - comes_before(a, b->signature, b->place);
}

static bool is_above(const shake_model *model, uint32_t declaration, uint32_t place) {
    uint32_t holder = model->members[model->declarations[declaration].member].holder;
    return place < model->classes.items[holder].subtree.end;
}

// A bucket arrives in class order, and most hold one signature, so most need no sorting.
static void sort_bucket(shake_declaration *items, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        if (items[i - 1].signature <= items[i].signature)
            continue;
        if (count > SHORT_BUCKET) {
            qsort(items, count, sizeof *items, compare_declarations);
            return;
        }
        shake_declaration moved = items[i];
        uint32_t at = i;
        for (; at && items[at - 1].signature > moved.signature; at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

static void finish_buckets(task *t, void *context, uint32_t begin, uint32_t end) {
    shake_model *model = context;
    const uint32_t *first = model->first_in_bucket;
    shake_declaration *all = model->declarations;
    for (uint32_t bucket = begin; bucket < end; bucket++)
        sort_bucket(all + first[bucket], first[bucket + 1] - first[bucket]);
    for (uint32_t at = first[begin]; at < first[end]; at++) {
        uint32_t above =
            at > first[begin] && all[at - 1].signature == all[at].signature ? at - 1 : NO_INDEX;
        while (above != NO_INDEX && !is_above(model, above, all[at].place))
            above = model->declared_above[above];
        model->declared_above[at] = above;
    }
    t->work += first[end] - first[begin];
}

void shake_index_declarations(task *t, shake_model *model) {
    uint32_t bits = 32 - (uint32_t)__builtin_clz(model->member_count / 8 + 1);
    uint32_t buckets = 1U << bits;
    uint32_t shift = model->bucket_shift = 64 - bits;
    uint32_t *first = model->first_in_bucket = ARENA_ZEROS(&t->keep, uint32_t, (size_t)buckets + 2);
    for (const shake_member *m = model->members; m < model->members + model->member_count; m++)
        first[(m->signature >> shift) + 2] += shake_is_defined(m);
    for (uint32_t bucket = 0; bucket < buckets; bucket++)
        first[bucket + 2] += first[bucket + 1];
    model->declaration_count = first[buckets + 1];
    model->declarations = ARENA_ARRAY(&t->keep, shake_declaration, model->declaration_count);
    model->declared_above = ARENA_ARRAY(&t->keep, uint32_t, model->declaration_count);

    shake_signature initializer = shake_sign_literal("<clinit>", "()V");
    uint32_t *class_at = ARENA_ARRAY(&t->scratch, uint32_t, model->classes.count);
    for (uint32_t class = 0; class < model->classes.count; class ++)
        class_at[model->classes.items[class].subtree.begin] = class;
    for (uint32_t place = 0; place < model->classes.count; place++) {
        shake_class *class = &model->classes.items[class_at[place]];
        class->initializer = NO_INDEX;
        SHAKE_EACH_MEMBER(member, model, class_at[place]) {
            shake_signature signature = model->members[member].signature;
            class->initializer = signature == initializer ? member : class->initializer;
            model->declarations[first[(signature >> shift) + 1]++] =
                (shake_declaration){signature, place, member};
        }
    }
    t->work += model->member_count;
    task_spread_ranges(t, buckets, BUCKETS_PER_CLAIM, finish_buckets, model);
}

// Halves without branching: which half it takes cannot be predicted.
uint32_t shake_first_declaration(const shake_model *model, shake_signature signature,
                                 uint32_t place) {
    const uint32_t *bucket = shake_bucket_of(model, signature);
    uint32_t low = bucket[0];
    for (uint32_t count = bucket[1] - low; count;) {
        uint32_t half = count / 2;
        uint32_t is_before = comes_before(&model->declarations[low + half], signature, place);
        low += (count - half) & -is_before;
        count = half;
    }
    return low;
}

shake_run shake_declarations_in(const shake_model *model, shake_signature signature,
                                shake_run places) {
    return (shake_run){shake_first_declaration(model, signature, places.begin),
                       shake_first_declaration(model, signature, places.end)};
}

uint32_t shake_declaration_for(task *t, const shake_model *model, uint32_t class,
                               shake_signature signature) {
    uint32_t place = model->classes.items[class].subtree.begin;
    uint32_t at = shake_first_declaration(model, signature, place + 1) - 1;
    if (at == NO_INDEX || model->declarations[at].signature != signature)
        return NO_INDEX;
    for (; at != NO_INDEX && !is_above(model, at, place); t->work++)
        at = model->declared_above[at];
    return at;
}

uint32_t shake_member_of(const shake_model *model, uint32_t class, shake_signature signature) {
    uint32_t place = model->classes.items[class].subtree.begin;
    uint32_t at = shake_first_declaration(model, signature, place);
    return shake_declares(model, at, signature, place + 1) ? model->declarations[at].member
                                                           : NO_INDEX;
}
