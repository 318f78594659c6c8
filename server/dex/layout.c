// Removing instructions makes new neighbours, and some runtimes mishandle certain neighbours.
// Compilers keep those apart on purpose, so the layout does too.
#include "dex/layout.h"

enum {
    API_WITHOUT_DALVIK = 21,
    API_WITH_SAFE_HANDLERS = 23,
    // Sizing jumps until nothing changes could take a round per jump.
    MOST_SIZING_ROUNDS = 8,
};

typedef struct {
    task *task;
    const dex_body *body;
    uint32_t oldest_api;
    dex_layout *layout;
    uint32_t *landing; // by instruction: the first at or after it that takes up room
    bool *is_target;
    bool has_loop;
} planner;

static uint8_t goto_units(int64_t offset) {
    if (offset == (int8_t)offset)
        return 1;
    return offset == (int16_t)offset ? 2 : 3;
}

// Some Android 5 devices crash on a handler that starts right at the head of a loop, which
// removing its first instruction could bring about.
static void hold_handlers_in_place(planner *p) {
    const dex_catches *catches = &p->body->catches;
    for (uint32_t i = 0; i < catches->handlers.count; i++) {
        uint32_t target = catches->handlers.items[i].target;
        p->layout->slots[target].nop_first |= p->body->instructions[target].fate == DEX_SKIPPED;
    }
}

static uint8_t load_units(const dex_body *body, uint32_t i) {
    const dex_opcode *op = dex_opcode_at(body, i);
    int32_t value = (int32_t)body->instructions[i].target;
    return op->spans[0] == 1 && value >= -8 && value < 8 &&
                   dex_register(op, dex_word_of(body, i), 0) < 16
               ? 1
               : 3;
}

static void size_instructions(planner *p) {
    const dex_body *body = p->body;
    p->landing[body->count] = body->count;
    for (uint32_t i = body->count; i-- > 0;) {
        const dex_instruction *instruction = &body->instructions[i];
        dex_slot *slot = &p->layout->slots[i];
        if (dex_role_now(instruction) == DEX_GOTO)
            slot->units =
                goto_units((int64_t)body->instructions[instruction->target].pc - instruction->pc);
        else if (instruction->fate == DEX_KEPT)
            slot->units = dex_opcode_at(body, i)->units + instruction->is_jumbo;
        if (instruction->loads && !dex_is_removed(instruction))
            slot->load_units = load_units(body, i);
        p->landing[i] = slot->units || slot->load_units || slot->nop_first ? i : p->landing[i + 1];
    }
}

static bool find_targets(planner *p) {
    const dex_body *body = p->body;
    for (uint32_t i = 0; i < body->count; i++) {
        dex_targets targets = dex_targets_of(body, i);
        for (uint32_t k = 0; k < targets.count; k++) {
            uint32_t landing = p->landing[targets.items[k]];
            p->is_target[landing] = true;
            p->has_loop |= landing <= i;
            p->layout->slots[i].nop_first |= landing == i; // an offset of zero is not allowed
        }
    }
    return !p->is_target[body->count];
}

// ART's verifier reads "move-object; instance-of; if" as one idiom when nothing comes between and
// nothing jumps in, and gets it wrong in ways that compilers avoid.
static bool would_join_idiom(const planner *p, uint32_t before, uint32_t i) {
    const dex_instruction *instruction = &p->body->instructions[i];
    uint8_t earlier = p->body->instructions[before].opcode;
    if (instruction->fate != DEX_KEPT || p->is_target[i] ||
        (before + 1 == i && !instruction->was_target))
        return false;
    return dex_branches_on_type_test(p->body, before, i) ||
           (dex_role_now(instruction) == DEX_INSTANCE_OF && earlier >= DEX_OP_MOVE_OBJECT &&
            earlier <= DEX_OP_MOVE_OBJECT_16);
}

static void separate_neighbours(planner *p) {
    uint32_t last = p->landing[0];
    for (uint32_t i = p->landing[last + 1]; i < p->body->count; i = p->landing[i + 1]) {
        p->layout->slots[i].nop_first |= would_join_idiom(p, last, i);
        last = i;
    }
    // Dalvik's tracing compiler reads past a throw that ends a method with a loop.
    p->layout->slots[last].wrapped = p->oldest_api < API_WITHOUT_DALVIK && p->has_loop &&
                                     p->body->instructions[last].opcode == DEX_OP_THROW;
}

static void assign_offsets(planner *p) {
    dex_layout *layout = p->layout;
    layout->pc[0] = 0;
    for (uint32_t i = 0; i < p->body->count; i++) {
        dex_slot slot = layout->slots[i];
        layout->pc[i + 1] =
            layout->pc[i] + slot.units + slot.load_units + slot.nop_first + 2U * slot.wrapped;
    }
    p->task->work += p->body->count;
}

static bool size_jumps(planner *p) {
    const dex_body *body = p->body;
    for (int round = 1;; round++) {
        assign_offsets(p);
        bool fits = true;
        bool settled = true;
        for (uint32_t i = 0; i < body->count; i++) {
            dex_role role = dex_role_now(&body->instructions[i]);
            if (role != DEX_GOTO && role != DEX_IF)
                continue;
            uint8_t needed =
                goto_units(dex_jump_offset(p->layout, i, body->instructions[i].target));
            dex_slot *slot = &p->layout->slots[i];
            fits &= needed <= slot->units;
            if (role == DEX_GOTO && needed != slot->units && round < MOST_SIZING_ROUNDS) {
                slot->units = needed;
                settled = false;
            }
        }
        if (settled)
            return fits;
    }
}

bool dex_lay_out(task *t, const dex_code *code, dex_layout *layout) {
    size_t places = (size_t)code->body->count + 1;
    layout->slots = ARENA_ZEROS(&t->scratch, dex_slot, places);
    layout->pc = ARENA_ARRAY(&t->scratch, uint32_t, places);
    planner p = {t,
                 code->body,
                 code->scope->oldest_api,
                 layout,
                 ARENA_ARRAY(&t->scratch, uint32_t, places),
                 ARENA_ZEROS(&t->scratch, bool, places),
                 false};
    if (p.oldest_api < API_WITH_SAFE_HANDLERS)
        hold_handlers_in_place(&p);
    size_instructions(&p);
    if (p.landing[0] == p.body->count || !find_targets(&p))
        return false;
    separate_neighbours(&p);
    return size_jumps(&p);
}
