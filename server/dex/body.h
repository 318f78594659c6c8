// A method decoded for editing. Passes only change fates and targets: registers and the order of
// instructions stay, and nothing is renumbered until dex_assemble() lays the result out.
#pragma once

#include "base/buffer.h"
#include "dex/code.h"

typedef enum {
    DEX_KEPT,
    DEX_JUMPS,    // replaced by a goto to its target
    DEX_REPLACED, // by the load of its value
    DEX_SKIPPED,  // removed; control goes on to the next instruction
    DEX_DEAD,     // removed; control never gets here. Payloads too: they follow their users.
} dex_fate;

typedef struct {
    uint32_t pc;
    uint32_t target; // an instruction; for a kept switch, its first entry in `cases`
    uint32_t list;   // the handlers that cover it, if it can throw; else NO_INDEX
    uint8_t opcode;
    uint8_t fate; // a dex_fate
    bool was_target;
    bool loads;    // its register gets the number in `target`: after it if kept, or in its place
    bool is_jumbo; // a const-string that needs the wide form
} dex_instruction;

typedef struct dex_body {
    dex_code_view view;
    dex_instruction *instructions; // and a dead one that stands for the end
    uint32_t count;
    index_vector cases;
    dex_catches catches;
    uint32_t branches_folded;
    // Set by dex_assemble().
    bytes item;
    uint32_t *new_pc; // by instruction; a removed one has that of the next that is kept
    uint32_t tries_removed;
    bytes debug_info; // set by the writer's caller; empty if the method has none
} dex_body;

// Decodes into scratch memory.
dex_body dex_decode(task *t, const dex_code *code);

dex_body dex_copy_body(arena *memory, const dex_body *original);

// Copies a decoded body into lasting memory as the code's edit. Returns NULL, and counts why, if
// the method has to keep its offsets.
dex_body *dex_begin_edit(task *t, dex_code *code, const dex_body *decoded);

// The code's edit, begun if need be; or NULL as above.
dex_body *dex_edit(task *t, dex_code *code);

// For reading: the code with `item`, if there is one, in place of its own. `storage` must outlive
// the result.
dex_code dex_code_with_item(const dex_code *code, bytes item, dex_scope *storage);

// The code as it is now, edited or not.
static inline dex_code dex_current_code(const dex_code *code, dex_scope *storage) {
    return dex_code_with_item(code, code->body ? code->body->item : (bytes){NULL, 0}, storage);
}

static inline const dex_opcode *dex_opcode_at(const dex_body *body, uint32_t i) {
    return &DEX_OPCODES[body->instructions[i].opcode];
}

static inline uint64_t dex_word_of(const dex_body *body, uint32_t i) {
    return dex_word_at(&body->view, body->instructions[i].pc);
}

static inline bool dex_is_removed(const dex_instruction *instruction) {
    return instruction->fate == DEX_SKIPPED || instruction->fate == DEX_DEAD;
}

// The role that an instruction has after the edits so far.
static inline dex_role dex_role_now(const dex_instruction *instruction) {
    if (dex_is_removed(instruction))
        return DEX_NOP;
    if (instruction->fate == DEX_REPLACED)
        return DEX_CONSTANT;
    return instruction->fate == DEX_JUMPS ? DEX_GOTO : DEX_OPCODES[instruction->opcode].role;
}

typedef struct {
    uint32_t *items;
    uint32_t count;
} dex_targets;

// Where the instruction can jump to now.
static inline dex_targets dex_targets_of(const dex_body *body, uint32_t i) {
    dex_instruction *instruction = &body->instructions[i];
    dex_role role = dex_role_now(instruction);
    if (role != DEX_SWITCH)
        return (dex_targets){&instruction->target, role == DEX_GOTO || role == DEX_IF};
    uint32_t count = dex_switch_at(&body->view, instruction->pc).count;
    return (dex_targets){count ? body->cases.items + instruction->target : &instruction->target,
                         count};
}

// Whether control can go on to the next instruction now. It passes over dead code, which may lie
// between a dropped jump and its target.
static inline bool dex_goes_on(const dex_instruction *instruction) {
    return instruction->fate == DEX_KEPT ? !(DEX_OPCODES[instruction->opcode].flags & DEX_STOPS)
                                         : instruction->fate != DEX_JUMPS;
}

// Whether instruction `i` is an if-eqz or if-nez on the result of the instance-of at `test`. ART's
// verifier narrows the tested register's type there, if the two are adjacent.
bool dex_branches_on_type_test(const dex_body *body, uint32_t test, uint32_t i);
