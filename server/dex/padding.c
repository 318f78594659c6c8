// D8 pads a debug build for the debugger: nops for lines to stop at, and values that only show in
// local variables. Once the locals are dropped, that is of no use.
//
//     const/4 v2, 0        # $i$f$isEmpty
//     move-object v3, v8   # $this$isEmpty, never read
//     nop
//
// Nearly all of it is in methods with a nop, so only those are looked at. Registers past the 64th
// count as always read. A method whose loops take more than a few sweeps stays as it is, so time is
// linear.
#include "dex/debug_info.h"
#include "dex/file.h"
#include "dex/passes.h"

enum {
    TRACKED_REGISTERS = 64,
    MOST_SWEEPS = 6,
    // For older runtimes, D8 also writes such instructions to avoid compiler faults.
    OLDEST_API = 24,
};

typedef uint64_t register_set;

typedef struct {
    register_set reads, writes;
    register_set live; // before it
    bool is_optional;  // it has no effect but its writes
} effect;

static register_set registers_from(uint32_t first, uint32_t count) {
    if (first >= TRACKED_REGISTERS)
        return 0;
    return (count >= TRACKED_REGISTERS ? ~UINT64_C(0) : (UINT64_C(1) << count) - 1) << first;
}

static effect effect_of(const dex_body *body, uint32_t i) {
    const dex_instruction *instruction = &body->instructions[i];
    if (instruction->fate != DEX_KEPT)
        return (effect){0};
    const dex_opcode *op = dex_opcode_at(body, i);
    uint64_t word = dex_word_of(body, i);
    uint32_t first = dex_register(op, word, 0);
    register_set a = registers_from(first, op->spans[0]);
    effect found = {op->flags & DEX_READS_A ? a : 0, op->flags & DEX_WRITES_A ? a : 0, 0,
                    (op->flags & (DEX_PURE | DEX_THROWS | DEX_WRITES_A)) ==
                            (DEX_PURE | DEX_WRITES_A) &&
                        first + op->spans[0] <= TRACKED_REGISTERS};
    found.is_optional |= op->role == DEX_NOP;
    for (int which = 1; which < 3; which++)
        found.reads |= registers_from(dex_register(op, word, which), op->spans[which]);
    if (op->role == DEX_CALL && op->flags & DEX_RANGE)
        found.reads |= registers_from(dex_argument(op, word, 0), dex_argument_count(op, word));
    else if (op->role == DEX_CALL)
        for (uint32_t k = 0; k < dex_argument_count(op, word); k++)
            found.reads |= registers_from(dex_argument(op, word, k), 1);
    return found;
}

// One pass backwards. Returns whether what it found could change an instruction that it had passed.
static bool sweep(const dex_body *body, effect *effects, register_set *caught) {
    const dex_catches *catches = &body->catches;
    bool has_changed = false;
    bool looks_back = catches->tries.count;
    for (uint32_t list = 0; list + 1 < catches->first_handler.count; list++)
        for (uint32_t k = catches->first_handler.items[list];
             k < catches->first_handler.items[list + 1]; k++)
            caught[list] |= effects[catches->handlers.items[k].target].live;
    for (uint32_t i = body->count; i-- > 0;) {
        const dex_instruction *instruction = &body->instructions[i];
        effect *e = &effects[i];
        register_set live = dex_goes_on(instruction) ? effects[i + 1].live : 0;
        dex_targets targets = dex_targets_of(body, i);
        for (uint32_t k = 0; k < targets.count; k++) {
            live |= effects[targets.items[k]].live;
            looks_back |= targets.items[k] <= i;
        }
        if (!e->is_optional || live & e->writes)
            live = (live & ~e->writes) | e->reads;
        if (instruction->list != NO_INDEX)
            live |= caught[instruction->list];
        has_changed |= live != e->live;
        e->live = live;
    }
    return has_changed && looks_back;
}

static bool skip_padding(task *t, dex_body *body) {
    effect *effects = ARENA_ARRAY(&t->scratch, effect, (size_t)body->count + 1);
    register_set *caught =
        ARENA_ZEROS(&t->scratch, register_set, body->catches.first_handler.count);
    for (uint32_t i = 0; i <= body->count; i++)
        effects[i] = effect_of(body, i);
    for (int sweeps = 1; sweep(body, effects, caught); sweeps++) {
        t->work += body->count + body->cases.count + body->catches.handlers.count;
        if (sweeps == MOST_SWEEPS)
            return false;
    }
    bool has_padding = false;
    for (uint32_t i = 0; i < body->count; i++) {
        if (!effects[i].is_optional || effects[i + 1].live & effects[i].writes)
            continue;
        body->instructions[i].fate = DEX_SKIPPED;
        has_padding = true;
    }
    t->work += body->count;
    return has_padding;
}

void dex_remove_padding(task *t, dex_code *code) {
    const dex_program *program = code->scope->file->program;
    if (!program->is_debug_build || program->is_reachability_sensitive || program->has_mapping ||
        code->scope->oldest_api < OLDEST_API ||
        (code->traits & (DEX_HAS_NOP | DEX_FROZEN)) != DEX_HAS_NOP)
        return;
    dex_body body = code->body ? dex_copy_body(&t->scratch, code->body) : dex_decode(t, code);
    if (!skip_padding(t, &body) || dex_lines_follow_offsets(t, code, &body))
        return;
    code->body = arena_copy(&t->scratch, &body, sizeof body);
    dex_remove_unreachable(t, code);
    dex_assemble_into(t, code, &t->scratch);
}
