#include "dex/body.h"

#include "dex/debug_info.h"

static uint32_t mark_target(dex_body *body, const uint32_t *number_at, uint32_t pc) {
    body->instructions[number_at[pc]].was_target = true;
    return number_at[pc];
}

// Returns, by code unit, the first instruction that starts at or after it.
static uint32_t *list_instructions(task *t, dex_body *body) {
    const dex_code_view *view = &body->view;
    uint32_t *number_at = ARENA_ARRAY(&t->scratch, uint32_t, (size_t)view->units + 1);
    dex_instruction *all = ARENA_ARRAY(&t->scratch, dex_instruction, (size_t)view->units + 1);
    uint32_t count = 0;
    for (uint32_t pc = 0; pc < view->units; count++) {
        uint64_t word = dex_word_at(view, pc);
        all[count] = (dex_instruction){pc, NO_INDEX, NO_INDEX, (uint8_t)word, DEX_KEPT, false};
        if (dex_is_payload(word)) {
            all[count].fate = DEX_DEAD;
            if (count && all[count - 1].opcode == DEX_OP_NOP)
                all[count - 1].fate = DEX_DEAD; // alignment
        }
        uint32_t end = pc + dex_units(word);
        for (number_at[pc++] = count; pc < end; pc++)
            number_at[pc] = count + 1;
    }
    number_at[view->units] = count;
    all[count] = (dex_instruction){view->units, NO_INDEX, NO_INDEX, DEX_OP_NOP, DEX_DEAD, false};
    body->instructions = all;
    body->count = count;
    return number_at;
}

static void link_targets(task *t, dex_body *body, const uint32_t *number_at) {
    for (uint32_t i = 0; i < body->count; i++) {
        dex_instruction *instruction = &body->instructions[i];
        const dex_opcode *op = dex_opcode_at(body, i);
        if (op->role == DEX_SWITCH) {
            dex_switch_table table = dex_switch_at(&body->view, instruction->pc);
            instruction->target = body->cases.count;
            for (uint32_t k = 0; k < table.count; k++) {
                uint32_t pc = instruction->pc + (uint32_t)dex_case_offset(&table, k);
                VECTOR_PUSH(&t->scratch, body->cases, mark_target(body, number_at, pc));
            }
        } else if (op->role == DEX_GOTO || op->role == DEX_IF || op->role == DEX_FILL_ARRAY) {
            uint32_t pc = instruction->pc + (uint32_t)dex_literal(op, dex_word_of(body, i));
            instruction->target = mark_target(body, number_at, pc);
        }
    }
}

static void link_catches(dex_body *body, const uint32_t *number_at) {
    dex_catches *catches = &body->catches;
    for (uint32_t i = 0; i < catches->handlers.count; i++)
        catches->handlers.items[i].target =
            mark_target(body, number_at, catches->handlers.items[i].target);
    for (uint32_t k = 0; k < catches->tries.count; k++) {
        dex_try *range = &catches->tries.items[k];
        range->start = number_at[range->start];
        range->end = number_at[range->end];
        for (uint32_t i = range->start; i < range->end; i++)
            if (dex_opcode_at(body, i)->flags & DEX_THROWS)
                body->instructions[i].list = range->list;
    }
}

dex_body dex_decode(task *t, const dex_code *code) {
    dex_body body = {.view = dex_view_code(code), .catches = dex_read_catches(t, code)};
    const uint32_t *number_at = list_instructions(t, &body);
    link_targets(t, &body, number_at);
    link_catches(&body, number_at);
    t->work += body.count + body.cases.count;
    return body;
}

dex_body dex_copy_body(arena *memory, const dex_body *original) {
    dex_body body = *original;
    body.instructions =
        arena_copy(memory, body.instructions, ((size_t)body.count + 1) * sizeof(dex_instruction));
    VECTOR_DETACH(memory, body.cases);
    VECTOR_DETACH(memory, body.catches.tries);
    VECTOR_DETACH(memory, body.catches.handlers);
    VECTOR_DETACH(memory, body.catches.first_handler);
    return body;
}

dex_body *dex_begin_edit(task *t, dex_code *code, const dex_body *decoded) {
    if (dex_lines_follow_offsets(t, code, decoded)) {
        code->traits |= DEX_FROZEN;
        t->counters[COUNTER_METHODS_KEPT_FOR_OFFSETS]++;
        return NULL;
    }
    dex_body lasting = dex_copy_body(&t->keep, decoded);
    return code->body = arena_copy(&t->keep, &lasting, sizeof lasting);
}

dex_body *dex_edit(task *t, dex_code *code) {
    if (code->body || code->traits & DEX_FROZEN)
        return code->body;
    dex_body decoded = dex_decode(t, code);
    return dex_begin_edit(t, code, &decoded);
}

dex_code dex_code_with_item(const dex_code *code, bytes item, dex_scope *storage) {
    if (!item.data)
        return (dex_code){.scope = code->scope, .offset = code->offset, .size = code->size};
    *storage = *code->scope;
    storage->data = item;
    return (dex_code){.scope = storage, .size = (uint32_t)item.size};
}

bool dex_branches_on_type_test(const dex_body *body, uint32_t test, uint32_t i) {
    uint8_t opcode = body->instructions[i].opcode;
    return dex_opcode_at(body, test)->role == DEX_INSTANCE_OF &&
           (opcode == DEX_OP_IF_EQZ || opcode == DEX_OP_IF_NEZ) &&
           dex_register(dex_opcode_at(body, test), dex_word_of(body, test), 0) ==
               dex_register(dex_opcode_at(body, i), dex_word_of(body, i), 0);
}
