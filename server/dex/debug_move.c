// Making lines and locals follow the instructions of an edited method.
#include "dex/debug_stream.h"

bool dex_lines_follow_offsets(task *t, const dex_code *code, const dex_body *body) {
    cursor in = open_item(t, code);
    // With no item, Android 8 and later print the offset as the line.
    if (!cursor_left(&in))
        return code->scope->file && code->scope->file->program->has_mapping;
    if (is_outsized(&in, code))
        return true;
    read_header(&in, code->scope);
    if (cursor_u8(&in) != SAME_PC_SAME_LINE)
        return false;
    uint32_t last_pc = 0;
    while (last_pc < body->view.units && cursor_u8(&in) == NEXT_PC_NEXT_LINE)
        last_pc++;
    // No compiler starts a line inside an instruction, or in every unit of a method, by chance.
    return last_pc + 1 >= body->view.units || last_pc >= body->count ||
           body->instructions[last_pc].pc != last_pc;
}

// A local is named by the bytes of the opcode that started it; a parameter, by no bytes.
typedef struct {
    bytes wanted, written;
    bool in_scope;
    bool stale; // the instruction that last set it is gone
    bool shown, queued;
} local;

typedef struct {
    task *task;
    const dex_code *code;
    cursor in;
    writer writer;
    event read;             // the last event taken
    uint32_t position_line; // of the last position read
    bool position_pending;  // that position was in removed code
    buffer flags;           // opcodes that wait for the next position
    dense_numbering registers;
    VECTOR(local) locals;
    index_vector changed;
} mover;

static void put_pending_position(mover *m, uint32_t pc) {
    buffer_put(m->writer.out, m->flags.content.items, m->flags.content.count);
    m->flags.content.count = 0;
    put_position(&m->writer, pc, m->position_line);
    m->position_pending = false;
}

static local *change_local(mover *m, uint32_t register_number) {
    arena *memory = &m->task->scratch;
    uint32_t number = dense_number(memory, &m->registers, register_number);
    if (number == m->locals.count)
        VECTOR_PUSH(memory, m->locals, (local){0});
    local *changed = &m->locals.items[number];
    if (!changed->queued)
        VECTOR_PUSH(memory, m->changed, number);
    changed->queued = true;
    return changed;
}

static void put_changed_locals(mover *m, uint32_t pc) {
    for (uint32_t i = 0; i < m->changed.count; i++) {
        local *changed = &m->locals.items[m->changed.items[i]];
        bool visible = changed->in_scope && !changed->stale;
        bool same = changed->wanted.data == changed->written.data;
        changed->queued = false;
        if (visible == changed->shown && (same || !visible))
            continue;
        put_pc(&m->writer, pc);
        if (visible && !same) {
            buffer_put(m->writer.out, changed->wanted.data, changed->wanted.size);
            changed->written = changed->wanted;
        } else {
            buffer_u8(m->writer.out, visible ? RESTART_LOCAL : END_LOCAL);
            buffer_uleb(m->writer.out, m->registers.keys.items[m->changed.items[i]]);
        }
        changed->shown = visible;
    }
    m->changed.count = 0;
}

static void apply_to_local(mover *m, uint8_t opcode, uint32_t register_number, bytes encoded) {
    local *changed = change_local(m, register_number);
    // Ending a local that nothing started ends a parameter, which is shown from the start.
    if (opcode == END_LOCAL && !changed->wanted.data && !changed->in_scope)
        changed->shown = true;
    if (opcode == START_LOCAL || opcode == START_LOCAL_EXTENDED)
        changed->wanted = encoded;
    changed->in_scope = opcode != END_LOCAL;
}

// Runs the machine over all that applies up to the instruction. Positions at its own address are
// written one by one, since ART takes the first of several there and the last for what follows.
static void read_up_to(mover *m, const dex_instruction *instruction, uint32_t new_pc) {
    for (;; m->task->work++) {
        cursor after = m->in;
        event next = read_event(&after, m->code->scope, m->read);
        if (next.opcode == END_SEQUENCE || next.pc > instruction->pc)
            return;
        m->in = after;
        m->read = next;
        if (next.opcode >= FIRST_POSITION) {
            m->position_line = next.line;
            m->position_pending = true;
            if (next.pc == instruction->pc && !dex_is_removed(instruction))
                put_pending_position(m, new_pc);
        } else if (next.opcode >= SET_PROLOGUE_END) {
            buffer_put(&m->flags, next.encoded.data, next.encoded.size);
        } else if (next.opcode >= START_LOCAL && next.operand < m->code->body->view.registers) {
            apply_to_local(m, next.opcode, next.operand, next.encoded);
        }
    }
}

bytes dex_move_debug_info(task *t, const dex_code *code, arena *memory) {
    const dex_body *body = code->body;
    buffer out = {&t->scratch, {0}};
    mover m = {t, code, open_item(t, code), {&out, 0, 0, false}, .flags = {&t->scratch, {0}}};
    if (!cursor_left(&m.in))
        return (bytes){NULL, 0};
    const uint8_t *start = m.in.at;
    m.read.line = m.writer.line = read_header(&m.in, code->scope);
    buffer_put(&out, start, (size_t)(m.in.at - start));
    m.registers = dense_numbering_create(&t->scratch, body->view.registers);
    for (uint32_t i = 0; i < body->count; i++) {
        const dex_instruction *instruction = &body->instructions[i];
        const dex_opcode *op = dex_opcode_at(body, i);
        read_up_to(&m, instruction, body->new_pc[i]);
        if (!dex_is_removed(instruction)) {
            if (m.position_pending && (m.position_line != m.writer.line || !m.writer.has_position))
                put_pending_position(&m, body->new_pc[i]);
            put_changed_locals(&m, body->new_pc[i]);
        }
        if (op->flags & DEX_WRITES_A && instruction->fate != DEX_DEAD)
            change_local(&m, dex_register(op, dex_word_of(body, i), 0))->stale =
                instruction->fate == DEX_SKIPPED;
    }
    buffer_u8(&out, END_SEQUENCE);
    return (bytes){arena_copy(memory, out.content.items, out.content.count), out.content.count};
}
