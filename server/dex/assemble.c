// Encodes an edited body: the header, the instructions in their old order, the payloads that are
// still used, then the tries and handlers that still cover something that can throw.
#include "dex/layout.h"
#include "dex/passes.h"

typedef struct {
    task *task;
    dex_body *body;
    dex_layout layout;
    buffer out;
} assembler;

static uint8_t *output_unit(const assembler *a, uint32_t pc) {
    return a->out.content.items + DEX_CODE_HEADER_SIZE + 2 * (size_t)pc;
}

static uint32_t output_pc(const assembler *a) {
    return (a->out.content.count - DEX_CODE_HEADER_SIZE) / 2;
}

static void put_goto(buffer *out, uint32_t units, int32_t offset) {
    buffer_u16(out, units == 1 ? DEX_OP_GOTO | (uint32_t)offset << 8 : DEX_OP_GOTO + units - 1);
    if (units == 2)
        buffer_u16(out, (uint32_t)offset);
    if (units == 3)
        buffer_u32(out, (uint32_t)offset);
}

static void put_load(assembler *a, uint32_t i) {
    const dex_opcode *op = dex_opcode_at(a->body, i);
    uint32_t destination = dex_register(op, dex_word_of(a->body, i), 0) << 8;
    uint32_t value = a->body->instructions[i].target;
    if (a->layout.slots[i].load_units == 1) {
        buffer_u16(&a->out, DEX_OP_CONST_4 | destination | value << 12);
        return;
    }
    buffer_u16(&a->out, (op->spans[0] == 2 ? DEX_OP_CONST_WIDE_32 : DEX_OP_CONST) | destination);
    buffer_u32(&a->out, value);
}

static void put_instruction(assembler *a, uint32_t i) {
    const dex_instruction *instruction = &a->body->instructions[i];
    dex_slot slot = a->layout.slots[i];
    dex_role role = dex_role_now(instruction);
    if (slot.nop_first)
        buffer_u16(&a->out, DEX_OP_NOP);
    if (slot.wrapped)
        put_goto(&a->out, 1, 2);
    if (role == DEX_GOTO)
        put_goto(&a->out, slot.units, dex_jump_offset(&a->layout, i, instruction->target));
    else if (slot.units)
        buffer_put(&a->out, dex_unit_at(&a->body->view, instruction->pc),
                   2 * (size_t)(slot.units - instruction->is_jumbo));
    if (slot.units && instruction->is_jumbo) {
        *output_unit(a, output_pc(a) - 2) = DEX_OP_CONST_STRING_JUMBO;
        buffer_u16(&a->out, 0);
    }
    if (slot.load_units)
        put_load(a, i);
    if (role == DEX_IF)
        store16(output_unit(a, output_pc(a) - 1),
                (uint16_t)dex_jump_offset(&a->layout, i, instruction->target));
    if (slot.wrapped)
        put_goto(&a->out, 1, -1);
}

// Appends a copy of the payload that instruction `i` uses, and returns where it went.
static uint32_t put_payload(assembler *a, uint32_t i) {
    const dex_body *body = a->body;
    uint32_t from = body->instructions[i].pc +
                    (uint32_t)dex_literal(dex_opcode_at(body, i), dex_word_of(body, i));
    buffer_align(&a->out, 4);
    uint32_t pc = output_pc(a);
    buffer_put(&a->out, dex_unit_at(&body->view, from),
               2 * (size_t)dex_units(dex_word_at(&body->view, from)));
    // The offsets are the last thing in either kind of switch table.
    dex_targets targets = dex_targets_of(body, i);
    for (uint32_t k = 0; k < targets.count; k++)
        store32(output_unit(a, output_pc(a) - 2 * (targets.count - k)),
                (uint32_t)dex_jump_offset(&a->layout, i, targets.items[k]));
    return pc;
}

static void put_payloads(assembler *a) {
    const dex_body *body = a->body;
    uint32_t *array_data_at = arena_no_indices(&a->task->scratch, body->count);
    for (uint32_t i = 0; i < body->count; i++) {
        dex_role role = dex_role_now(&body->instructions[i]);
        uint32_t payload = NO_INDEX;
        if (role == DEX_SWITCH) {
            payload = put_payload(a, i);
        } else if (role == DEX_FILL_ARRAY) {
            uint32_t *shared = &array_data_at[body->instructions[i].target];
            payload = *shared = *shared == NO_INDEX ? put_payload(a, i) : *shared;
        } else {
            continue;
        }
        uint32_t pc = a->layout.pc[i] + a->layout.slots[i].nop_first;
        store32(output_unit(a, pc + 1), payload - pc);
    }
}

static bool can_still_throw(const dex_body *body, dex_try range) {
    for (uint32_t i = range.start; i < range.end; i++)
        if (body->instructions[i].fate == DEX_KEPT && body->instructions[i].list != NO_INDEX)
            return true;
    return false;
}

static bool put_catches(assembler *a) {
    const dex_catches *old = &a->body->catches;
    const uint32_t *pc = a->layout.pc;
    arena *memory = &a->task->scratch;
    dex_catches moved = {.first_handler = old->first_handler};
    bool *is_used = ARENA_ZEROS(memory, bool, old->first_handler.count);
    for (uint32_t i = 0; i < old->tries.count; i++) {
        dex_try range = old->tries.items[i];
        if (!can_still_throw(a->body, range))
            continue;
        VECTOR_PUSH(memory, moved.tries, (dex_try){pc[range.start], pc[range.end], range.list});
        is_used[range.list] = true;
    }
    for (uint32_t i = 0, list = 0; i < old->handlers.count; i++) {
        dex_handler handler = old->handlers.items[i];
        list += i == old->first_handler.items[list + 1];
        if (is_used[list] && pc[handler.target] == pc[a->body->count])
            return false;
        VECTOR_PUSH(memory, moved.handlers, (dex_handler){handler.type, pc[handler.target]});
    }
    a->body->tries_removed = old->tries.count - moved.tries.count;
    return dex_put_catches(a->task, &a->out, &moved);
}

static bool put_item(assembler *a) {
    buffer_put(&a->out, a->body->view.item, DEX_CODE_HEADER_SIZE);
    for (uint32_t i = 0; i < a->body->count; i++)
        put_instruction(a, i);
    put_payloads(a);
    store32(a->out.content.items + DEX_CODE_UNITS_AT, output_pc(a));
    a->task->work += a->body->count + a->body->cases.count;
    return put_catches(a);
}

void dex_assemble_into(task *t, dex_code *code, arena *memory) {
    dex_body *body = code->body;
    if (!body)
        return;
    code->finished = NULL;
    assembler a = {t, body, .out = {&t->scratch, {0}}};
    VECTOR_RESERVE(&t->scratch, a.out.content, (size_t)code->size + 16);
    if (!dex_lay_out(t, code, &a.layout) || !put_item(&a)) {
        task_diagnose(t, SEVERITY_NOTE, code->scope->name,
                      "kept the method at offset 0x%x: its rewritten jumps or tries would not fit",
                      code->offset);
        code->body = body->item.data ? body : NULL;
        return;
    }
    if (bytes_equal(buffer_bytes(&a.out), (bytes){body->view.item, code->size})) {
        code->body = NULL;
        return;
    }
    body->item =
        (bytes){arena_copy(memory, a.out.content.items, a.out.content.count), a.out.content.count};
    body->new_pc = arena_copy(memory, a.layout.pc, ((size_t)body->count + 1) * sizeof(uint32_t));
}

void dex_count_changes(task *t, dex_code *code) {
    const dex_body *body = code->body;
    if (!body)
        return;
    t->counters[COUNTER_METHODS_CHANGED]++;
    t->counters[COUNTER_BRANCHES_FOLDED] += body->branches_folded;
    t->counters[COUNTER_TRIES_REMOVED] += body->tries_removed;
    for (uint32_t i = 0; i < body->count; i++)
        t->counters[COUNTER_INSTRUCTIONS_REMOVED] +=
            dex_is_removed(&body->instructions[i]) && body->instructions[i].opcode != DEX_OP_NOP;
}
