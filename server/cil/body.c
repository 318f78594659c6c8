#include "cil/body.h"

#include "cil/signature.h"

enum { MOST_VARIABLES = 1 << 16 };

static void note_operand(task *t, cil_body *body, cil_instruction *instruction, uint32_t end) {
    const cil_opcode *op = cil_opcode_of(instruction);
    if (cil_has_target(op)) {
        instruction->operand += end;
    } else if (op->role == ROLE_CALL) {
        const cil_use *use = cil_use_of(body->code->scope, instruction->operand);
        instruction->pops = (uint16_t)MINIMUM(cil_call_pops(instruction->code, use), UINT16_MAX);
        instruction->pushes = cil_call_result(instruction->code, use) != CIL_VOID;
    } else if (cil_names_argument(op)) {
        body->argument_count = MAXIMUM(body->argument_count, instruction->operand + 1);
    } else if (cil_names_local(op)) {
        body->local_count = MAXIMUM(body->local_count, instruction->operand + 1);
    } else if (op->role == ROLE_SWITCH) {
        instruction->operand = body->cases.count;
        VECTOR_RESERVE(&t->scratch, body->cases, (size_t)body->cases.count + 1);
        for (uint32_t entry = instruction->pc + op->size; entry < end; entry += 4)
            VECTOR_PUSH(&t->scratch, body->cases, end + load32(body->view.il.data + entry));
    }
    body->exposes_arguments |= instruction->code == OP_JMP || instruction->code == OP_ARGLIST;
    body->allocates_on_stack |= instruction->code == OP_LOCALLOC;
}

static uint32_t land(cil_body *body, const uint32_t *numbers, uint32_t pc) {
    body->instructions[numbers[pc]].is_target = true;
    return numbers[pc];
}

static void number_places(cil_body *body, const uint32_t *numbers) {
    for (uint32_t i = 0; i < body->count; i++)
        if (cil_has_target(cil_opcode_of(&body->instructions[i])))
            body->instructions[i].operand = land(body, numbers, body->instructions[i].operand);
    for (uint32_t i = 0; i < body->cases.count; i++)
        body->cases.items[i] = land(body, numbers, body->cases.items[i]);
    for (uint32_t i = 0; i < body->view.clauses.count; i++) {
        cil_clause *clause = &body->view.clauses.items[i];
        clause->try_begin = land(body, numbers, clause->try_begin);
        clause->try_end = numbers[clause->try_end];
        clause->handler_begin = land(body, numbers, clause->handler_begin);
        clause->handler_end = numbers[clause->handler_end];
        if (clause->kind == CLAUSE_FILTER)
            clause->filter_or_type = land(body, numbers, clause->filter_or_type);
    }
}

cil_body cil_decode(task *t, const cil_code *code, cil_view view) {
    const bytes il = view.il;
    uint32_t *numbers = ARENA_ARRAY(&t->scratch, uint32_t, il.size + 1);
    cil_body body = {code, view, ARENA_ARRAY(&t->scratch, cil_instruction, il.size + 1)};
    for (uint32_t pc = 0, end; pc < il.size; pc = end) {
        const uint8_t *at = il.data + pc;
        uint32_t opcode = cil_code_at(at);
        const cil_opcode *op = &CIL_OPCODE_TABLE[opcode];
        end = pc + cil_size_at(op, at);
        numbers[pc] = body.count;
        cil_instruction *instruction = &body.instructions[body.count++];
        *instruction =
            (cil_instruction){pc,       cil_operand_at(op, at), CIL_UNREACHED, (uint16_t)opcode,
                              op->pops, op->result != CIL_VOID};
        note_operand(t, &body, instruction, end);
    }
    numbers[il.size] = body.count;
    body.instructions[body.count] = (cil_instruction){(uint32_t)il.size, .top = CIL_UNREACHED};
    number_places(&body, numbers);
    t->work += body.count + body.cases.count + view.clauses.count;
    return body;
}

static cil_variables read_variables(const cil_scope *scope, cursor *in, uint32_t count,
                                    bool has_this) {
    if (count > MOST_VARIABLES || count > cursor_left(in) + has_this)
        CURSOR_FAIL(in, "a signature counts more variables than it can have");
    arena *memory = &in->task->scratch;
    cil_variables variables = {count, ARENA_ARRAY(memory, uint8_t, count),
                               ARENA_ARRAY(memory, bytes, count)};
    if (has_this)
        variables.storage[0] = CIL_OTHER;
    for (uint32_t i = has_this; i < count; i++) {
        cil_storage storage = cil_peek_storage(scope->assembly, *in);
        variables.storage[i] = (uint8_t)(storage == CIL_VOID ? CIL_OTHER : storage);
        variables.types[i] = cil_skip_type(in);
    }
    return variables;
}

cil_variables cil_read_arguments(task *t, const cil_code *code, cil_use *result) {
    const cil_scope *scope = code->scope;
    if (!scope->assembly && !scope->signature.size)
        return (cil_variables){0};
    cursor in = scope->assembly
                    ? cil_blob(t, &scope->assembly->md, CIL_METHOD, code->row, METHOD_SIGNATURE)
                    : cursor_open(t, "signature", scope->signature, 0, "the signature");
    *result = cil_read_use(scope->assembly, &in);
    if (result->is_field)
        CURSOR_FAIL(&in, "this is not the signature of a method");
    cil_skip_type(&in);
    return read_variables(scope, &in, result->pops, result->has_this);
}

cil_variables cil_read_locals(task *t, const cil_scope *scope, uint32_t token) {
    uint32_t row = cil_row_of(token);
    if (scope->assembly ? !row : !scope->locals.size)
        return (cil_variables){0};
    cursor in = scope->assembly ? cil_blob(t, &scope->assembly->md, CIL_SIGNATURE, row, 0)
                                : cursor_open(t, "locals", scope->locals, 0, "the signature");
    if (cursor_u8(&in) != SIGNATURE_LOCALS)
        CURSOR_FAIL(&in, "this is not a signature of locals");
    return read_variables(scope, &in, cil_read_number(&in), false);
}
