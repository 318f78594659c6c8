// Turns packed classes into the item lists of one output. Equal items are written once.
#include "dex/repack.h"

// D8's order, which compresses well.
static const uint8_t SECTION_ORDER[] = {DEX_HEADER,
                                        DEX_STRING_IDS,
                                        DEX_TYPE_IDS,
                                        DEX_PROTO_IDS,
                                        DEX_FIELD_IDS,
                                        DEX_METHOD_IDS,
                                        DEX_CLASS_DEFS,
                                        DEX_CALL_SITE_IDS,
                                        DEX_METHOD_HANDLES,
                                        DEX_CODE,
                                        DEX_DEBUG_INFO,
                                        DEX_TYPE_LISTS,
                                        DEX_STRING_DATA,
                                        DEX_ANNOTATIONS,
                                        DEX_CLASS_DATA,
                                        DEX_ENCODED_ARRAYS,
                                        DEX_ANNOTATION_SETS,
                                        DEX_ANNOTATION_SET_LISTS,
                                        DEX_ANNOTATION_DIRECTORIES,
                                        DEX_MAP};

typedef struct {
    task *task;
    const dex_repack *repack;
    const dex_packed_file *packed;
    dex_output *output;
    hash_table seen[DEX_SECTION_KINDS];
    buffer item; // the one being made
} builder;

// These return a reference to the item: its number plus one, or 0 for an empty one.
static uint32_t add_item(builder *b, dex_section_kind kind, bytes item) {
    bytes_vector *items = &b->output->sections[kind].items;
    if (item.size)
        VECTOR_PUSH(&b->task->keep, *items, item);
    b->task->work++;
    return item.size ? items->count : 0;
}

static uint32_t share_item(builder *b, dex_section_kind kind, bytes item) {
    if (!b->seen[kind].slots)
        b->seen[kind] = table_create(&b->task->scratch, b->packed->classes.count);
    uint32_t next = b->output->sections[kind].items.count + 1;
    uint32_t found = item.size ? table_intern(&b->seen[kind], item, next) : 0;
    return found == next ? add_item(b, kind, item) : found;
}

static bytes take_made(builder *b) {
    bytes made = {arena_copy(&b->task->keep, b->item.content.items, b->item.content.count),
                  b->item.content.count};
    b->item.content.count = 0;
    return made;
}

static uint8_t *table_entry(const builder *b, dex_section_kind kind, uint32_t i) {
    return (uint8_t *)b->output->sections[kind].block +
           (size_t)i * DEX_SECTION_FORMATS[kind].item_size;
}

void dex_start_output(task *t, const dex_repack *repack, const dex_packed_file *packed,
                      dex_output *output) {
    const dex_program *program = repack->tracer->model->program;
    *output = (dex_output){.name = program->files[0].scope.name,
                           .section_count = COUNT_OF(SECTION_ORDER)};
    memcpy(output->order, SECTION_ORDER, sizeof SECTION_ORDER);
    for (uint32_t i = 0; i < program->file_count; i++)
        if (repack->group_of_file[i] == packed->group)
            output->version = MAXIMUM(output->version, program->files[i].version);
    for (dex_section_kind kind = DEX_STRING_IDS; kind <= DEX_CLASS_DEFS; kind++) {
        uint32_t count = kind == DEX_CLASS_DEFS ? packed->classes.count : packed->ranks[kind].count;
        uint32_t size = DEX_SECTION_FORMATS[kind].item_size;
        output->sections[kind].block = arena_take(&t->keep, count, size);
        output->sections[kind].shape = (dex_section){0, count * size, count, size, NULL, NULL};
    }
}

typedef struct {
    const builder *builder;
    const dex_file *file;
} renumbering;

static uint32_t renumber(void *context, dex_id_kind kind, uint32_t index) {
    const renumbering *r = context;
    return index == NO_INDEX
               ? NO_INDEX
               : dex_new_index(r->builder->repack, r->builder->packed, r->file, kind, index);
}

static uint32_t add_type_list(builder *b, renumbering *r, dex_type_list list) {
    if (list.count)
        buffer_u32(&b->item, list.count);
    for (uint32_t i = 0; i < list.count; i++)
        buffer_u16(&b->item, renumber(r, DEX_TYPE_ID, dex_listed_type(list, i)));
    return share_item(b, DEX_TYPE_LISTS, take_made(b));
}

static uint32_t add_interfaces(builder *b, dex_id_vector list) {
    if (list.count)
        buffer_u32(&b->item, list.count);
    for (const dex_id *id = list.items; id < list.items + list.count; id++)
        buffer_u16(&b->item, renumber(&(renumbering){b, id->file}, DEX_TYPE_ID, id->id));
    return share_item(b, DEX_TYPE_LISTS, take_made(b));
}

static void build_id(builder *b, dex_id_kind kind, dex_id id, uint8_t *out) {
    const uint8_t *old = dex_item(id.file, (dex_section_kind)kind, id.id);
    renumbering r = {b, id.file};
    if (kind == DEX_STRING_ID) {
        uint32_t item = dex_item_at(&id.file->sections[DEX_STRING_DATA], load32(old));
        store32(out, add_item(b, DEX_STRING_DATA, dex_item_bytes(id.file, DEX_STRING_DATA, item)));
    } else if (kind == DEX_TYPE_ID || kind == DEX_PROTO_ID) {
        store32(out, renumber(&r, DEX_STRING_ID, load32(old)));
    } else if (kind == DEX_METHOD_HANDLE_ID) {
        store32(out, load16(old));
        store32(out + 4,
                renumber(&r, load16(old) <= DEX_LAST_FIELD_HANDLE ? DEX_FIELD_ID : DEX_METHOD_ID,
                         load16(old + 4)));
    } else if (kind == DEX_CALL_SITE_ID) { // never shared, since their offsets must ascend
        cursor in = dex_cursor(b->task, id.file, load32(old), "a call site");
        dex_copy_array(&in, &id.file->scope, &(dex_transcoder){renumber, &r, &b->item});
        store32(out, add_item(b, DEX_ENCODED_ARRAYS, take_made(b)));
    } else {
        store16(out, (uint16_t)renumber(&r, DEX_TYPE_ID, load16(old)));
        store16(out + 2, (uint16_t)renumber(&r, kind == DEX_FIELD_ID ? DEX_TYPE_ID : DEX_PROTO_ID,
                                            load16(old + 2)));
        store32(out + 4, renumber(&r, DEX_STRING_ID, load32(old + 4)));
    }
    if (kind == DEX_PROTO_ID) {
        store32(out + 4, renumber(&r, DEX_TYPE_ID, dex_proto_result(id.file, id.id)));
        store32(out + 8, add_type_list(b, &r, dex_proto_parameters(id.file, id.id)));
    }
}

static void build_ids(builder *b) {
    const dex_packed_file *packed = b->packed;
    VECTOR_RESERVE(&b->task->keep, b->output->sections[DEX_STRING_DATA].items,
                   packed->ranks[DEX_STRING_ID].count);
    for (dex_id_kind kind = DEX_STRING_ID; kind < DEX_ID_KINDS; kind++)
        for (uint32_t i = 0; i < packed->ranks[kind].count; i++)
            build_id(b, kind, b->repack->ranked[kind].items[packed->ranks[kind].items[i]],
                     table_entry(b, (dex_section_kind)kind, i));
    for (uint32_t i = 0; i < packed->classes.count; i++) {
        const dex_class *class = b->repack->tracer->model->classes[packed->classes.items[i]];
        const dex_packed_class *made = &b->repack->classes[packed->classes.items[i]];
        renumbering r = {b, class->file};
        uint8_t *out = table_entry(b, DEX_CLASS_DEFS, i);
        store32(out + DEX_CLASS_TYPE, renumber(&r, DEX_TYPE_ID, class->type));
        store32(out + DEX_CLASS_ACCESS, class->access);
        store32(out + DEX_CLASS_SUPER,
                renumber(&r, DEX_TYPE_ID, load32(class->definition + DEX_CLASS_SUPER)));
        store32(out + DEX_CLASS_INTERFACES, add_interfaces(b, made->interfaces));
        store32(out + DEX_CLASS_SOURCE_FILE, renumber(&r, DEX_STRING_ID, made->source_file));
        store32(out + DEX_CLASS_STATIC_VALUES,
                share_item(b, DEX_ENCODED_ARRAYS, made->static_values));
    }
}

// Methods share a code item only if they did before: not every runtime allows it.
static uint32_t add_code(builder *b, const dex_packed_member *method, index_vector *debug_items) {
    if (!method->code.size)
        return 0;
    uint32_t debug_item = share_item(b, DEX_DEBUG_INFO, method->debug_info) - 1;
    uint32_t code = method->shares_code ? share_item(b, DEX_CODE, method->code) : 0;
    if (!code || (code <= debug_items->count && debug_items->items[code - 1] != debug_item))
        code = add_item(b, DEX_CODE, method->code);
    if (code > debug_items->count)
        VECTOR_PUSH(&b->task->keep, *debug_items, debug_item);
    return code;
}

static void build_code(builder *b) {
    index_vector debug_items = {0};
    size_t member_count = 0;
    for (uint32_t i = 0; i < b->packed->classes.count; i++)
        member_count += b->repack->classes[b->packed->classes.items[i]].member_count;
    VECTOR_RESERVE(&b->task->keep, debug_items, member_count);
    VECTOR_RESERVE(&b->task->keep, b->output->sections[DEX_CODE].items, member_count);
    b->seen[DEX_DEBUG_INFO] = table_create(&b->task->scratch, member_count / 2);
    for (uint32_t i = 0; i < b->packed->classes.count; i++) {
        const dex_packed_class *class = &b->repack->classes[b->packed->classes.items[i]];
        const dex_packed_member *end = class->members + class->member_count;
        uint32_t counts[DEX_VIRTUAL_METHOD + 1] = {0};
        for (const dex_packed_member *member = class->members; member < end; member++)
            counts[member->list]++;
        for (dex_member_list list = DEX_STATIC_FIELD;
             list <= DEX_VIRTUAL_METHOD && class->member_count; list++)
            buffer_uleb(&b->item, counts[list]);
        for (const dex_packed_member *member = class->members; member < end; member++) {
            buffer_uleb(&b->item,
                        member->id - (member > class->members && member[-1].list == member->list
                                          ? member[-1].id
                                          : 0));
            buffer_uleb(&b->item, member->access);
            if (member->list >= DEX_DIRECT_METHOD)
                buffer_uleb(&b->item, add_code(b, member, &debug_items));
        }
        store32(table_entry(b, DEX_CLASS_DEFS, i) + DEX_CLASS_DATA_OFFSET,
                add_item(b, DEX_CLASS_DATA, take_made(b)));
    }
    b->output->debug_item = debug_items.items;
}

// With `even_if_empty` for a parameter, where old runtimes fail on a missing set.
static uint32_t add_set(builder *b, dex_packed_set set, bool even_if_empty) {
    if (!set.count && !even_if_empty)
        return 0;
    buffer_u32(&b->item, set.count);
    for (uint32_t i = 0; i < set.count; i++)
        buffer_u32(&b->item, share_item(b, DEX_ANNOTATIONS, set.items[i]));
    return share_item(b, DEX_ANNOTATION_SETS, take_made(b));
}

static uint32_t add_parameter_sets(builder *b, const dex_packed_member *method) {
    if (!method->parameters)
        return 0;
    uint32_t *list = ARENA_ARRAY(&b->task->keep, uint32_t, (size_t)method->parameter_count + 1);
    list[0] = method->parameter_count;
    for (uint32_t i = 0; i < method->parameter_count; i++)
        list[i + 1] = add_set(b, method->parameters[i], true);
    return share_item(b, DEX_ANNOTATION_SET_LISTS,
                      (bytes){(const uint8_t *)list, 4 * ((size_t)list[0] + 1)});
}

// A directory lists members by id, so the two sorted lists of each kind are merged. Returns how
// many entries it added.
static uint32_t add_entries(builder *b, const dex_packed_class *class, dex_member_list first_list,
                            bool of_parameters, index_vector *out) {
    const dex_packed_member *end = class->members + class->member_count;
    const dex_packed_member *at[2] = {class->members, class->members};
    for (uint32_t side = 0; side < 2; side++)
        while (at[side] < end && at[side]->list < first_list + side)
            at[side]++;
    uint32_t before = out->count;
    for (;;) {
        bool has[2] = {at[0] < end && at[0]->list == first_list,
                       at[1] < end && at[1]->list == first_list + 1};
        if (!has[0] && !has[1])
            return (out->count - before) / 2;
        const dex_packed_member *member = at[!has[0] || (has[1] && at[1]->id < at[0]->id)]++;
        uint32_t reference =
            of_parameters ? add_parameter_sets(b, member) : add_set(b, member->annotations, false);
        if (reference) {
            VECTOR_PUSH(&b->task->scratch, *out, member->id);
            VECTOR_PUSH(&b->task->scratch, *out, reference);
        }
    }
}

static void build_annotations(builder *b) {
    index_vector entries = {0};
    for (uint32_t i = 0; i < b->packed->classes.count; i++) {
        const dex_packed_class *class = &b->repack->classes[b->packed->classes.items[i]];
        entries.count = 0;
        uint32_t header[4];
        header[0] = add_set(b, class->annotations, false);
        header[1] = add_entries(b, class, DEX_STATIC_FIELD, false, &entries);
        header[2] = add_entries(b, class, DEX_DIRECT_METHOD, false, &entries);
        header[3] = add_entries(b, class, DEX_DIRECT_METHOD, true, &entries);
        if (header[0] || entries.count)
            buffer_put(&b->item, header, sizeof header);
        buffer_put(&b->item, entries.items, entries.count * sizeof(uint32_t));
        store32(table_entry(b, DEX_CLASS_DEFS, i) + DEX_CLASS_ANNOTATIONS,
                share_item(b, DEX_ANNOTATION_DIRECTORIES, take_made(b)));
    }
}

void dex_build_output(task *t, const dex_repack *repack, const dex_packed_file *packed,
                      dex_output *output, dex_build_part part) {
    static void (*const BUILD[DEX_BUILD_PARTS])(builder *) = {build_ids, build_code,
                                                              build_annotations};
    BUILD[part](&(builder){t, repack, packed, output, .item = {&t->scratch, {0}}});
}
