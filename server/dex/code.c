#include "dex/code.h"

enum { CODES_PER_CLAIM = 128 };

// Appends one handler list, or only passes over it if `catches` is NULL.
static void read_handler_list(cursor *in, dex_catches *catches) {
    int64_t size = cursor_sleb(in);
    int64_t typed = size < 0 ? -size : size;
    for (int64_t i = 0; i < typed + (size <= 0); i++) {
        dex_handler handler = {NO_INDEX, 0};
        if (i < typed && (handler.type = cursor_uleb(in)) > UINT16_MAX)
            CURSOR_FAIL(in, "a handler catches type %u, which is out of range", handler.type);
        handler.target = cursor_uleb(in);
        if (catches)
            VECTOR_PUSH(&in->task->scratch, catches->handlers, handler);
    }
}

void dex_skip_code(cursor *in) {
    const uint8_t *header = cursor_take(in, DEX_CODE_HEADER_SIZE);
    uint64_t units = load32(header + DEX_CODE_UNITS_AT);
    uint64_t try_count = load16(header + DEX_CODE_TRIES_AT);
    cursor_take(in, 2 * units);
    if (!try_count)
        return;
    cursor_take(in, 2 * (units & 1) + try_count * DEX_TRY_SIZE);
    for (uint32_t lists = cursor_uleb(in); lists; lists--)
        read_handler_list(in, NULL);
}

dex_catches dex_read_catches(task *t, const dex_code *code) {
    dex_catches catches = {0};
    dex_code_view view = dex_view_code(code);
    if (!view.try_count)
        return catches;
    const dex_scope *scope = code->scope;
    size_t handlers_at = (size_t)(view.handlers - scope->data.data);
    size_t handlers_size = code->offset + code->size - handlers_at;
    uint32_t *list_at = arena_no_indices(&t->scratch, handlers_size);
    cursor in = cursor_open(t, scope->name, scope->data, handlers_at, "a handler list");
    for (uint32_t lists = cursor_uleb(&in); lists; lists--) {
        list_at[in.at - view.handlers] = catches.first_handler.count;
        VECTOR_PUSH(&t->scratch, catches.first_handler, catches.handlers.count);
        read_handler_list(&in, &catches);
    }
    VECTOR_PUSH(&t->scratch, catches.first_handler, catches.handlers.count);

    uint32_t covered = 0;
    for (in.at = view.tries; in.at < view.handlers; in.at += DEX_TRY_SIZE) {
        uint32_t start = load32(in.at);
        uint64_t end = (uint64_t)start + load16(in.at + 4);
        uint16_t list_offset = load16(in.at + 6);
        if (start < covered || start >= view.units || end > view.units)
            CURSOR_FAIL(&in, "a try range is out of order or outside its method");
        if (list_offset >= handlers_size || list_at[list_offset] == NO_INDEX)
            CURSOR_FAIL(&in, "a try range does not point at a handler list");
        covered = (uint32_t)end;
        VECTOR_PUSH(&t->scratch, catches.tries, (dex_try){start, covered, list_at[list_offset]});
    }
    t->work += catches.tries.count + catches.handlers.count;
    return catches;
}

static void put_handler_list(buffer *out, const dex_catches *catches, uint32_t list) {
    const uint32_t *first = &catches->first_handler.items[list];
    int32_t count = (int32_t)(first[1] - first[0]);
    buffer_sleb(out, catches->handlers.items[first[1] - 1].type == NO_INDEX ? 1 - count : count);
    for (uint32_t i = first[0]; i < first[1]; i++) {
        if (catches->handlers.items[i].type != NO_INDEX)
            buffer_uleb(out, catches->handlers.items[i].type);
        buffer_uleb(out, catches->handlers.items[i].target);
    }
}

bool dex_put_catches(task *t, buffer *item, const dex_catches *catches) {
    store16(item->content.items + DEX_CODE_TRIES_AT, (uint16_t)catches->tries.count);
    if (!catches->tries.count)
        return true;
    uint32_t *list_offset = arena_no_indices(&t->scratch, catches->first_handler.count);
    buffer lists = {&t->scratch, {0}};
    uint32_t list_count = 0;
    const dex_try *end = catches->tries.items + catches->tries.count;
    for (const dex_try *range = catches->tries.items; range < end; range++) {
        if (list_offset[range->list] != NO_INDEX)
            continue;
        list_offset[range->list] = lists.content.count;
        list_count++;
        put_handler_list(&lists, catches, range->list);
    }
    buffer_align(item, 4);
    for (const dex_try *range = catches->tries.items; range < end; range++) {
        uint32_t offset = uleb_size(list_count) + list_offset[range->list];
        if (range->end - range->start > UINT16_MAX || offset > UINT16_MAX)
            return false;
        buffer_u32(item, range->start);
        buffer_u16(item, range->end - range->start);
        buffer_u16(item, offset);
    }
    buffer_uleb(item, list_count);
    buffer_put(item, lists.content.items, lists.content.count);
    return true;
}

typedef struct {
    dex_code *codes;
    void (*step)(task *, dex_code *);
} code_step;

static void step_over_range(task *t, void *context, uint32_t begin, uint32_t end) {
    const code_step *run = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        run->step(t, &run->codes[i]);
        arena_rewind(&t->scratch, mark);
    }
    t->work += end - begin;
}

void dex_each_code_beside(task *t, leader_step own, dex_code *codes, uint32_t count,
                          void (*step)(task *, dex_code *)) {
    task_spread_beside(t, own, count, CODES_PER_CLAIM, step_over_range, &(code_step){codes, step});
}
