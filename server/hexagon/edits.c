#include "hexagon/edits.h"

#include "base/buffer.h"
#include "hexagon/debug_values.h"

typedef struct {
    mir_function *function;
    task *task;
    mir_statement statement;
    mir_edits edits;
    register_set *outlives; // by instruction: registers whose value is still needed after it
    debug_repair *repairs;
} editor;

static void put_register(buffer *out, uint8_t number) {
    buffer_text(out, "$r");
    buffer_decimal(out, number);
}

static void put_offset(buffer *out, const address *a) {
    int64_t offset = a->offset;
    buffer_put(out, a->global.data, a->global.size);
    if (a->global.size && !offset)
        return;
    if (a->global.size)
        buffer_text(out, offset < 0 ? " - " : " + ");
    buffer_decimal(out, a->global.size && offset < 0 ? -offset : offset);
}

static void put_address(buffer *out, const mir_instruction *instruction, register_set outlives) {
    const address *a = &instruction->address;
    for (const char *role = mode_operands(instruction->form.mode); *role; role++) {
        if (*role == 'o') {
            put_offset(out, a);
        } else if (*role == 's') {
            buffer_decimal(out, a->shift);
        } else {
            uint8_t number = *role == 'b' ? a->base : a->index;
            buffer_text(out, outlives & register_bit(number) ? "" : "killed ");
            buffer_text(out, a->renamable & register_bit(number) ? "renamable " : "");
            put_register(out, number);
        }
        buffer_text(out, role[1] ? ", " : "");
    }
}

static void replace_with(editor *e, bytes old, const buffer *replacement) {
    VECTOR_PUSH(&e->task->keep, e->edits, (mir_edit){old, buffer_bytes(replacement)});
}

static void drop_kill_flags(editor *e, uint32_t first, uint32_t end, register_set registers) {
    for (uint32_t i = first; i < end; i++) {
        const mir_operand *operand = &e->statement.operands.items[i];
        if (operand->killed.size && operand->registers & registers)
            mir_replace(e->task, &e->edits, operand->killed, "");
    }
}

// Returns the first operand after the address.
static uint32_t edit_address(editor *e, uint32_t index, register_set wrongly_killed) {
    const mir_instruction *instruction = &e->function->instructions.items[index];
    const mir_statement *s = &e->statement;
    const opcode_family *family = instruction->form.family;
    address_mode old_mode = 0;
    while (!family->names[old_mode] || !bytes_are(s->opcode, family->names[old_mode]))
        old_mode++;
    // An add's promise not to wrap was made for its old operands.
    const uint8_t *start = family->traits & TRAIT_ADD ? s->flags : s->opcode.data;
    mir_replace(e->task, &e->edits, bytes_between(start, bytes_end(s->opcode)),
                family->names[instruction->form.mode]);
    uint32_t first = s->result_count + family->before;
    uint32_t end = first + (uint32_t)strlen(mode_operands(old_mode));
    drop_kill_flags(e, s->result_count, first, wrongly_killed);
    buffer text = {&e->task->keep, {0}};
    put_address(&text, instruction, e->outlives[index]);
    const mir_operand *operands = s->operands.items;
    replace_with(e, bytes_between(operands[first].text.data, bytes_end(operands[end - 1].text)),
                 &text);
    return end;
}

static void edit_instruction(editor *e, uint32_t index, register_set extended) {
    const mir_instruction *instruction = &e->function->instructions.items[index];
    register_set wrongly_killed = instruction->killed & extended & e->outlives[index];
    bool misdescribes = e->repairs && e->repairs[index].lost;
    if (instruction->removed) {
        mir_replace(e->task, &e->edits, instruction->line, "");
    } else if (misdescribes || instruction->rewritten || wrongly_killed) {
        mir_read_instruction(&e->statement, mir_trimmed(instruction->line));
        if (misdescribes)
            mir_edit_debug_value(&e->statement, e->repairs[index], &e->edits);
        uint32_t rest = instruction->rewritten ? edit_address(e, index, wrongly_killed)
                                               : e->statement.result_count;
        drop_kill_flags(e, rest, e->statement.operands.count, wrongly_killed);
    }
}

static void start_item(buffer *out) {
    buffer_text(out, out->content.count ? ", " : "");
}

static void put_registers(buffer *out, register_set registers) {
    for (; registers; registers &= registers - 1) {
        start_item(out);
        put_register(out, lowest_register(registers));
    }
}

static void edit_live_in_line(editor *e, bytes line, register_set gone, register_set added) {
    bytes list = mir_trimmed(line);
    list = bytes_between(list.data + strlen("liveins:"), bytes_end(list));
    mir_read_list(&e->statement, list, OPERAND_REGISTER);
    buffer items = {&e->task->scratch, {0}};
    const uint8_t *end = list.data;
    for (uint32_t i = 0; i < e->statement.operands.count; i++) {
        const mir_operand *operand = &e->statement.operands.items[i];
        end = bytes_end(operand->text);
        if (operand->registers & gone) {
            put_registers(&items, operand->registers & ~gone);
        } else {
            start_item(&items);
            buffer_put(&items, operand->text.data, operand->text.size);
        }
    }
    put_registers(&items, added);
    if (items.content.count)
        mir_replace(e->task, &e->edits, bytes_between(list.data, end),
                    arena_format(&e->task->keep, " %s", buffer_terminated(&items)));
    else
        mir_replace(e->task, &e->edits, line, "");
}

// Goes after the block's header, with the label's indentation and line break.
static void add_live_in_line(editor *e, bytes header, register_set added) {
    const uint8_t *end = bytes_end(header);
    bytes label = mir_take_line(&header);
    buffer items = {&e->task->scratch, {0}};
    buffer line = {&e->task->keep, {0}};
    put_registers(&items, added);
    buffer_put(&line, label.data, (size_t)(mir_trimmed(label).data - label.data));
    buffer_text(&line, end[-1] == '\n' ? "  liveins: " : "\n  liveins: ");
    buffer_text(&line, buffer_terminated(&items));
    buffer_text(&line, bytes_end(label)[-2] == '\r' ? "\r\n" : "\n");
    replace_with(e, (bytes){end, 0}, &line);
}

static void edit_live_ins(editor *e, const mir_block *current) {
    register_set gone = current->listed & ~current->to_list;
    register_set added = current->to_list & ~current->listed;
    if (!e->function->tracks_liveness && !current->listed)
        return;
    for (bytes rest = current->header; rest.size && (gone || added);) {
        bytes line = mir_take_line(&rest);
        if (bytes_start_with(mir_trimmed(line), "liveins:")) {
            edit_live_in_line(e, line, gone, added);
            added = 0;
        }
    }
    if (added)
        add_live_in_line(e, current->header, added);
}

static void edit_block(editor *e, uint32_t b) {
    const mir_function *f = e->function;
    const mir_block *current = &f->blocks.items[b];
    register_set live = mir_live_out(f, b);
    for (uint32_t i = current->end; i-- > current->first;) {
        e->outlives[i] = live & ~f->instructions.items[i].overwrites;
        live = e->outlives[i] | f->instructions.items[i].reads;
    }
    edit_live_ins(e, current);
    for (uint32_t i = current->first; i < current->end; i++)
        edit_instruction(e, i, current->extended);
}

mir_edits mir_plan_edits(mir_function *f) {
    task *t = f->task;
    editor e = {f, t, .statement = {t, f->source},
                .outlives = ARENA_ARRAY(&t->scratch, register_set, f->instructions.count),
                .repairs = mir_find_debug_repairs(f)};
    for (uint32_t b = 0; b < f->blocks.count; b++)
        edit_block(&e, b);
    t->work += f->instructions.count + f->graph.edge_count;
    return e.edits;
}

bytes mir_apply_edits(task *t, bytes text, const mir_edits *lists, uint32_t list_count) {
    size_t size = text.size;
    size_t edit_count = 0;
    for (const mir_edits *list = lists; list < lists + list_count; list++) {
        edit_count += list->count;
        for (uint32_t i = 0; i < list->count; i++)
            size += list->items[i].replacement.size - list->items[i].old.size;
    }
    if (!edit_count)
        return text;
    uint8_t *start = arena_take(&t->keep, size, 1);
    uint8_t *out = start;
    const uint8_t *copied = text.data;
    for (const mir_edits *list = lists; list < lists + list_count; list++) {
        for (uint32_t i = 0; i < list->count; i++) {
            const mir_edit *edit = &list->items[i];
            out = mempcpy(out, copied, (size_t)(edit->old.data - copied));
            out = mempcpy(out, edit->replacement.data, edit->replacement.size);
            copied = bytes_end(edit->old);
        }
    }
    memcpy(out, copied, (size_t)(bytes_end(text) - copied));
    t->work += edit_count + size / 1024;
    return (bytes){start, size};
}
