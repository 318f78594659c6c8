// A library that comes as dex.
#include "dex/model.h"

typedef VECTOR(library_member) member_vector;

static void add_members(task *t, const dex_class *class, dex_id_kind kind, member_vector *found) {
    const dex_members *members =
        kind == DEX_FIELD_ID ? &class->file->fields : &class->file->methods;
    for (uint32_t id = members->first[class->type]; id < members->first[class->type + 1]; id++) {
        const dex_member *member = &members->members[id];
        if (member->list && !(member->access & DEX_PRIVATE))
            VECTOR_PUSH(&t->scratch, *found,
                        (library_member){dex_signature_of(class->file, kind, id), member->access,
                                         member->list == DEX_VIRTUAL_METHOD});
    }
}

bytes dex_index_library(task *t, const dex_program *program) {
    bytes *records = ARENA_ARRAY(&t->scratch, bytes, program->class_count);
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = 0; i < program->class_count; i++) {
        const dex_class *class = &program->classes[i];
        dex_type_list interfaces = dex_interfaces_of(class);
        uint32_t super = load32(class->definition + DEX_CLASS_SUPER);
        bytes *names = ARENA_ARRAY(&t->scratch, bytes, 2 + (size_t)interfaces.count);
        names[0] = dex_class_name_in(dex_class_name(class));
        names[1] = dex_class_name_in(super == NO_INDEX ? "" : dex_type_name(class->file, super));
        for (uint32_t k = 0; k < interfaces.count; k++)
            names[2 + k] =
                dex_class_name_in(dex_type_name(class->file, dex_listed_type(interfaces, k)));
        member_vector members = {0};
        VECTOR_RESERVE(&t->scratch, members, 1);
        add_members(t, class, DEX_FIELD_ID, &members);
        add_members(t, class, DEX_METHOD_ID, &members);
        records[i] =
            library_record(t, &(library_class){class->access, members.count, interfaces.count, 0},
                           members.items, names);
        arena_rewind(&t->scratch, mark);
    }
    return library_build(t, records, program->class_count);
}
