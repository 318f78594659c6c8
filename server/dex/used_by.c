// The roots that a test APK or a split gives the program that it refers to.
#include "dex/tracer.h"

// An id that names one of the user's own classes may mean a member that it inherits from ours.
static uint32_t class_behind(const dex_model *model, const dex_file *file, uint32_t type) {
    enum { MOST_SUPERCLASSES = 256 };
    for (int steps = 0; steps < MOST_SUPERCLASSES && type != NO_INDEX; steps++) {
        uint32_t class =
            table_find(&model->base.class_numbers, dex_class_name_in(dex_type_name(file, type)));
        const dex_class *own = file->resolved[type];
        if (shake_is_program(&model->base, class) || !own)
            return class;
        file = own->file;
        type = load32(own->definition + DEX_CLASS_SUPER);
    }
    return NO_INDEX;
}

static void pin_for_user(dex_tracer *tracer, uint32_t member, shake_cause cause) {
    shake_member *pinned = &tracer->model->base.members[member];
    pinned->traits |= SHAKE_MATCHED | SHAKE_FIXED;
    shake_mark_for(&tracer->graph, shake_member_node(&tracer->graph, member, SHAKE_PINNED), cause);
}

static void keep_used_members(dex_tracer *tracer, const dex_file *file, dex_id_kind kind,
                              shake_cause cause, shake_node root) {
    shake_graph *g = &tracer->graph;
    const dex_members *members = kind == DEX_FIELD_ID ? &file->fields : &file->methods;
    for (uint32_t id = 0; id < file->scope.id_counts[kind]; id++, g->task->work++) {
        uint32_t class = class_behind(tracer->model, file, dex_member_id_of(members, id).holder);
        if (class == NO_INDEX)
            continue;
        shake_member wanted = {
            dex_signature_of(file, kind, id), class, 0,
            kind == DEX_FIELD_ID ? SHAKE_FIELD_REFERENCE : SHAKE_METHOD_REFERENCE, 0};
        uint32_t found = shake_declaration_for(g->task, g->model, class, wanted.signature);
        if (found != NO_INDEX)
            pin_for_user(tracer, g->model->declarations[found].member, cause);
        shake_resolve(g, class, &wanted, SHAKE_LIVE, root);
        if (kind == DEX_METHOD_ID)
            shake_dispatch_call(g, class, wanted.signature, root);
    }
}

void dex_keep_used_by(dex_tracer *tracer, const dex_program *user, uint32_t rule_number) {
    shake_graph *g = &tracer->graph;
    shake_cause cause = {NO_INDEX, rule_number};
    shake_node root = shake_gate(g, 1);
    shake_mark_for(g, root, cause);
    for (const dex_file *file = user->files; file < user->files + user->file_count; file++) {
        for (uint32_t type = 0; type < dex_count(file, DEX_TYPE_IDS); type++) {
            uint32_t class =
                table_find(&g->model->class_numbers, dex_class_name_in(dex_type_name(file, type)));
            if (!shake_is_program(g->model, class))
                continue;
            g->model->classes.items[class].traits |= SHAKE_MATCHED;
            shake_construct(g, class, root);
        }
        keep_used_members(tracer, file, DEX_FIELD_ID, cause, root);
        keep_used_members(tracer, file, DEX_METHOD_ID, cause, root);
    }
    // A subclass out there may implement its own interfaces with any method that it inherits.
    for (const dex_class *own = user->classes; own < user->classes + user->class_count; own++) {
        dex_type_list interfaces = dex_interfaces_of(own);
        for (uint32_t i = 0; i <= interfaces.count; i++) {
            uint32_t class =
                class_behind(tracer->model, own->file,
                             i < interfaces.count ? dex_listed_type(interfaces, i) : own->type);
            if (shake_is_program(g->model, class))
                g->model->classes.items[class].traits |= SHAKE_UNEXPLAINED;
        }
    }
}
