// A body decoded into instructions, with the evaluation stack traced through it. It lives in
// scratch memory.
//
// Each value on the stack is a node: the instruction that pushed it, or the start of a handler. A
// stack is a chain of nodes, so it costs nothing to copy. Nodes that meet in one stack slot at a
// join form a web, which stands to the stack as a variable does to a register machine.
#pragma once

#include "cil/code.h"

enum { CIL_EMPTY_STACK = 0, CIL_FIRST_NODE };

#define CIL_UNREACHED NO_INDEX

typedef struct {
    uint32_t pc;
    uint32_t operand; // for a branch, its target's number; for a switch, its first entry in `cases`
    uint32_t top;     // the stack before it, or CIL_UNREACHED
    uint16_t code, pops;
    bool pushes, is_target;
} cil_instruction;

typedef struct {
    uint32_t below, depth;
    uint32_t web;   // after tracing, the node that stands for its web
    bool is_joined; // the web has more than one node
} cil_node;

typedef struct {
    const cil_code *code;
    cil_view view;
    cil_instruction *instructions; // one more marks the end
    uint32_t count;
    index_vector cases;
    uint32_t argument_count, local_count; // one past the highest that the code names
    bool exposes_arguments, allocates_on_stack;
    bool loops_with_stack; // a value may reach an instruction before the one that pushed it
    cil_node *nodes;
    uint32_t node_count, max_stack;
} cil_body;

// The view's IL has been checked, or written by us.
cil_body cil_decode(task *t, const cil_code *code, cil_view view);

// The clauses, by the instruction at which their try starts.
index_groups cil_clauses_by_start(task *t, const cil_body *body);

// False if the stack underflows, differs in depth at a join, or control runs off the end.
bool cil_trace_stack(task *t, cil_body *body);

// Whether one forward pass can know the stack everywhere (ECMA-335 III.1.7.5).
bool cil_keeps_backward_branch_rule(task *t, const cil_body *body);

static inline const cil_opcode *cil_opcode_of(const cil_instruction *instruction) {
    return &CIL_OPCODE_TABLE[instruction->code];
}

static inline uint32_t cil_node_of(uint32_t instruction) {
    return CIL_FIRST_NODE + instruction;
}

// The exception that a clause's handler, or its filter, starts with.
static inline uint32_t cil_entry_node(const cil_body *body, uint32_t clause, bool of_filter) {
    return CIL_FIRST_NODE + body->count + 2 * clause + of_filter;
}

typedef struct {
    const uint32_t *items;
    uint32_t count;
} cil_targets;

static inline cil_targets cil_targets_of(const cil_body *body, uint32_t i) {
    const cil_instruction *instruction = &body->instructions[i];
    if (instruction->code == OP_SWITCH)
        return (cil_targets){body->cases.items + instruction->operand,
                             load32(body->view.il.data + instruction->pc + 1)};
    return (cil_targets){&instruction->operand, cil_has_target(cil_opcode_of(instruction))};
}

typedef struct {
    uint32_t count;
    uint8_t *storage; // of each
    bytes *types;     // for locals, the signature of each
} cil_variables;

// Without a signature the count is 0. `result` is left alone then.
cil_variables cil_read_arguments(task *t, const cil_code *code, cil_use *result);
cil_variables cil_read_locals(task *t, const cil_scope *scope, uint32_t token);
