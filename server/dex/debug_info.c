// Checking an item, and copying it with other ids.
#include "dex/debug_stream.h"

void dex_skip_debug_info(cursor *in, const dex_scope *scope) {
    cursor local = *in;
    read_header(&local, scope);
    for (uint8_t opcode; (opcode = cursor_u8(&local)) != END_SEQUENCE;)
        if (opcode < FIRST_POSITION)
            read_operands(&local, scope, opcode);
    in->at = local.at;
}

static void copy_index(cursor *in, dex_id_kind kind, const dex_transcoder *to) {
    uint32_t stored = cursor_uleb(in);
    buffer_uleb(to->out, stored ? to->map(to->context, kind, stored - 1) + 1 : 0);
}

// Any event but a position or an advance.
static void copy_event(cursor in, event copied, const dex_transcoder *to) {
    in.at = copied.encoded.data + 1;
    buffer_u8(to->out, copied.opcode);
    if (copied.opcode <= RESTART_LOCAL)
        buffer_uleb(to->out, cursor_uleb(&in));
    for (int i = 0; in.at < copied.encoded.data + copied.encoded.size; i++)
        copy_index(&in, i == 1 ? DEX_TYPE_ID : DEX_STRING_ID, to);
}

typedef struct {
    cursor in;
    const dex_scope *scope;
    event next;
    uint32_t line;
    bool has_line;
} line_reader;

// ART takes the first of several positions at an address, and the last for what follows.
static inline void copy_line(line_reader *r, uint32_t old_pc, uint32_t new_pc, writer *w) {
    for (bool is_exact = false; !is_exact && r->next.pc <= old_pc && r->next.opcode != END_SEQUENCE;
         r->next = read_event(&r->in, r->scope, r->next)) {
        if (r->next.opcode < FIRST_POSITION)
            continue;
        is_exact = r->next.pc == old_pc;
        r->has_line = true;
        r->line = r->next.line;
    }
    if (r->has_line && (!w->has_position || r->line != w->line))
        put_position(w, new_pc, r->line);
}

// Only an instruction that can throw shows in a stack trace. Each gets the line that it had, in as
// few entries as will do.
static void copy_lines(cursor in, const dex_code *code, event start, writer *w) {
    line_reader r = {in, code->scope};
    r.next = read_event(&r.in, r.scope, start);
    const dex_body *body = code->body;
    for (uint32_t i = 0; body && i < body->count; i++)
        if (body->instructions[i].fate == DEX_KEPT && dex_opcode_at(body, i)->flags & DEX_THROWS)
            copy_line(&r, body->instructions[i].pc, body->new_pc[i], w);
    dex_code_view view = dex_view_code(code);
    for (uint32_t pc = 0; !body && pc < view.units;) {
        uint64_t word = dex_word_at(&view, pc);
        if (dex_opcode_of(word)->flags & DEX_THROWS)
            copy_line(&r, pc, pc, w);
        pc += dex_units(word);
    }
}

void dex_copy_debug_info(task *t, const dex_code *code, dex_debug_detail detail,
                         const dex_transcoder *to) {
    cursor in = open_item(t, code);
    if (!cursor_left(&in))
        return;
    // Lines that a mapping file explains are all kept, which also keeps shared items alike.
    bool keeps_all = (detail == DEX_WITH_LOCALS || code->scope->file->program->has_mapping) &&
                     !is_outsized(&in, code);
    if (keeps_all && code->body)
        in = cursor_open(t, code->scope->name, dex_move_debug_info(t, code, &t->scratch), 0,
                         "debug information");
    event at = {.line = cursor_uleb(&in)};
    uint32_t parameters = cursor_uleb(&in);
    buffer_uleb(to->out, at.line);
    buffer_uleb(to->out, parameters);
    for (uint32_t i = 0; i < parameters; i++) {
        if (detail == DEX_LINES_ONLY) {
            cursor_uleb(&in);
            buffer_u8(to->out, 0);
        } else {
            copy_index(&in, DEX_STRING_ID, to);
        }
    }
    writer w = {to->out, 0, at.line, false};
    if (!keeps_all)
        copy_lines(in, code, at, &w);
    while (keeps_all && (at = read_event(&in, code->scope, at)).opcode != END_SEQUENCE) {
        if (at.opcode >= FIRST_POSITION) {
            put_position(&w, (uint32_t)at.pc, at.line);
        } else if (at.opcode >= START_LOCAL && detail == DEX_WITH_LOCALS) {
            put_pc(&w, (uint32_t)at.pc);
            copy_event(in, at, to);
        }
    }
    buffer_u8(to->out, END_SEQUENCE);
    if (!w.has_position && detail == DEX_LINES_ONLY)
        to->out->content.count = 0;
}
