// The one pass that distrusts instructions. It checks structure only: types are the runtime's
// business, and code that fails them goes through as it came.
#include "dex/code.h"

#include "base/spread.h"
#include "dex/passes.h"

// What is known of a code unit.
enum {
    STARTS_INSTRUCTION = 1 << 0,
    STARTS_PAYLOAD = 1 << 1,
    CAN_THROW = 1 << 2,
    JUMPED_TO = 1 << 3, // by reachable code
    PAYLOAD_IN_USE = 1 << 4,
    REACHED = 1 << 5,
};

typedef struct {
    uint32_t source, target;
} jump;

typedef struct {
    task *task;
    dex_code *code;
    dex_code_view view;
    uint8_t *marks;
    VECTOR(jump) jumps;
    bool reachable; // by forward jumps alone, which is enough for most methods
    uint32_t unused_payloads;
    uint64_t cases;
} checker;

#define FAIL(c, pc, ...)                            \
    task_fail_at((c)->task, (c)->code->scope->name, \
                 (c)->code->offset + DEX_CODE_HEADER_SIZE + 2 * (size_t)(pc), __VA_ARGS__)

static uint32_t checked_target(const checker *c, uint32_t pc, int64_t offset) {
    if (pc + offset < 0 || pc + offset >= c->view.units)
        FAIL(c, pc, "a branch or handler leads outside its method");
    return (uint32_t)(pc + offset);
}

static void note_jump(checker *c, uint32_t pc, int64_t offset) {
    uint32_t target = checked_target(c, pc, offset);
    c->marks[target] |= c->reachable ? JUMPED_TO : 0;
    VECTOR_PUSH(&c->task->scratch, c->jumps, (jump){pc, target});
}

static uint32_t checked_payload_units(const checker *c, uint32_t pc) {
    uint64_t units = dex_payload_units(dex_word_at(&c->view, pc));
    if (units > c->view.units - pc)
        FAIL(c, pc, "a payload runs past the end of its method");
    return (uint32_t)units;
}

static const uint8_t *use_payload(checker *c, uint32_t pc, int32_t offset, uint16_t kind) {
    uint32_t at = checked_target(c, pc, offset);
    if (at % 2 || load16(dex_unit_at(&c->view, at)) != kind)
        FAIL(c, pc, "an instruction does not point at an aligned payload of its kind");
    checked_payload_units(c, at);
    c->unused_payloads -= !(c->marks[at] & PAYLOAD_IN_USE);
    c->marks[at] |= PAYLOAD_IN_USE;
    VECTOR_PUSH(&c->task->scratch, c->jumps, (jump){pc, at});
    return dex_unit_at(&c->view, at);
}

// Only switches that share a table can have this many, and they would be quadratic.
static bool has_too_many_cases(const checker *c) {
    return c->cases > 4 * (uint64_t)c->view.units;
}

static void check_switch(checker *c, uint32_t pc, uint64_t word) {
    bool packed = (word & 0xff) == DEX_OP_PACKED_SWITCH;
    dex_switch_table table =
        dex_view_switch(use_payload(c, pc, dex_literal(dex_opcode_of(word), word),
                                    packed ? DEX_PACKED_PAYLOAD : DEX_SPARSE_PAYLOAD));
    c->code->traits |= DEX_HAS_BRANCH;
    c->cases += table.count;
    if (has_too_many_cases(c)) {
        c->code->traits |= DEX_FROZEN;
        return;
    }
    for (uint32_t i = 0; i < table.count; i++) {
        if (i && dex_case_key(&table, i - 1) >= dex_case_key(&table, i))
            FAIL(c, pc, "the keys of a switch do not ascend");
        note_jump(c, pc, dex_case_offset(&table, i));
    }
}

static void note_id(atomic_bool *flags, uint32_t index) {
    if (flags)
        set_shared_flag(&flags[index]);
}

static void check_call(const checker *c, uint32_t pc, uint64_t word) {
    const dex_opcode *op = dex_opcode_of(word);
    uint32_t count = dex_argument_count(op, word);
    bool is_range = op->flags & DEX_RANGE;
    if (count > 5 && !is_range)
        FAIL(c, pc, "a call has %u arguments where five fit", count);
    if (op->units == 4 && word >> 48 >= c->code->scope->id_counts[DEX_PROTO_ID])
        FAIL(c, pc, "a call's prototype index is out of range");
    uint32_t highest = 0;
    if (is_range) {
        highest = dex_argument(op, word, count) - 1;
    } else {
        uint32_t nibbles = (uint32_t)(word >> 32 & 0xffff) | (uint32_t)(word & 0xf00) << 8;
        nibbles &= (1U << 4 * count) - 1;
#pragma GCC unroll 5
        for (int i = 0; i < 5; i++)
            highest = MAXIMUM(highest, nibbles >> 4 * i & 0xf);
    }
    if (UNLIKELY(highest >= c->view.registers && count))
        FAIL(c, pc, "register v%u is not among the method's %u", highest, c->view.registers);
}

static void check_operands(const checker *c, uint32_t pc, uint64_t word) {
    const dex_opcode *op = dex_opcode_of(word);
    uint32_t needed = 0;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        needed = MAXIMUM(needed, dex_register(op, word, i) + op->spans[i]);
    if (UNLIKELY(op->units > c->view.units - pc))
        FAIL(c, pc, "an instruction runs past the end of its method");
    if (UNLIKELY(needed > c->view.registers))
        FAIL(c, pc, "register v%u is not among the method's %u", needed - 1, c->view.registers);
    if (UNLIKELY(dex_index(op, word) >= c->code->scope->id_counts[op->id_kind]))
        FAIL(c, pc, "an instruction's index %u is out of range", dex_index(op, word));
}

static void check_by_role(checker *c, uint32_t pc, uint64_t word, uint64_t previous) {
    const dex_opcode *op = dex_opcode_of(word);
    const dex_scope *scope = c->code->scope;
    switch (op->role) {
    case DEX_INVALID:
        FAIL(c, pc, "0x%02x is not a dex opcode", (unsigned)(word & 0xff));
    case DEX_MOVE_RESULT:
        if (dex_opcode_of(previous)->id_kind == DEX_METHOD_ID)
            note_id(scope->result_is_used, dex_index(dex_opcode_of(previous), previous));
        break;
    case DEX_NOP:
        c->code->traits |= DEX_HAS_NOP;
        break;
    case DEX_INSTANCE_OF:
        c->code->traits |= DEX_HAS_INSTANCE_OF;
        break;
    case DEX_OBJECT_CONSTANT:
        if (op->id_kind == DEX_STRING_ID)
            note_id(scope->string_is_loaded, dex_index(op, word));
        break;
    case DEX_STATIC_GET:
        note_id(scope->field_is_read, dex_index(op, word));
        break;
    case DEX_STATIC_PUT:
        note_id(scope->field_is_written, dex_index(op, word));
        break;
    case DEX_CALL:
        check_call(c, pc, word);
        break;
    case DEX_IF:
    case DEX_GOTO:
        c->code->traits |= op->role == DEX_IF ? DEX_HAS_BRANCH : 0;
        note_jump(c, pc, dex_literal(op, word));
        break;
    case DEX_SWITCH:
        check_switch(c, pc, word);
        break;
    case DEX_FILL_ARRAY:
        use_payload(c, pc, dex_literal(op, word), DEX_ARRAY_PAYLOAD);
        break;
    default:
        break;
    }
}

static void check_instructions(checker *c) {
    uint64_t previous = 0;
    uint32_t steps = 0;
    for (uint32_t pc = 0; pc < c->view.units; steps++) {
        uint64_t word = dex_word_at(&c->view, pc);
        const dex_opcode *op = dex_opcode_of(word);
        if (UNLIKELY(dex_is_payload(word))) {
            if (c->reachable)
                FAIL(c, pc, "execution runs into a payload");
            c->marks[pc] |= STARTS_PAYLOAD;
            c->unused_payloads++;
            pc += checked_payload_units(c, pc);
            continue;
        }
        c->reachable |= (c->marks[pc] & JUMPED_TO) != 0;
        c->marks[pc] |= STARTS_INSTRUCTION | (op->flags & DEX_THROWS ? CAN_THROW : 0) |
                        (c->reachable ? REACHED : 0);
        if (UNLIKELY(!c->reachable && op->role != DEX_NOP))
            c->code->traits |= DEX_MAY_HAVE_DEAD_CODE;
        check_operands(c, pc, word);
        check_by_role(c, pc, word, previous);
        c->reachable &= !(op->flags & DEX_STOPS);
        previous = word;
        pc += op->units;
    }
    if (c->reachable)
        FAIL(c, c->view.units, "execution runs off the end of a method");
    c->task->work += steps;
}

// Returns whether some code is reached only by a backward jump.
static bool check_jumps(const checker *c) {
    bool reaches_more = false;
    for (uint32_t i = 0; i < c->jumps.count; i++) {
        jump taken = c->jumps.items[i];
        uint8_t marks = c->marks[taken.target];
        if (!(marks & (STARTS_INSTRUCTION | STARTS_PAYLOAD)))
            FAIL(c, taken.source, "a branch or handler leads into the middle of an instruction");
        if (marks & STARTS_PAYLOAD && marks & JUMPED_TO)
            FAIL(c, taken.source, "a branch or handler leads into a payload");
        reaches_more |= (marks & (JUMPED_TO | REACHED)) == JUMPED_TO;
    }
    c->task->work += c->jumps.count;
    return reaches_more;
}

// Dead code may lead anywhere, so this takes an exact search.
static void check_every_path(const checker *c) {
    dex_body body = dex_decode(c->task, c->code);
    const bool *reached = dex_find_reached(c->task, &body);
    for (uint32_t i = 0; i <= body.count; i++)
        if (reached[i] && dex_is_removed(&body.instructions[i]))
            FAIL(c, body.instructions[i].pc, "execution runs %s",
                 i < body.count ? "into a payload" : "off the end of a method");
}

static void check_tries(const checker *c, const dex_catches *catches) {
    for (uint32_t i = 0; i < catches->tries.count; i++) {
        dex_try range = catches->tries.items[i];
        if (!(c->marks[range.start] & (STARTS_INSTRUCTION | STARTS_PAYLOAD)))
            FAIL(c, range.start, "a try range starts in the middle of an instruction");
        uint8_t within = 0;
        for (uint32_t pc = range.start; pc < range.end; pc++)
            within |= c->marks[pc];
        if (!(within & CAN_THROW))
            c->code->traits |= DEX_MAY_HAVE_DEAD_CODE;
    }
}

void dex_check_code(task *t, dex_code *code) {
    checker c = {t, code, dex_view_code(code), .reachable = true};
    if (c.view.arguments > c.view.registers)
        task_fail_at(t, code->scope->name, code->offset,
                     "a method has more arguments than registers");
    c.marks = ARENA_ZEROS(&t->scratch, uint8_t, c.view.units);
    dex_catches catches = dex_read_catches(t, code);
    for (uint32_t i = 0; i < catches.handlers.count; i++) {
        dex_handler handler = catches.handlers.items[i];
        uint32_t target = checked_target(&c, 0, handler.target);
        if (handler.type != NO_INDEX && handler.type >= code->scope->id_counts[DEX_TYPE_ID])
            FAIL(&c, target, "a handler catches type %u, which is out of range", handler.type);
        note_jump(&c, target, 0);
    }
    check_instructions(&c);
    bool reaches_more = check_jumps(&c);
    check_tries(&c, &catches);
    if (reaches_more && !has_too_many_cases(&c))
        check_every_path(&c);
    if (c.unused_payloads)
        code->traits |= DEX_MAY_HAVE_DEAD_CODE;
}
