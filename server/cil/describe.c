// Describes a body to the flow engine. Its variables are the arguments, the locals, and the webs
// of the evaluation stack.
//
// Handlers are reached through one block for each clause, which each store in the try may jump to
// and which leads on to the next clause out. A `leave` goes straight to its target, so a variable
// that a finally, a fault handler or a filter writes is known only from a store to the next label.
//
// A value whose type is not known (CIL_OTHER) is compared, but nothing is computed from it.
#include "cil/analysis.h"

enum { ADDRESS_TAKEN = 1, WRITTEN_LATE = 2, SEEN = 4, READ_FIRST = 8, MAY_PIN = 16 };
enum { MOST_TEMPORARIES = 5 }; // for one instruction

typedef struct {
    cil_analysis *analysis;
    const cil_body *body;
    flow_method *method;
    cil_regions regions;
    cil_use signature;
    uint32_t variable_count;
    uint8_t *storage, *traits; // by variable: arguments, then locals
    uint32_t *stored_at;       // by variable: one past its latest store
    uint8_t *web_type;
    bool *web_read;
    uint32_t next_temporary, run_start;
    bool failed;
    // The instruction in hand.
    uint32_t number;
    const cil_instruction *instruction;
    const cil_opcode *op;
    bool has_prefix;
} describer;

typedef struct {
    flow_operand operand;
    cil_storage type;
} typed;

static flow_operand integer(const describer *d, int64_t value) {
    return flow_constant(d->method, flow_integer(value));
}

static flow_operand web_variable(const describer *d, uint32_t web) {
    uint32_t first = d->body->nodes[web].is_joined ? d->variable_count : d->method->first_temporary;
    return flow_variable(d->method, first + web);
}

static flow_operand temporary(describer *d) {
    return flow_variable(d->method, d->next_temporary++);
}

static typed read_node(const describer *d, uint32_t node) {
    uint32_t web = d->body->nodes[node].web;
    d->web_read[web] = true;
    if (d->web_type[web] == CIL_VOID)
        d->web_type[web] = CIL_OTHER;
    return (typed){web_variable(d, web), d->web_type[web]};
}

// `depth` counts from the top of the stack.
static typed peek(const describer *d, uint32_t depth) {
    uint32_t node = d->instruction->top;
    while (depth--)
        node = d->body->nodes[node].below;
    return read_node(d, node);
}

// The JIT widens an int32 that meets a native int, so removing either could change the other. And
// in a loop, code that has been described may get a value of a type that it did not expect.
static flow_operand write_node(describer *d, uint32_t node, cil_storage type) {
    uint32_t web = d->body->nodes[node].web;
    cil_storage held = d->web_type[web];
    if (held != CIL_VOID && held != type) {
        d->failed |= (d->body->loops_with_stack && d->web_read[web] && held != CIL_OTHER) ||
                     (MINIMUM(held, type) == CIL_I4 && MAXIMUM(held, type) == CIL_NATIVE);
        type = CIL_OTHER;
    }
    d->web_type[web] = (uint8_t)type;
    return web_variable(d, web);
}

static flow_operand push_variable(describer *d, cil_storage storage) {
    d->analysis->result[d->number] = (uint8_t)cil_on_stack(storage);
    return write_node(d, cil_node_of(d->number), cil_on_stack(storage));
}

static void push(describer *d, cil_storage storage, flow_operator kind, flow_operand left,
                 flow_operand right) {
    flow_operand result = push_variable(d, storage);
    d->analysis->handle[d->number] =
        flow_emit(d->method, kind, storage == CIL_I8, result, left, right);
}

static void push_value(describer *d, cil_storage storage, flow_value value) {
    if (flow_is_known(value))
        push(d, storage, FLOW_COPY, flow_constant(d->method, value), FLOW_NONE);
    else
        push(d, storage, FLOW_OPAQUE, FLOW_NONE, FLOW_NONE);
}

// Emits an operation even with nothing to read, since flow_run() sees effects only through those.
static void read_popped(const describer *d) {
    uint32_t node = d->instruction->top;
    uint32_t left = d->instruction->pops;
    do {
        flow_operand pair[2] = {FLOW_NONE, FLOW_NONE};
        for (int side = 0; side < 2 && left; side++, left--, node = d->body->nodes[node].below)
            pair[side] = read_node(d, node).operand;
        flow_emit(d->method, FLOW_OPAQUE, false, FLOW_NONE, pair[0], pair[1]);
    } while (left);
}

static void describe_opaque(describer *d, cil_storage result) {
    uint32_t pops = d->instruction->pops;
    if (d->instruction->pushes && pops <= 2) {
        flow_operand left = pops ? peek(d, 0).operand : FLOW_NONE;
        push(d, result, FLOW_OPAQUE, left, pops > 1 ? peek(d, 1).operand : FLOW_NONE);
        return;
    }
    read_popped(d);
    if (d->instruction->pushes)
        push_value(d, result, flow_unknown());
}

static uint32_t emit_truncation(const describer *d, flow_operand to, cil_storage storage,
                                flow_operand from) {
    static const flow_operator KINDS[] = {[CIL_I1] = FLOW_TO_INT8,
                                          [CIL_U1] = FLOW_AND,
                                          [CIL_I2] = FLOW_TO_INT16,
                                          [CIL_U2] = FLOW_TO_UINT16,
                                          [CIL_I4] = FLOW_TO_INT32};
    return flow_emit(d->method, KINDS[storage], false, to, from,
                     storage == CIL_U1 ? integer(d, UINT8_MAX) : FLOW_NONE);
}

static flow_value range_of(cil_storage storage) {
    return storage == CIL_I1   ? flow_range(INT8_MIN, INT8_MAX)
           : storage == CIL_U1 ? flow_range(0, UINT8_MAX)
           : storage == CIL_I2 ? flow_range(INT16_MIN, INT16_MAX)
                               : flow_range(0, UINT16_MAX);
}

// A small local truncates, but runtimes differ on whether a small argument or result does. 0 to 127
// is the same in an integer of any size.
static void emit_store(const describer *d, flow_operand to, cil_storage storage, typed from,
                       bool is_local) {
    if (!cil_may_be_constant(storage))
        flow_emit(d->method, FLOW_OPAQUE, false, to, from.operand, FLOW_NONE);
    else if (from.type == CIL_I4 && storage < CIL_I4 && is_local)
        emit_truncation(d, to, storage, from.operand);
    else if (from.type == CIL_I4 && storage < CIL_I4)
        flow_emit(d->method, FLOW_WITHIN, false, to, from.operand,
                  flow_constant(d->method, range_of(storage)));
    else if (from.type == storage && storage != CIL_OTHER)
        flow_emit(d->method, FLOW_COPY, false, to, from.operand, FLOW_NONE);
    else
        flow_emit(d->method, FLOW_WITHIN, false, to, from.operand,
                  flow_constant(d->method, flow_range(0, INT8_MAX)));
}

static uint32_t variable_of(const cil_body *body, const cil_instruction *instruction) {
    return instruction->operand +
           (cil_names_local(cil_opcode_of(instruction)) ? body->argument_count : 0);
}

static void describe_load(describer *d) {
    uint32_t variable = variable_of(d->body, d->instruction);
    cil_storage storage = d->storage[variable] == CIL_PINNED ? CIL_OTHER : d->storage[variable];
    if (d->traits[variable] & ADDRESS_TAKEN ||
        (d->traits[variable] & WRITTEN_LATE && d->stored_at[variable] <= d->run_start))
        push_value(d, storage, flow_unknown());
    else
        push(d, storage, FLOW_COPY, flow_variable(d->method, variable), FLOW_NONE);
}

static void fork_to_handlers(const describer *d) {
    if (d->regions.innermost && d->regions.innermost[d->number] != NO_INDEX)
        flow_fork(d->method, d->body->count + d->regions.innermost[d->number]);
}

static void set_removable(const describer *d, bool removable) {
    d->method->statements.items[cil_statement_of(d->number)].removable =
        removable && !d->has_prefix;
}

static void describe_store(describer *d) {
    uint32_t variable = variable_of(d->body, d->instruction);
    bool may_pin = d->traits[variable] & MAY_PIN && peek(d, 0).type != CIL_I4;
    set_removable(d, !(d->traits[variable] & (ADDRESS_TAKEN | WRITTEN_LATE)) && !may_pin);
    if (d->traits[variable] & ADDRESS_TAKEN) {
        read_popped(d);
        return;
    }
    emit_store(d, flow_variable(d->method, variable), d->storage[variable], peek(d, 0),
               cil_names_local(d->op));
    d->stored_at[variable] = d->number + 1;
    fork_to_handlers(d);
}

static bool is_integer_type(cil_storage type) {
    return type == CIL_I4 || type == CIL_I8;
}

static cil_storage arithmetic_type(flow_operator kind, cil_storage left, cil_storage right) {
    if (left == right || (kind >= FLOW_SHIFT_LEFT && kind <= FLOW_SHIFT_RIGHT_UNSIGNED))
        return left;
    return left == CIL_NATIVE || right == CIL_NATIVE ? CIL_NATIVE : CIL_OTHER;
}

static void describe_arithmetic(describer *d) {
    flow_operator kind = (flow_operator)d->op->detail;
    typed right = peek(d, 0);
    typed left = peek(d, d->instruction->pops - 1U);
    cil_storage type = arithmetic_type(kind, left.type, right.type);
    bool divides = kind >= FLOW_DIVIDE && kind <= FLOW_REMAINDER_UNSIGNED;
    if (!is_integer_type(type)) {
        set_removable(d, !divides);
        describe_opaque(d, type);
        return;
    }
    if (divides)
        flow_emit(d->method, FLOW_GUARD, false, FLOW_NONE, right.operand, FLOW_NONE);
    if (kind == FLOW_DIVIDE || kind == FLOW_REMAINDER) { // the least integer over -1 throws
        flow_operand inverse = temporary(d);
        flow_emit(d->method, FLOW_NOT, type == CIL_I8, inverse, right.operand, FLOW_NONE);
        flow_emit(d->method, FLOW_GUARD, false, FLOW_NONE, inverse, FLOW_NONE);
    }
    push(d, type, kind, left.operand, d->instruction->pops > 1 ? right.operand : FLOW_NONE);
}

static flow_operand limited(describer *d, flow_operand value, flow_value range) {
    flow_operand result = temporary(d);
    flow_emit(d->method, FLOW_WITHIN, false, result, value, flow_constant(d->method, range));
    return result;
}

// Operands of 32 bits cannot overflow 64. A result in range is known, and all others may throw.
static void describe_checked(describer *d) {
    uint32_t code = d->instruction->code;
    bool converts = d->instruction->pops == 1;
    typed right = peek(d, 0);
    typed left = peek(d, !converts);
    cil_storage type = arithmetic_type(FLOW_ADD, left.type, right.type);
    if (!is_integer_type(type)) {
        set_removable(d, false);
        describe_opaque(d, converts ? d->op->result : type);
        return;
    }
    bool is_signed = code == OP_ADD_OVF || code == OP_SUB_OVF || code == OP_MUL_OVF;
    flow_value range = flow_range(is_signed ? INT32_MIN : 0,
                                  converts ? (int64_t)(1ULL << d->op->detail) - 1 : INT32_MAX);
    flow_operand exact = limited(d, left.operand, range);
    if (!converts) {
        flow_operand wide = temporary(d);
        flow_emit(d->method, (flow_operator)d->op->detail, true, wide, exact,
                  limited(d, right.operand, range));
        exact = limited(d, wide, range);
    }
    flow_operand is_known = temporary(d);
    flow_emit(d->method, FLOW_EQUAL, false, is_known, exact, exact);
    flow_emit(d->method, FLOW_GUARD, false, FLOW_NONE, is_known, FLOW_NONE);
    push(d, converts ? d->op->result : type, FLOW_COPY, exact, FLOW_NONE);
}

static void describe_conversion(describer *d) {
    typed from = peek(d, 0);
    cil_storage to = d->op->result;
    if (!is_integer_type(from.type))
        describe_opaque(d, to);
    else if (to != CIL_I8)
        d->analysis->handle[d->number] = emit_truncation(d, push_variable(d, to), to, from.operand);
    else if (d->instruction->code == OP_CONV_U8 && from.type == CIL_I4)
        push(d, to, FLOW_AND, from.operand, integer(d, UINT32_MAX));
    else
        push(d, to, FLOW_COPY, from.operand, FLOW_NONE);
}

static void describe_call(describer *d) {
    const cil_code *code = d->body->code;
    uint32_t opcode = d->instruction->code;
    const cil_use *use = cil_use_of(code->scope, d->instruction->operand);
    const cil_member *callee = d->has_prefix ? NULL : cil_callee(code->scope, opcode, use);
    const cil_constant *constant = callee ? callee->constant : NULL;
    uint32_t parameters = use->pops - use->has_this;
    bool is_builtin = use->builtin && opcode == OP_CALL && !d->has_prefix &&
                      !(callee && callee->flags & MEMBER_SUBSTITUTED);
    if (is_builtin && use->builtin == BUILTIN_POINTER_SIZE) {
        set_removable(d, code->scope->pointer_size);
        push_value(d, CIL_I4,
                   code->scope->pointer_size ? flow_integer(code->scope->pointer_size)
                                             : flow_unknown());
        return;
    }
    if (!is_builtin && !constant && !(callee && callee->flags & MEMBER_EVALUABLE && parameters)) {
        set_removable(d, false);
        describe_opaque(d, cil_call_result(opcode, use));
        return;
    }
    read_popped(d);
    if (opcode == OP_CALLVIRT && use->pops)
        flow_emit(d->method, FLOW_GUARD, false, FLOW_NONE, peek(d, use->pops - 1).operand,
                  FLOW_NONE);
    if (constant && !is_builtin) {
        set_removable(d, constant->pure && cil_is_quiet(code, callee));
        push_value(d, use->result, constant->value);
        return;
    }
    flow_operand first = peek(d, parameters - 1).operand;
    push(d, use->result, FLOW_CALL, first,
         parameters > 1 ? peek(d, parameters - 2).operand : FLOW_NONE);
}

static void describe_access(describer *d) {
    const cil_code *code = d->body->code;
    const cil_use *use =
        d->op->result == CIL_VARIES ? cil_use_of(code->scope, d->instruction->operand) : NULL;
    cil_storage storage = use && use->is_field          ? use->result
                          : d->op->result == CIL_VARIES ? CIL_OTHER
                                                        : d->op->result;
    const cil_member *field =
        cil_constant_field(code->scope, d->instruction->code, d->instruction->operand);
    set_removable(d, field && field->constant->pure && cil_is_quiet(code, field));
    if (field)
        push_value(d, storage, field->constant->value);
    else
        describe_opaque(d, storage);
}

static void describe_branch(describer *d) {
    cil_targets targets = cil_targets_of(d->body, d->number);
    uint32_t *handle = &d->analysis->handle[d->number];
    flow_operand left = peek(d, d->instruction->pops - 1U).operand;
    if (d->analysis->evaluator->spares_stacked_branches &&
        d->body->nodes[d->instruction->top].depth > d->instruction->pops) {
        flow_operand hidden = temporary(d);
        flow_emit(d->method, FLOW_OPAQUE, false, hidden, left, FLOW_NONE);
        left = hidden;
    }
    if (d->op->role == ROLE_BRANCH) {
        flow_operand right = d->instruction->pops > 1 ? peek(d, 0).operand : integer(d, 0);
        *handle =
            flow_branch(d->method, (flow_operator)d->op->detail, left, right, targets.items[0]);
        return;
    }
    // Adding makes a range unknown, so that a switch is either decided or whole.
    flow_operand selector = temporary(d);
    flow_emit(d->method, FLOW_ADD, false, selector, left, integer(d, 0));
    *handle = flow_switch(d->method, selector);
    for (uint32_t i = 0; i < targets.count; i++)
        flow_case(d->method, (int32_t)i, targets.items[i]);
}

static void describe_return(describer *d) {
    if (d->instruction->pops) {
        flow_operand result = temporary(d);
        emit_store(d, result, d->signature.result, peek(d, 0), false);
        flow_emit(d->method, FLOW_RETURN, false, FLOW_NONE, result, FLOW_NONE);
    }
    flow_stop(d->method);
}

static void describe_constant(describer *d) {
    const cil_scope *scope = d->body->code->scope;
    uint32_t operand = d->instruction->operand;
    flow_value value = flow_integer((int32_t)operand);
    if (d->op->role == ROLE_STRING) {
        value = cil_literal_string(scope, operand);
    } else if (d->op->role == ROLE_SIZE) {
        uint32_t size = cil_size_of(d->method->task, scope, operand);
        value = size ? flow_integer(size) : flow_unknown();
        set_removable(d, size);
    } else if (d->op->result == CIL_I8) {
        value = flow_integer((int64_t)load64(d->body->view.il.data + d->instruction->pc + 1));
    }
    push_value(d, d->op->result, value);
}

// A `pop` reads nothing: it does not keep alive what it discards.
static void describe_by_role(describer *d) {
    // clang-format off
    switch (d->op->role) {
    case ROLE_NOP: case ROLE_POP: break;
    case ROLE_PURE: case ROLE_ARGUMENT_ADDRESS: case ROLE_LOCAL_ADDRESS:
        describe_opaque(d, d->op->result); break;
    case ROLE_DUP: push(d, peek(d, 0).type, FLOW_COPY, peek(d, 0).operand, FLOW_NONE); break;
    case ROLE_LITERAL: case ROLE_STRING: case ROLE_SIZE: describe_constant(d); break;
    case ROLE_LOAD_ARGUMENT: case ROLE_LOAD_LOCAL: describe_load(d); break;
    case ROLE_STORE_ARGUMENT: case ROLE_STORE_LOCAL: describe_store(d); break;
    case ROLE_ARITHMETIC: describe_arithmetic(d); break;
    case ROLE_CHECKED: describe_checked(d); break;
    case ROLE_CONVERT: describe_conversion(d); break;
    case ROLE_CALL: describe_call(d); break;
    case ROLE_BRANCH: case ROLE_SWITCH: describe_branch(d); break;
    case ROLE_JUMP: case ROLE_LEAVE: flow_jump(d->method, d->instruction->operand); break;
    case ROLE_RETURN: describe_return(d); break;
    // clang-format on
    case ROLE_COMPARE: {
        flow_operand left = peek(d, 1).operand;
        push(d, CIL_I4, (flow_operator)d->op->detail, left, peek(d, 0).operand);
        break;
    }
    case ROLE_TYPE_TEST:
        set_removable(d, false);
        push(d, CIL_OBJECT, FLOW_TYPE_TEST, peek(d, 0).operand, FLOW_NONE);
        break;
    default:
        describe_access(d);
        if (cil_stops(d->op))
            flow_stop(d->method);
        break;
    }
}

static void describe_instruction(describer *d, uint32_t number) {
    d->has_prefix = number && d->op->role == ROLE_PREFIX;
    d->number = number;
    d->instruction = &d->body->instructions[number];
    d->op = cil_opcode_of(d->instruction);
    if (d->instruction->is_target) {
        flow_label(d->method, number);
        d->run_start = number;
        uint32_t clause = d->regions.innermost ? d->regions.innermost[number] : NO_INDEX;
        if (clause != NO_INDEX && d->body->view.clauses.items[clause].try_begin == number)
            fork_to_handlers(d);
    }
    flow_statement(d->method, !d->has_prefix);
    if (d->instruction->top != CIL_UNREACHED)
        describe_by_role(d);
}

static void describe_handlers(describer *d) {
    const cil_body *body = d->body;
    for (uint32_t i = 0; i < body->view.clauses.count; i++) {
        const cil_clause *clause = &body->view.clauses.items[i];
        flow_label(d->method, body->count + i);
        flow_statement(d->method, false);
        for (int of_filter = 0; of_filter <= (clause->kind == CLAUSE_FILTER); of_filter++) {
            flow_operand exception =
                web_variable(d, body->nodes[cil_entry_node(body, i, of_filter)].web);
            flow_emit(d->method, FLOW_OPAQUE, false, exception, FLOW_NONE, FLOW_NONE);
            flow_fork(d->method, of_filter ? clause->filter_or_type : clause->handler_begin);
        }
        if (d->regions.outer[i] == NO_INDEX)
            flow_stop(d->method);
        else
            flow_jump(d->method, body->count + d->regions.outer[i]);
    }
}

static void find_variable_traits(describer *d) {
    const cil_body *body = d->body;
    for (uint32_t i = 0; i < body->count; i++) {
        const cil_opcode *op = cil_opcode_of(&body->instructions[i]);
        if (!cil_names_argument(op) && !cil_names_local(op))
            continue;
        uint32_t variable = variable_of(body, &body->instructions[i]);
        uint8_t *traits = &d->traits[variable];
        if (op->role == ROLE_ARGUMENT_ADDRESS || op->role == ROLE_LOCAL_ADDRESS ||
            d->storage[variable] == CIL_PINNED ||
            (body->exposes_arguments && cil_names_argument(op)))
            *traits |= ADDRESS_TAKEN;
        if (op->pops && d->regions.runs_late && d->regions.runs_late[i])
            *traits |= WRITTEN_LATE;
        *traits |= SEEN | (op->pops || *traits & SEEN ? 0 : READ_FIRST);
    }
}

static void read_variables(task *t, describer *d) {
    const cil_body *body = d->body;
    cil_variables arguments = cil_read_arguments(t, body->code, &d->signature);
    cil_variables locals = d->analysis->locals =
        cil_read_locals(t, body->code->scope, body->view.locals_token);
    d->storage = arena_take_filled(&t->scratch, d->variable_count, 1, CIL_OTHER);
    d->traits = ARENA_ZEROS(&t->scratch, uint8_t, d->variable_count);
    d->stored_at = ARENA_ZEROS(&t->scratch, uint32_t, d->variable_count);
    for (uint32_t i = 0; i < MINIMUM(arguments.count, body->argument_count); i++)
        d->storage[i] = arguments.storage[i];
    for (uint32_t i = 0; i < MINIMUM(locals.count, body->local_count); i++)
        d->storage[body->argument_count + i] = locals.storage[i];
    // Without a signature, any local may be pinned, and then its stores matter.
    for (uint32_t i = locals.count; i < body->local_count; i++)
        d->traits[body->argument_count + i] = MAY_PIN;
    find_variable_traits(d);
}

static void describe_entry(describer *d) {
    const cil_body *body = d->body;
    flow_statement(d->method, true);
    flow_operand parameters[2];
    for (uint32_t i = 0; i < 2; i++)
        parameters[i] = flow_constant(d->method, flow_unknown());
    for (uint32_t i = 0; d->analysis->evaluator->depth && i < 2; i++) {
        uint32_t variable = d->signature.has_this + i;
        if (variable < body->argument_count)
            emit_store(d, flow_variable(d->method, variable), d->storage[variable],
                       (typed){parameters[i], cil_on_stack(d->storage[variable])}, false);
    }
    for (uint32_t variable = body->argument_count;
         body->view.zeroes_locals && variable < d->variable_count; variable++)
        if (d->traits[variable] & READ_FIRST && d->storage[variable] < CIL_OTHER)
            flow_emit(d->method, FLOW_COPY, false, flow_variable(d->method, variable),
                      integer(d, 0), FLOW_NONE);
}

cil_analysis *cil_describe(cil_evaluator *evaluator, const cil_code *code) {
    task *t = evaluator->task;
    arena *memory = &t->scratch;
    cil_analysis *analysis = ARENA_ARRAY(memory, cil_analysis, 1);
    analysis->body = cil_decode(t, code, cil_view_of(t, code));
    cil_body *body = &analysis->body;
    describer d = {analysis, body, &analysis->method, .signature = {.result = CIL_OTHER},
                   .variable_count = body->argument_count + body->local_count};
    if (!cil_trace_stack(t, body) ||
        (body->view.clauses.count && !cil_find_regions(t, body, &d.regions)))
        return NULL;
    read_variables(t, &d);
    d.web_type = ARENA_ZEROS(memory, uint8_t, body->node_count);
    d.web_read = ARENA_ZEROS(memory, bool, body->node_count);
    d.next_temporary = d.variable_count + 2 * body->node_count;
    analysis->evaluator = evaluator;
    analysis->handle = ARENA_ARRAY(memory, uint32_t, body->count);
    analysis->result = ARENA_ZEROS(memory, uint8_t, body->count);
    analysis->method = flow_method_create(t, d.next_temporary + MOST_TEMPORARIES * body->count,
                                          body->count + body->view.clauses.count,
                                          body->count + body->view.clauses.count);
    analysis->method.first_temporary = d.variable_count + body->node_count;
    analysis->method.call = cil_evaluate_call;
    analysis->method.call_context = analysis;
    describe_entry(&d);
    for (uint32_t i = 0; i < body->count; i++)
        describe_instruction(&d, i);
    flow_stop(d.method);
    describe_handlers(&d);
    t->work += body->count + d.variable_count;
    return d.failed ? NULL : analysis;
}

cil_analysis *cil_analyze(task *t, const cil_code *code, bool spares_stacked_branches) {
    cil_evaluator *evaluator = ARENA_ZEROS(&t->scratch, cil_evaluator, 1);
    evaluator->task = t;
    evaluator->spares_stacked_branches = spares_stacked_branches;
    cil_analysis *analysis = cil_describe(evaluator, code);
    if (analysis)
        analysis->solution = flow_solve(&analysis->method);
    return analysis;
}
