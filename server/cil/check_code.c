// Checks a body once, so that everything after can step through it without checks.
#include "cil/body.h"
#include "cil/program.h"

enum { STARTS = 1, TARGETED = 2 };

typedef struct {
    task *task;
    cil_code *code;
    bytes il;
    uint8_t *marks; // by offset
    uint32_t *targets, *after_stops;
    uint32_t target_count, stop_count;
} checker;

static _Noreturn void fail(const checker *c, size_t pc, const char *cause) {
    const cil_scope *scope = c->code->scope;
    size_t offset = (size_t)(c->il.data - scope->file.data) + pc;
    if (!scope->assembly)
        task_fail_at(c->task, scope->name, offset, "%s", cause);
    task_fail_at(c->task, scope->name, offset, "in %s, %s",
                 cil_method_name(c->task, scope->assembly, c->code->row), cause);
}

static bool names_type(uint32_t token) {
    cil_table table = cil_table_of(token);
    return table == CIL_TYPE_DEF || table == CIL_TYPE_REF || table == CIL_TYPE_SPEC;
}

static bool token_fits(const cil_scope *scope, const cil_opcode *op, uint32_t token) {
    const cil_metadata *md = &scope->assembly->md;
    cil_table table = cil_table_of(token);
    if (op->operand == OPERAND_STRING)
        return token >> 24 == CIL_STRING_TAG && cil_row_of(token) < md->user_strings.size;
    if (!cil_has_row(md, token))
        return false;
    if (op->operand == OPERAND_SIGNATURE || table == CIL_SIGNATURE)
        return op->operand == OPERAND_SIGNATURE && table == CIL_SIGNATURE &&
               !cil_use_of(scope, token)->is_field;
    if (!scope->uses[table])
        return op->operand >= OPERAND_TYPE && names_type(token);
    return op->operand == OPERAND_TOKEN ||
           op->operand == (cil_use_of(scope, token)->is_field ? OPERAND_FIELD : OPERAND_METHOD);
}

static void check_token(const checker *c, size_t pc, const cil_opcode *op, uint32_t token) {
    const cil_scope *scope = c->code->scope;
    if (op->operand == OPERAND_STRING)
        c->code->traits |= CODE_HAS_STRING;
    if (scope->assembly && !token_fits(scope, op, token))
        fail(c, pc,
             arena_format(&c->task->scratch, "the token 0x%08x names nothing of its kind", token));
    if (!scope->assembly && op->role == ROLE_CALL &&
        (!cil_use_of(scope, token) || cil_use_of(scope, token)->is_field))
        fail(c, pc,
             arena_format(&c->task->scratch, "'facts.calls' has no entry for the token 0x%08x",
                          token));
}

static void add_target(checker *c, size_t pc, size_t end, uint32_t distance) {
    uint64_t target = end + (uint64_t)sign_extend(distance, 32);
    if (target >= c->il.size)
        fail(c, pc, "a branch leaves the method");
    c->targets[c->target_count++] = (uint32_t)target;
}

static void check_instructions(checker *c) {
    const bytes il = c->il;
    uint32_t count = 0;
    for (size_t pc = 0, end; pc < il.size; pc = end, count++) {
        const uint8_t *at = il.data + pc;
        if (UNLIKELY(*at == OP_TWO_BYTES && pc + 1 == il.size))
            fail(c, pc, "an instruction is cut short");
        const cil_opcode *op = &CIL_OPCODE_TABLE[cil_code_at(at)];
        end = pc + op->size;
        if (UNLIKELY(op->role == ROLE_INVALID || end > il.size))
            fail(c, pc,
                 op->role == ROLE_INVALID ? "an opcode is unknown" : "an instruction is cut short");
        c->marks[pc] = STARTS;
        if (op->operand >= OPERAND_STRING) {
            check_token(c, pc, op, load32(il.data + end - 4));
        } else if (cil_has_target(op)) {
            add_target(c, pc, end, cil_operand_at(op, at));
        } else if (UNLIKELY(op->operand == OPERAND_TABLE)) {
            end += 4 * (size_t)load32(at + 1);
            if (end > il.size)
                fail(c, pc, "a switch is cut short");
            for (size_t entry = pc + op->size; entry < end; entry += 4)
                add_target(c, pc, end, load32(il.data + entry));
        }
        c->after_stops[c->stop_count] = (uint32_t)end;
        c->stop_count += cil_stops(op);
    }
    c->marks[il.size] = STARTS | TARGETED;
    c->task->work += count + c->target_count;
}

static bool is_run(const checker *c, uint32_t begin, uint32_t end) {
    return begin < end && end <= c->il.size && c->marks[begin] && c->marks[end];
}

static void check_clause(const checker *c, const cil_clause *clause) {
    bool is_filter = clause->kind == CLAUSE_FILTER;
    if ((clause->kind > CLAUSE_FINALLY && clause->kind != CLAUSE_FAULT) ||
        !is_run(c, clause->try_begin, clause->try_end) ||
        !is_run(c, clause->handler_begin, clause->handler_end) ||
        (is_filter && !is_run(c, clause->filter_or_type, clause->handler_begin)))
        fail(c, c->il.size, "an exception clause does not fit the code");
    c->marks[clause->handler_begin] |= TARGETED;
    if (is_filter)
        c->marks[clause->filter_or_type] |= TARGETED;
}

void cil_check_code(task *t, cil_code *code) {
    cil_view view = cil_view_of(t, code);
    size_t size = view.il.size;
    checker c = {t,
                 code,
                 view.il,
                 ARENA_ZEROS(&t->scratch, uint8_t, size + 1),
                 ARENA_ARRAY(&t->scratch, uint32_t, size / 2),
                 ARENA_ARRAY(&t->scratch, uint32_t, size + 1)};
    const cil_assembly *assembly = code->scope->assembly;
    if (assembly && view.locals_token &&
        (cil_table_of(view.locals_token) != CIL_SIGNATURE ||
         cil_row_of(view.locals_token) > assembly->md.rows[CIL_SIGNATURE]))
        fail(&c, 0, "the header names no signature of locals");
    // Read now, so that whether a file is refused does not depend on which methods fold.
    cil_read_arguments(t, code, &(cil_use){0});
    cil_read_locals(t, code->scope, view.locals_token);
    check_instructions(&c);
    for (uint32_t i = 0; i < c.target_count; i++) {
        if (!c.marks[c.targets[i]])
            fail(&c, c.targets[i], "a branch lands inside an instruction");
        c.marks[c.targets[i]] |= TARGETED;
    }
    for (uint32_t i = 0; i < view.clauses.count; i++)
        check_clause(&c, &view.clauses.items[i]);
    for (uint32_t i = 0; i < c.stop_count; i++)
        if (!(c.marks[c.after_stops[i]] & TARGETED))
            code->traits |= CODE_HAS_DEAD_CODE;
}
