// Encodes what stays of one class. It runs twice: once to learn which ids the class uses, and once,
// when those have their new numbers, for real.
#include "dex/repack.h"

#include "dex/annotations.h"
#include "dex/finish_code.h"
#include "dex/passes.h"

// Past this, widening its strings could push a method's branches out of range.
enum { LARGEST_WIDENED_METHOD = 20000 };

typedef struct {
    task *task;
    const dex_tracer *tracer;
    const dex_file *file;
    dex_transcoder to;
    bool is_final;
    dex_packed_class *packed;
} packer;

static uint32_t map(const packer *p, dex_id_kind kind, uint32_t index) {
    return p->to.map(p->to.context, kind, index);
}

// Returns what has been written, and starts afresh.
static bytes take_item(const packer *p) {
    bytes item = buffer_bytes(p->to.out);
    p->to.out->content.count = 0;
    item.data = p->is_final ? arena_copy(&p->task->keep, item.data, item.size) : NULL;
    return item;
}

static dex_packed_set pack_set(const packer *p, uint32_t item, uint32_t set, bool on_parameter) {
    uint32_t count = set ? load32(dex_at(p->file, set)) : 0;
    dex_packed_set packed = {NULL, 0};
    for (uint32_t i = 0; i < count; i++) {
        dex_annotation annotation = dex_annotation_in(p->task, p->file, set, i);
        if (!dex_copy_kept_annotation(p->task, p->tracer, item, p->file, annotation, on_parameter,
                                      &p->to)) {
            p->to.out->content.count = 0;
            continue;
        }
        if (!packed.items)
            packed.items =
                ARENA_ARRAY(p->is_final ? &p->task->keep : &p->task->scratch, bytes, count - i);
        packed.items[packed.count++] = take_item(p);
    }
    p->task->work += count;
    return packed;
}

static void pack_parameter_annotations(const packer *p, uint32_t item, uint32_t list,
                                       dex_packed_member *member) {
    uint32_t count = member->parameter_count = list ? load32(dex_at(p->file, list)) : 0;
    dex_packed_set *sets = ARENA_ARRAY(&p->task->scratch, dex_packed_set, count);
    bool any = false;
    for (uint32_t i = 0; i < count; i++) {
        sets[i] = pack_set(p, item, load32(dex_at(p->file, list + 4 + 4 * i)), true);
        any |= sets[i].count != 0;
    }
    if (any && p->is_final)
        member->parameters = arena_copy(&p->task->keep, sets, count * sizeof *sets);
}

// A method that only has to resolve throws null.
static void put_stub(buffer *out, const dex_code *code) {
    uint32_t arguments = dex_view_code(code).arguments;
    const uint32_t units[] = {MAXIMUM(arguments, 1), arguments,   0, 0, 0, 0, 2, 0,
                              DEX_OP_CONST_4,        DEX_OP_THROW};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        buffer_u16(out, units[i]);
}

static bool can_widen(const dex_code *code) {
    return code->method != DEX_SHARED_CODE && !(code->traits & DEX_FROZEN) &&
           !code->scope->file->program->has_mapping && code->size / 2 < LARGEST_WIDENED_METHOD;
}

static void put_code(const packer *p, const dex_code *code, bytes item) {
    dex_scope storage;
    dex_code current = dex_code_with_item(code, item, &storage);
    dex_code_view view = dex_view_code(&current);
    buffer *out = p->to.out;
    buffer_put(out, view.item, DEX_CODE_HEADER_SIZE + 2 * (size_t)view.units);
    store32(out->content.items + DEX_CODE_DEBUG_AT, 0);
    bool has_narrow_string = false;
    for (uint32_t pc = 0; pc < view.units; p->task->work++) {
        uint64_t word = dex_word_at(&view, pc);
        const dex_opcode *op = dex_opcode_of(word);
        uint8_t *at = out->content.items + DEX_CODE_HEADER_SIZE + 2 * (size_t)pc;
        uint32_t index = dex_index(op, word);
        pc += dex_units(word);
        if (op->id_kind == DEX_NO_ID)
            continue;
        if (op->id_kind == DEX_FIELD_ID &&
            p->tracer
                ->is_unread[dex_member_number(p->tracer->model, p->file, DEX_FIELD_ID, index)]) {
            store32(at, DEX_OP_NOP);
            continue;
        }
        index = map(p, op->id_kind, index);
        if (UNLIKELY(p->is_final && index > op->index_mask))
            DEX_FAIL(p->task, p->file, dex_at(p->file, code->offset),
                     "this method cannot reach a string in the repacked file");
        if (UNLIKELY(op->index_mask > UINT16_MAX))
            store32(at + 2, index);
        else
            store16(at + 2, (uint16_t)index);
        has_narrow_string |= (word & 0xff) == DEX_OP_CONST_STRING;
        if (op->units == 4)
            store16(at + 6, (uint16_t)map(p, DEX_PROTO_ID, (uint32_t)(word >> 48)));
    }
    p->packed->is_rigid |= has_narrow_string && !can_widen(code);
    dex_catches catches = dex_read_catches(p->task, &current);
    for (dex_handler *handler = catches.handlers.items;
         handler < catches.handlers.items + catches.handlers.count; handler++)
        if (handler->type != NO_INDEX)
            handler->type = map(p, DEX_TYPE_ID, handler->type);
    if (!dex_put_catches(p->task, out, &catches) && p->is_final)
        DEX_FAIL(p->task, p->file, dex_at(p->file, code->offset),
                 "this method's handlers do not fit after repacking");
}

static dex_packed_member pack_member(const packer *p, uint32_t number, dex_id_kind kind,
                                     uint32_t id) {
    const dex_member *member =
        &(kind == DEX_FIELD_ID ? &p->file->fields : &p->file->methods)->members[id];
    uint32_t item = shake_member_item(&p->tracer->model->base, number);
    dex_packed_member packed = {map(p, kind, id), member->access, .list = member->list,
                                .annotations = pack_set(p, item, member->annotations, false)};
    pack_parameter_annotations(p, item, member->parameter_annotations, &packed);
    if (kind == DEX_FIELD_ID || member->item == NO_INDEX)
        return packed;
    const dex_code *code = &p->file->codes[member->item];
    if (!shake_member_is(&p->tracer->graph, number, SHAKE_LIVE)) {
        put_stub(p->to.out, code);
        packed.code = take_item(p);
        return packed;
    }
    packed.shares_code = code->method == DEX_SHARED_CODE;
    dex_finished_code finished = dex_finished_code_of(p->task, p->tracer, code, p->to);
    put_code(p, code, finished.item);
    packed.code = take_item(p);
    buffer_put(p->to.out, finished.debug_info.data, finished.debug_info.size);
    packed.debug_info = take_item(p);
    return packed;
}

// Values are positional, and those at the end that are zero can be left out.
static bytes pack_static_values(const packer *p, const index_vector *fields) {
    uint32_t count = 0;
    for (uint32_t i = 0;
         i < fields->count && p->file->fields.members[fields->items[i]].item != NO_INDEX; i++) {
        cursor in = dex_cursor(p->task, p->file, p->file->fields.members[fields->items[i]].item,
                               "a static value");
        dex_value value = dex_read_value(&in, &p->file->scope);
        count = value.number || value.id_kind != DEX_NO_ID ? i + 1 : count;
    }
    if (count)
        buffer_uleb(p->to.out, count);
    for (uint32_t i = 0; i < count; i++) {
        cursor in = dex_cursor(p->task, p->file, p->file->fields.members[fields->items[i]].item,
                               "a static value");
        dex_copy_value(&in, &p->file->scope, &p->to);
    }
    return take_item(p);
}

// In place of an interface that went come its own, of which shaking allows only a few.
static void list_interfaces(const packer *p, const dex_class *class, hash_table *listed) {
    const dex_model *model = p->tracer->model;
    dex_type_list interfaces = dex_interfaces_of(class);
    for (uint32_t i = 0; i < interfaces.count; i++) {
        uint32_t type = dex_listed_type(interfaces, i);
        uint32_t number = dex_type_class(model, class->file, type);
        bytes name = bytes_of_text(dex_type_name(class->file, type));
        uint32_t count = listed->count;
        if (!dex_class_stays(p->tracer, number))
            list_interfaces(p, model->classes[number], listed);
        else if (table_intern(listed, name, count) == count)
            VECTOR_PUSH(&p->task->keep, p->packed->interfaces, (dex_id){class->file, type});
    }
}

static void collect_definition(const packer *p, const dex_repack *repack, const dex_class *class) {
    dex_packed_class *packed = p->packed;
    uint32_t super = load32(class->definition + DEX_CLASS_SUPER);
    packed->source_file = p->tracer->attributes.source_files
                              ? load32(class->definition + DEX_CLASS_SOURCE_FILE)
                              : NO_INDEX;
    map(p, DEX_TYPE_ID, class->type);
    if (super != NO_INDEX)
        map(p, DEX_TYPE_ID, super);
    if (packed->source_file != NO_INDEX)
        map(p, DEX_STRING_ID, packed->source_file);
    hash_table listed = table_create(&p->task->scratch, 0);
    list_interfaces(p, class, &listed);
    for (uint32_t i = 0; i < packed->interfaces.count; i++)
        dex_note_used(repack, DEX_TYPE_ID, packed->interfaces.items[i]);
}

void dex_pack_class(task *t, const dex_repack *repack, uint32_t number, dex_transcoder to,
                    bool is_final) {
    const dex_model *model = repack->tracer->model;
    const dex_class *class = model->classes[number];
    dex_packed_class *packed = &repack->classes[number];
    to.out = &(buffer){&t->scratch, {0}};
    VECTOR_RESERVE(&t->scratch, to.out->content, 1024);
    packer p = {t, repack->tracer, class->file, to, is_final, packed};
    const dex_file *file = NULL;
    if (!is_final)
        collect_definition(&p, repack, class);
    packed->annotations = pack_set(&p, number, dex_annotations_of(model, number, &file), false);
    if (is_final)
        packed->members = ARENA_ARRAY(&t->keep, dex_packed_member, packed->member_count);
    packed->member_count = 0;
    index_vector static_fields = {0};
    for (dex_member_list list = DEX_STATIC_FIELD; list <= DEX_VIRTUAL_METHOD; list++) {
        dex_id_kind kind = list >= DEX_DIRECT_METHOD ? DEX_METHOD_ID : DEX_FIELD_ID;
        const dex_members *members = dex_members_in(class->file, list);
        for (uint32_t id = members->first[class->type]; id < members->first[class->type + 1];
             id++) {
            uint32_t member = dex_member_number(model, class->file, kind, id);
            if (members->members[id].list != list || !dex_member_stays(p.tracer, member))
                continue;
            dex_packed_member made = pack_member(&p, member, kind, id);
            if (is_final)
                packed->members[packed->member_count] = made;
            packed->member_count++;
            if (list == DEX_STATIC_FIELD)
                VECTOR_PUSH(&t->scratch, static_fields, id);
        }
    }
    packed->static_values = pack_static_values(&p, &static_fields);
}

static bool needs_wide_form(const dex_repack *repack, const dex_packed_file *output,
                            const dex_file *file, uint64_t word) {
    return (word & 0xff) == DEX_OP_CONST_STRING &&
           dex_new_index(repack, output, file, DEX_STRING_ID,
                         dex_index(dex_opcode_of(word), word)) > UINT16_MAX;
}

void dex_widen_strings(task *t, const dex_repack *repack, uint32_t class) {
    const dex_model *model = repack->tracer->model;
    const dex_packed_file *output = &repack->outputs.items[repack->classes[class].output];
    const dex_file *file = model->classes[class]->file;
    SHAKE_EACH_MEMBER(member, &model->base, class) {
        dex_code *code = shake_member_is(&repack->tracer->graph, member, SHAKE_LIVE)
                             ? dex_code_of(model, member)
                             : NULL;
        if (!code)
            continue;
        dex_scope storage;
        dex_code current = dex_current_code(code, &storage);
        dex_code_view view = dex_view_code(&current);
        uint32_t pc = 0;
        while (pc < view.units && !needs_wide_form(repack, output, file, dex_word_at(&view, pc)))
            pc += dex_units(dex_word_at(&view, pc));
        dex_body *body = pc < view.units ? dex_edit(t, code) : NULL;
        if (!body)
            continue;
        for (uint32_t i = 0; i < body->count; i++)
            body->instructions[i].is_jumbo =
                body->instructions[i].fate == DEX_KEPT &&
                needs_wide_form(repack, output, file, dex_word_of(body, i));
        dex_assemble(t, code);
    }
}
