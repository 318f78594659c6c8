// From an instruction's syntax to its effects. What is in doubt is taken as read, and as written
// on some condition.
#include "hexagon/function.h"

enum { WIDE_VECTOR = 128 };

static bool is_plain_register(const mir_operand *operand) {
    return operand->kind == OPERAND_REGISTER && is_single_register(operand->registers) &&
           !(operand->flags & (FLAG_UNDEFINED | FLAG_DEAD | FLAG_IMPLICIT));
}

// `role` is an initial from mode_operands().
static bool read_term(address *a, char role, const mir_operand *operand) {
    if (role == 'b' || role == 'i') {
        if (!is_plain_register(operand) || operand->flags & FLAG_WRITTEN)
            return false;
        *(role == 'b' ? &a->base : &a->index) = lowest_register(operand->registers);
        a->renamable |= operand->flags & FLAG_RENAMABLE ? operand->registers : 0;
        return true;
    }
    if (role == 's') {
        a->shift = (uint8_t)operand->number;
        return operand->kind == OPERAND_NUMBER && operand->number >= 0 && operand->number < 32;
    }
    a->offset = (int32_t)operand->number;
    if (operand->kind == OPERAND_GLOBAL)
        a->global = operand->name;
    return (operand->kind == OPERAND_GLOBAL || operand->kind == OPERAND_NUMBER) &&
           a->offset == operand->number;
}

static void check_operands(const mir_statement *s, uint32_t needed) {
    uint32_t given = 0;
    for (uint32_t i = s->result_count; i < s->operands.count && given < needed; i++) {
        const mir_operand *operand = &s->operands.items[i];
        if (operand->kind == OPERAND_WORD || operand->kind == OPERAND_BLOCK)
            MIR_FAIL(s->task, s->source, operand->text.data, "expected a register or a value");
        given += operand->kind != OPERAND_ANNOTATION && !(operand->flags & FLAG_IMPLICIT);
    }
    if (given < needed)
        MIR_FAIL(s->task, s->source, s->opcode.data, "%.*s needs %u source operands, but has %u",
                 (int)s->opcode.size, (const char *)s->opcode.data, needed, given);
}

// Only a wide vector can hold all of a 1024-bit access.
static uint8_t vector_size_of(const mir_statement *s, const opcode_family *family) {
    if (s->source->vector_size || family->range != RANGE_VECTOR)
        return (uint8_t)s->source->vector_size;
    return bytes_find(s->memory, "(s1024)") ? WIDE_VECTOR : 0;
}

static void describe_add(const mir_statement *s, uint32_t address_end, mir_instruction *out) {
    const mir_operand *result = &s->operands.items[0];
    if (s->result_count != 1 || !is_plain_register(result))
        return;
    for (uint32_t i = address_end; i < s->operands.count; i++)
        if (s->operands.items[i].kind != OPERAND_ANNOTATION)
            return;
    const address *a = &out->address;
    // A plain number in a register is seldom an address.
    out->removable = a->base != NO_REGISTER || a->global.size;
    out->result = lowest_register(result->registers);
    out->origin = a->index == NO_REGISTER && !a->global.size ? a->base : NO_REGISTER;
    out->distance = a->offset;
}

// Returns the number of operands that spell the address, or 0 if there is none to be had.
static uint32_t describe_address(const mir_statement *s, mir_instruction *out) {
    const opcode_family *family = out->form.family;
    const char *roles = mode_operands(out->form.mode);
    uint32_t count = (uint32_t)strlen(roles);
    uint32_t first = s->result_count + family->before;
    check_operands(s, family->before + count + family->after);
    out->address.base = out->address.index = NO_REGISTER;
    for (uint32_t i = 0; i < count; i++)
        if (!read_term(&out->address, roles[i], &s->operands.items[first + i]))
            return 0;
    out->has_address = true;
    if (!family->size)
        out->vector_size = vector_size_of(s, family);
    if (family->traits & TRAIT_ADD)
        describe_add(s, first + count, out);
    return count;
}

void mir_describe(const mir_statement *s, const hash_table *opcodes, mir_instruction *out,
                  register_set *renamable) {
    *out = (mir_instruction){.form = opcode_named(opcodes, s->opcode), .global_source = NO_INDEX};
    unsigned traits = out->form.family->traits;
    uint32_t address_count = traits & TRAIT_ADDRESS ? describe_address(s, out) : 0;
    uint32_t address_first = s->result_count + out->form.family->before;
    bool conditional = !opcode_is_architectural(s->opcode);
    register_set clobbered = traits & (TRAIT_CALL | TRAIT_ASSEMBLY) ? ALL_REGISTERS : 0;
    for (uint32_t i = 0; i < s->operands.count; i++) {
        const mir_operand *operand = &s->operands.items[i];
        register_set registers = operand->registers;
        *renamable |= operand->flags & FLAG_RENAMABLE ? registers : 0;
        if (operand->kind == OPERAND_CALL_MASK) {
            clobbered = ~CALLEE_SAVED_REGISTERS;
        } else if (operand->kind == OPERAND_WORD) {
            out->writes = out->other_reads = ALL_REGISTERS;
        } else if (operand->flags & FLAG_WRITTEN) {
            out->writes |= registers;
            // An implicit write of a pair often stands for a write of one half.
            if (!(operand->flags & FLAG_IMPLICIT) || traits & TRAIT_CALL)
                out->overwrites |= registers;
        } else {
            conditional |= (operand->flags & FLAG_PREDICATE) != 0;
            out->killed |= operand->killed.size ? registers : 0;
            if (i - address_first >= address_count && !(operand->flags & FLAG_UNDEFINED))
                out->other_reads |= registers;
        }
    }
    out->writes |= clobbered;
    if (conditional && !(traits & TRAIT_ALWAYS_WRITES))
        out->overwrites = 0;
    if (traits & TRAIT_DEBUG) {
        if (s->result_count || out->writes)
            MIR_FAIL(s->task, s->source, s->opcode.data,
                     "a debug instruction cannot write a register");
        out->described = out->other_reads;
        out->other_reads = out->writes = out->killed = 0;
    }
    out->reads = out->other_reads | (out->has_address ? address_registers(&out->address) : 0);
}
