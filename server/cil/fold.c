// Passes `fold` and `unreachable`. A branch whose outcome is known becomes a jump or goes, with the
// code that it cuts off and what only fed it; a call with a constant result becomes that constant.
//
//     call bool Features::get_Logging()
//     brfalse quiet                         =>    br quiet
//
// An instruction that has an effect (a static constructor, a null check, a trap) stays and still
// supplies its constant. The stack is mended web by web: where all that pushed a value stays, a
// user that goes pops it; otherwise nothing pushes it, and a producer that stays pops its own.
#include "cil/analysis.h"
#include "cil/edit.h"
#include "cil/passes.h"

typedef struct {
    task *task;
    const cil_analysis *analysis;
    const cil_body *body;
    const cil_literal **literals; // by instruction: what stands for its result
    bool *replaced;               // by statement: the literal stands for all of it
    cil_edit *edits;
    uint32_t inlined, decided;
} folder;

static bool is_short_literal(const cil_literal *literal) {
    return literal->storage == CIL_I4 && literal->bits >= -1 && literal->bits <= 8;
}

static const cil_literal *literal_for(const folder *f, uint32_t i, const cil_member *field) {
    cil_literal literal = {f->analysis->result[i]};
    flow_value value = f->analysis->solution.values[f->analysis->handle[i]];
    cil_constant string;
    if (field && (literal.storage == CIL_R4 || literal.storage == CIL_R8))
        literal.bits = field->constant->bits;
    else if (literal.storage < CIL_OTHER && flow_is_integer(value))
        literal.bits = value.low;
    else if (literal.storage == CIL_OBJECT && cil_read_string(f->analysis, value, &string) &&
             !string.is_computed)
        literal.text = string.text;
    else
        return NULL;
    return arena_copy(&f->task->scratch, &literal, sizeof literal);
}

// A substituted field may really hold anything, so a read that stays is overridden.
static void choose_literal(folder *f, uint32_t i) {
    const cil_instruction *instruction = &f->body->instructions[i];
    cil_role role = cil_opcode_of(instruction)->role;
    const cil_member *field =
        cil_constant_field(f->body->code->scope, instruction->code, instruction->operand);
    bool is_use = role == ROLE_CALL || role == ROLE_SIZE || field;
    bool is_load = role == ROLE_LOAD_LOCAL;
    if (!is_use && !is_load && role != ROLE_ARITHMETIC && role != ROLE_CHECKED &&
        role != ROLE_COMPARE)
        return;
    bool is_pure = flow_statement_is_pure(&f->analysis->solution, cil_statement_of(i));
    const cil_literal *literal =
        is_pure || (field && field->flags & MEMBER_SUBSTITUTED) ? literal_for(f, i, field) : NULL;
    if (!literal || (is_load && !is_short_literal(literal)) ||
        (!is_use && literal->storage == CIL_I8))
        return;
    f->literals[i] = literal;
    f->replaced[cil_statement_of(i)] = is_pure;
    f->inlined += is_use;
}

static cil_edit first_edit(folder *f, uint32_t i, const bool *spent) {
    const flow_solution *solution = &f->analysis->solution;
    uint32_t statement = cil_statement_of(i);
    cil_role role = cil_opcode_of(&f->body->instructions[i])->role;
    cil_edit edit = {.runs = flow_statement_runs(solution, statement), .jump = NO_INDEX};
    if (!edit.runs)
        return edit;
    if (role == ROLE_BRANCH || role == ROLE_SWITCH) {
        cil_targets targets = cil_targets_of(f->body, i);
        uint32_t taken = flow_sole_edge(solution, f->analysis->handle[i], targets.count + 1);
        edit.is_kept = taken == NO_INDEX;
        edit.jump = edit.is_kept || !taken ? NO_INDEX : targets.items[taken - 1];
        f->decided += !edit.is_kept;
    } else if (role != ROLE_POP && !(spent && spent[statement])) {
        edit.is_kept = !f->replaced[statement];
        edit.literal = f->literals[i];
        edit.is_pure = flow_statement_is_pure(solution, statement);
    }
    return edit;
}

enum { WANTED = 1, LACKS_PRODUCER = 2, OVERRIDDEN = 4, HAS_EXCEPTION = 8 };

static bool is_dropped(uint8_t web) {
    return web & LACKS_PRODUCER || (web & (OVERRIDDEN | WANTED | HAS_EXCEPTION)) == OVERRIDDEN;
}

static uint8_t *classify_webs(const folder *f) {
    const cil_body *body = f->body;
    uint8_t *webs = ARENA_ZEROS(&f->task->scratch, uint8_t, body->node_count);
    for (uint32_t node = cil_node_of(body->count); node < body->node_count; node++)
        webs[body->nodes[node].web] |= HAS_EXCEPTION;
    for (uint32_t i = 0; i < body->count; i++) {
        const cil_instruction *instruction = &body->instructions[i];
        const cil_edit *edit = &f->edits[i];
        if (edit->runs && instruction->pushes)
            webs[body->nodes[cil_node_of(i)].web] |= !edit->is_kept && !edit->literal
                                                         ? LACKS_PRODUCER
                                                     : edit->literal ? OVERRIDDEN
                                                                     : 0;
        uint32_t reads =
            edit->is_kept ? instruction->pops + (instruction->code == OP_DUP ? 1U : 0U) : 0;
        for (uint32_t node = instruction->top; reads--; node = body->nodes[node].below)
            webs[body->nodes[node].web] |= WANTED;
    }
    return webs;
}

// False if a web has lost a producer but not all its users.
static bool mend_stack(const folder *f) {
    const cil_body *body = f->body;
    const uint8_t *webs = classify_webs(f);
    for (uint32_t node = 0; node < body->node_count; node++)
        if (webs[node] & LACKS_PRODUCER && webs[node] & (WANTED | HAS_EXCEPTION))
            return false;
    for (uint32_t i = 0; i < body->count; i++) {
        const cil_instruction *instruction = &body->instructions[i];
        cil_edit *edit = &f->edits[i];
        if (!edit->runs)
            continue;
        bool drops_result =
            instruction->pushes && is_dropped(webs[body->nodes[cil_node_of(i)].web]);
        if (edit->is_kept)
            edit->pops = drops_result || edit->literal;
        if (drops_result)
            edit->literal = NULL;
        uint32_t node = instruction->top;
        for (uint32_t k = 0; !edit->is_kept && k < instruction->pops;
             k++, node = body->nodes[node].below)
            if (!is_dropped(webs[body->nodes[node].web]))
                edit->pops++;
    }
    f->task->work += body->node_count;
    return true;
}

static bool plan_edits(folder *f, const bool *spent) {
    f->decided = 0;
    for (uint32_t i = 0; i < f->body->count; i++)
        f->edits[i] = first_edit(f, i, spent);
    return mend_stack(f);
}

// A bare body's stack comes from its caller's facts, so the caller is told if it does not add up.
static void keep_for_stack(task *t, const cil_code *code) {
    cil_body body = cil_decode(t, code, cil_view_of(t, code));
    if (!code->scope->assembly && !cil_trace_stack(t, &body))
        task_fail(t, FAULT_INPUT, code->scope->name,
                  "the stack is not consistent; check 'facts.calls'");
    t->counters[COUNTER_METHODS_KEPT_FOR_STACK]++;
}

static bool finish(task *t, cil_code *code, const cil_body *body, const cil_variables *locals,
                   cil_edit *edits) {
    cil_tidy(t, body, locals, edits);
    code->rewrite = cil_assemble(t, body, locals, edits);

    return code->rewrite;
}

// The read is already overridden, so doing it again would only add to the code.
static bool is_overridden(const cil_body *body, uint32_t i) {
    return body->instructions[i].code == OP_LDSFLD && body->instructions[i + 1].code == OP_POP;
}

// False if there was something to fold, but the result would break a rule of the stack.
static bool apply(task *t, cil_code *code, const cil_analysis *analysis) {

    const cil_body *body = &analysis->body;
    folder f = {t, analysis, body, ARENA_ZEROS(&t->scratch, const cil_literal *, body->count),
                ARENA_ZEROS(&t->scratch, bool, analysis->method.statements.count)};
    for (uint32_t i = 0; i < body->count; i++)
        if (body->instructions[i].pushes &&
            flow_statement_runs(&analysis->solution, cil_statement_of(i)) &&
            !is_overridden(body, i))
            choose_literal(&f, i);
    t->work += body->count;
    if (!f.inlined && !analysis->solution.edges_ruled_out)
        return true;
    f.edits = ARENA_ARRAY(&t->scratch, cil_edit, body->count);
    if (!plan_edits(&f, flow_find_spent_replacing(&analysis->solution, f.replaced)))
        plan_edits(&f, NULL);
    if (!finish(t, code, body, &analysis->locals, f.edits))
        return false;
    t->counters[COUNTER_BRANCHES_FOLDED] += f.decided;
    t->counters[COUNTER_CONSTANTS_INLINED] += f.inlined;
    return true;
}

// A loop that keeps values on the stack needs a way in from above, so the second try leaves those.
void cil_fold(task *t, cil_code *code) {
    t->counters[COUNTER_METHODS_ANALYZED]++;
    const cil_analysis *analysis = cil_analyze(t, code, false);
    if (!analysis)
        keep_for_stack(t, code);
    else if (!apply(t, code, analysis) && !apply(t, code, cil_analyze(t, code, true)))
        t->counters[COUNTER_METHODS_KEPT_FOR_STACK]++;
}

void cil_remove_unreachable(task *t, cil_code *code) {
    cil_body body = cil_decode(t, code, cil_view_of(t, code));
    if (!cil_trace_stack(t, &body)) {
        keep_for_stack(t, code);
        return;
    }
    cil_edit *edits = ARENA_ARRAY(&t->scratch, cil_edit, body.count);
    bool has_dead_code = false;
    for (uint32_t i = 0; i < body.count; i++) {
        bool runs = body.instructions[i].top != CIL_UNREACHED;
        edits[i] = (cil_edit){runs, runs, .jump = NO_INDEX};
        bool ends_filter = body.instructions[i].code == OP_ENDFILTER ||
                           body.instructions[i + 1].code == OP_ENDFILTER;
        has_dead_code |= !runs && !ends_filter;
    }
    cil_variables locals = cil_read_locals(t, body.code->scope, body.view.locals_token);
    if (has_dead_code && !finish(t, code, &body, &locals, edits))
        t->counters[COUNTER_METHODS_KEPT_FOR_STACK]++;
}
