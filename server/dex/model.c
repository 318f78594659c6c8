#include "dex/model.h"

#include "dex/body.h"

enum { IDS_PER_CLAIM = 4096 };

bytes dex_class_name_in(const char *descriptor) {
    descriptor += strspn(descriptor, "[");
    size_t length = strlen(descriptor);
    bool is_class = length > 2 && descriptor[0] == 'L';
    return (bytes){(const uint8_t *)descriptor + is_class, is_class ? length - 2 : 0};
}

dex_code *dex_code_of(const dex_model *model, uint32_t method) {
    dex_member_place place = dex_place_of(model, method);
    const dex_member *member = &dex_members_at(place)->members[place.id];
    return place.is_field || !member->list || member->item == NO_INDEX
               ? NULL
               : &place.file->codes[member->item];
}

uint32_t dex_annotations_of(const dex_model *model, uint32_t item, const dex_file **file) {
    if (item >= model->base.classes.count) {
        dex_member_place place = dex_place_of(model, item - model->base.classes.count);
        *file = place.file;
        return dex_members_at(place)->members[place.id].annotations;
    }
    if (!shake_is_program(&model->base, item))
        return 0;
    *file = model->classes[item]->file;
    uint32_t directory = load32(model->classes[item]->definition + DEX_CLASS_ANNOTATIONS);
    return directory ? load32(dex_at(*file, directory)) : 0;
}

uint32_t dex_parameter_annotations_of(const dex_model *model, uint32_t item) {
    if (item < model->base.classes.count)
        return 0;
    dex_member_place place = dex_place_of(model, item - model->base.classes.count);
    return dex_members_at(place)->members[place.id].parameter_annotations;
}

static void add_annotation_types(task *t, const dex_model *model, const dex_file *file,
                                 uint32_t set, index_vector *types) {
    for (uint32_t i = 0; set && i < load32(dex_at(file, set)); i++) {
        uint32_t class = dex_type_class(model, file, dex_annotation_in(t, file, set, i).type);
        if (class != NO_INDEX)
            VECTOR_PUSH(&t->scratch, *types, class);
    }
}

// As in R8, a method also counts as having the annotations of its parameters.
static index_vector annotation_types(task *t, const shake_model *base, uint32_t item) {
    const dex_model *model = (const dex_model *)base;
    const dex_file *file = NULL;
    index_vector types = {0};
    uint32_t set = dex_annotations_of(model, item, &file);
    add_annotation_types(t, model, file, set, &types);
    uint32_t list = dex_parameter_annotations_of(model, item);
    for (uint32_t i = 1; list && i <= load32(dex_at(file, list)); i++)
        add_annotation_types(t, model, file, load32(dex_at(file, list + 4 * i)), &types);
    return types;
}

static shake_member_text member_text(task *t, const shake_model *base, uint32_t member) {
    const dex_model *model = (const dex_model *)base;
    dex_member_place place = dex_place_of(model, member);
    const dex_file *file = place.file;
    dex_member_id id = dex_member_id_of(dex_members_at(place), place.id);
    dex_type_list list =
        place.is_field ? (dex_type_list){NULL, 0} : dex_proto_parameters(file, id.shape);
    bytes *parameters = ARENA_ARRAY(&t->scratch, bytes, list.count);
    for (uint32_t i = 0; i < list.count; i++)
        parameters[i] = bytes_of_text(dex_type_name(file, dex_listed_type(list, i)));
    uint32_t type = place.is_field ? id.shape : dex_proto_result(file, id.shape);
    shake_member_text text = {bytes_of_text(dex_string(file, id.name)),
                              bytes_of_text(dex_type_name(file, type)), parameters, list.count};
    if (!model->mapping)
        return text;
    return mapping_member(t, model->mapping, dex_class_name_in(dex_type_name(file, id.holder)),
                          place.is_field, text);
}

static uint64_t hash_type(const dex_file *file, const uint64_t *known, uint32_t type) {
    return known ? known[type] : hash_bytes(bytes_of_text(dex_type_name(file, type)));
}

static uint64_t hash_proto(const dex_file *file, const uint64_t *type_hashes, uint32_t proto) {
    dex_type_list parameters = dex_proto_parameters(file, proto);
    uint64_t shape = SHAKE_METHOD_SHAPE;
    for (uint32_t i = 0; i < parameters.count; i++)
        shape = shake_mix(shape, hash_type(file, type_hashes, dex_listed_type(parameters, i)));
    return shake_mix(shape, hash_type(file, type_hashes, dex_proto_result(file, proto)));
}

shake_signature dex_signature_of(const dex_file *file, dex_id_kind kind, uint32_t index) {
    dex_member_id id =
        dex_member_id_of(kind == DEX_FIELD_ID ? &file->fields : &file->methods, index);
    return shake_sign(bytes_of_text(dex_string(file, id.name)),
                      (kind == DEX_FIELD_ID ? hash_type : hash_proto)(file, NULL, id.shape));
}

static void hash_ids(task *t, void *context, dex_slice slice) {
    (void)t;
    dex_file_model *numbers = &((dex_model *)context)->files[slice.file->number];
    for (uint32_t i = slice.begin; i < slice.end; i++) {
        if (slice.kind == DEX_TYPE_IDS)
            numbers->type_hash[i] = hash_type(slice.file, NULL, i);
        else
            numbers->proto_hash[i] = hash_proto(slice.file, numbers->type_hash, i);
    }
}

static shake_member_kind kind_of(const dex_member *member, const char *name) {
    if (member->list < DEX_DIRECT_METHOD)
        return SHAKE_FIELD;
    if (member->list == DEX_VIRTUAL_METHOD)
        return SHAKE_VIRTUAL_METHOD;
    if (name[0] != '<')
        return SHAKE_DIRECT_METHOD;
    return member->access & DEX_STATIC ? SHAKE_CLASS_INITIALIZER : SHAKE_INSTANCE_INITIALIZER;
}

static void describe_members(task *t, void *context, dex_slice slice) {
    (void)t;
    dex_model *model = context;
    const dex_file *file = slice.file;
    const dex_file_model *numbers = &model->files[file->number];
    bool are_fields = slice.kind == DEX_FIELD_IDS;
    const dex_members *members = are_fields ? &file->fields : &file->methods;
    for (uint32_t i = slice.begin; i < slice.end; i++) {
        dex_member_id id = dex_member_id_of(members, i);
        const dex_member *member = &members->members[i];
        const char *name = dex_string(file, id.name);
        shake_member *out =
            &model->base.members[dex_member_number(model, file, (dex_id_kind)slice.kind, i)];
        *out = (shake_member){
            shake_sign(bytes_of_text(name),
                       (are_fields ? numbers->type_hash : numbers->proto_hash)[id.shape]),
            numbers->type_class[id.holder], 0,
            are_fields ? SHAKE_FIELD_REFERENCE : SHAKE_METHOD_REFERENCE, 0};
        if (!member->list && dex_type_name(file, id.holder)[0] == '[')
            out->holder = model->base.object;
        if (!member->list || file->defined[id.holder]->shadowed)
            continue;
        out->access = (member->access |
                       (member->access & DEX_DECLARED_SYNCHRONIZED ? SHAKE_SYNCHRONIZED : 0)) &
                      0x1ffff;
        out->kind = kind_of(member, name) & 0xf;
        out->traits =
            member->annotations || member->parameter_annotations ? SHAKE_HAS_ANNOTATIONS : 0;
    }
}

static void add_program_classes(task *t, dex_model *model) {
    shake_model *base = &model->base;
    dex_program *program = model->program;
    model->classes = ARENA_ARRAY(&t->keep, dex_class *, program->class_count);
    VECTOR_RESERVE(&t->keep, base->classes,
                   (size_t)program->class_count + program->class_count / 4 + 256);
    base->class_numbers = table_create(&t->keep, base->classes.capacity);
    for (dex_class *class = program->classes; class < program->classes + program->class_count;
         class ++) {
        if (class->shadowed)
            continue;
        bytes name = dex_class_name_in(dex_class_name(class));
        if (name.size + 2 != class->name.size ||
            table_intern(&base->class_numbers, name, base->classes.count) != base->classes.count)
            DEX_FAIL(t, class->file, class->definition, "'%s' cannot be the name of a class",
                     dex_class_name(class));
        const dex_file_model *numbers = &model->files[class->file->number];
        const uint32_t *fields = &class->file->fields.first[class->type];
        const uint32_t *methods = &class->file->methods.first[class->type];
        model->classes[class->number = base->classes.count] = class;
        shake_class described = {
            name,
            name,
            class->access,
            class->maybe_platform ? SHAKE_PLATFORM_MAY_HAVE : 0,
            .fields = {numbers->first_field + fields[0], numbers->first_field + fields[1]},
            .methods = {numbers->first_method + methods[0], numbers->first_method + methods[1]},
            .library = shake_find_in_libraries(base, name),
            .companion = NO_INDEX};
        class->maybe_platform |= described.library != NULL;
        VECTOR_PUSH(&t->keep, base->classes, described);
    }
    base->program_class_count = base->classes.count;
    t->work += program->class_count;
}

static void number_types(task *t, dex_model *model, const dex_file *file) {
    uint32_t *classes = model->files[file->number].type_class;
    for (uint32_t type = 0; type < dex_count(file, DEX_TYPE_IDS); type++) {
        if (file->resolved[type]) {
            classes[type] = file->resolved[type]->number;
            continue;
        }
        bytes name = dex_class_name_in(dex_type_name(file, type));
        classes[type] = name.size ? shake_intern_class(t, &model->base, name) : NO_INDEX;
    }
    t->work += dex_count(file, DEX_TYPE_IDS);
}

static void link_supertypes(task *t, dex_model *model, uint32_t number) {
    const dex_class *class = model->classes[number];
    shake_class *described = &model->base.classes.items[number];
    uint32_t super = load32(class->definition + DEX_CLASS_SUPER);
    described->super = super == NO_INDEX ? NO_INDEX : dex_type_class(model, class->file, super);
    described->traits |= class->has_default_method ? SHAKE_HAS_DEFAULTS : 0;
    described->traits |= class->has_native_method ? SHAKE_HAS_NATIVES : 0;
    described->interfaces.begin = model->base.interfaces.count;
    dex_type_list interfaces = dex_interfaces_of(class);
    for (uint32_t i = 0; i < interfaces.count; i++) {
        uint32_t interface = dex_type_class(model, class->file, dex_listed_type(interfaces, i));
        if (interface != NO_INDEX)
            VECTOR_PUSH(&t->keep, model->base.interfaces, interface);
    }
    described->interfaces.end = model->base.interfaces.count;
}

static void apply_mapping(task *t, dex_model *model) {
    shake_model *base = &model->base;
    base->source_numbers = table_create(&t->keep, base->classes.count);
    for (uint32_t number = 0; number < base->classes.count; number++) {
        shake_class *class = &base->classes.items[number];
        class->source_name = mapping_class(model->mapping, class->name);
        table_intern(&base->source_numbers, class->source_name, number);
    }
}

static void allocate_files(task *t, dex_model *model) {
    const dex_program *program = model->program;
    uint64_t members = 0;
    model->files = ARENA_ARRAY(&t->keep, dex_file_model, (size_t)program->file_count + 1);
    for (const dex_file *file = program->files; file < program->files + program->file_count;
         file++) {
        uint32_t types = dex_count(file, DEX_TYPE_IDS);
        model->files[file->number] = (dex_file_model){
            ARENA_ARRAY(&t->keep, uint32_t, types), ARENA_ARRAY(&t->keep, uint64_t, types),
            ARENA_ARRAY(&t->keep, uint64_t, dex_count(file, DEX_PROTO_IDS)), (uint32_t)members,
            (uint32_t)members + dex_count(file, DEX_FIELD_IDS)};
        members += (uint64_t)dex_count(file, DEX_FIELD_IDS) + dex_count(file, DEX_METHOD_IDS);
    }
    model->base.members = ARENA_ARRAY(&t->keep, shake_member, members);
    model->files[program->file_count].first_field = model->base.member_count = (uint32_t)members;
    model->file_of_block = ARENA_ARRAY(&t->keep, uint32_t, members / DEX_MEMBER_BLOCK + 1);
    for (uint32_t file = 0, member = 0; member < members; member += DEX_MEMBER_BLOCK) {
        while (member >= model->files[file + 1].first_field)
            file++;
        model->file_of_block[member / DEX_MEMBER_BLOCK] = file;
    }
}

dex_model *dex_build_model(task *t, dex_program *program, const bytes *libraries,
                           uint32_t library_count, const name_mapping *mapping) {
    dex_model *model = ARENA_ARRAY(&t->keep, dex_model, 1);
    *model = (dex_model){{.libraries = libraries,
                          .library_count = library_count,
                          .member_text = member_text,
                          .annotations = annotation_types},
                         program,
                         .mapping = mapping};
    phase_begin(t, "model");
    phase_begin(t, "hierarchy");
    allocate_files(t, model);
    add_program_classes(t, model);
    for (uint32_t i = 0; i < program->file_count; i++)
        number_types(t, model, &program->files[i]);
    for (uint32_t number = 0; number < model->base.program_class_count; number++)
        link_supertypes(t, model, number);
    shake_index_hierarchy(t, &model->base);
    if (mapping)
        apply_mapping(t, model);
    shake_find_companions(t, &model->base);
    phase_next(t, "members");
    dex_each_slice(t, program, 1U << DEX_TYPE_IDS, IDS_PER_CLAIM, hash_ids, model);
    dex_each_slice(t, program, 1U << DEX_PROTO_IDS, IDS_PER_CLAIM, hash_ids, model);
    dex_each_slice(t, program, 1U << DEX_FIELD_IDS | 1U << DEX_METHOD_IDS, IDS_PER_CLAIM,
                   describe_members, model);
    phase_next(t, "declarations");
    shake_index_declarations(t, &model->base);
    phase_end(t);
    phase_end(t);
    return model;
}

uint32_t dex_item_size(const dex_model *model, uint32_t item) {
    enum { CLASS_OVERHEAD = 48, MEMBER_OVERHEAD = 16 };
    const shake_model *base = &model->base;
    if (item < base->classes.count)
        return CLASS_OVERHEAD + (uint32_t)base->classes.items[item].name.size;
    dex_member_place place = dex_place_of(model, item - base->classes.count);
    const dex_code *code = dex_code_of(model, item - base->classes.count);
    size_t size =
        MEMBER_OVERHEAD +
        strlen(dex_string(place.file, dex_member_id_of(dex_members_at(place), place.id).name));
    return (uint32_t)(size + (!code ? 0 : code->body ? code->body->item.size : code->size));
}
