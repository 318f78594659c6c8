// A finished trace shows which types have no objects. Code that needs such an object is dead:
//
//     instance-of v0, v1, Absent          invoke-virtual {v1}, Absent.run()
//     if-eqz v0, :other                   ... what follows ...
//
// Folding it away leaves less to reach, so the program is then traced once more.
#include "dex/findings.h"

#include "base/spread.h"
#include "dex/passes.h"

enum { METHODS_PER_CLAIM = 128, MOST_OVERRIDES = 64 };

typedef struct {
    const dex_tracer *tracer;
    const bool *is_above_unseen_objects; // by class
    atomic_bool has_changed;
} refolding;

// A program that makes proxies may find any interface to make one of. A library has to be given
// the interface, or one that extends it. A rule on a class is a hint that reflection creates it.
static bool may_have_unseen_objects(const dex_tracer *tracer, uint32_t number) {
    const shake_class *class = &tracer->model->base.classes.items[number];
    if (class->traits & SHAKE_MATCHED)
        return shake_class_is(&tracer->graph, number, SHAKE_PRESENT);
    return class->access & SHAKE_INTERFACE &&
           (tracer->makes_proxies || shake_class_is(&tracer->graph, number, SHAKE_REFLECTED));
}

static const bool *find_types_above_unseen_objects(task *t, const dex_tracer *tracer) {
    const shake_model *model = &tracer->model->base;
    bool *is_above = ARENA_ZEROS(&t->scratch, bool, model->classes.count);
    index_vector pending = {0};
    for (uint32_t number = 0; number < model->program_class_count; number++, t->work++)
        if (may_have_unseen_objects(tracer, number))
            VECTOR_PUSH(&t->scratch, pending, number);
    for (; pending.count; t->work++) {
        uint32_t number = VECTOR_POP(pending);
        const shake_class *class = &model->classes.items[number];
        for (uint32_t i = 0; i < shake_supertype_count(class) && !is_above[number]; i++)
            VECTOR_PUSH(&t->scratch, pending, shake_supertype(model, class, i));
        is_above[number] = true;
    }
    return is_above;
}

static bool is_absent(const refolding *r, uint32_t class) {
    const shake_model *model = &r->tracer->model->base;
    return shake_is_program(model, class) &&
           !shake_class_is(&r->tracer->graph, class, SHAKE_INHABITED) &&
           !r->is_above_unseen_objects[class] &&
           !(model->classes.items[class].traits & SHAKE_PLATFORM_MAY_HAVE) &&
           !model->classes.items[class].library;
}

// Even on an object made behind the program's back, no body that the call could select is left.
static bool has_no_target(task *t, const dex_tracer *tracer, const shake_member *call) {
    const shake_model *model = &tracer->model->base;
    uint32_t found = shake_declaration_for(t, model, call->holder, call->signature);
    shake_run overrides =
        shake_declarations_in(model, call->signature, model->classes.items[call->holder].subtree);
    if (found == NO_INDEX || overrides.end - overrides.begin > MOST_OVERRIDES)
        return false;
    const shake_declaration *declared = &model->declarations[found];
    if (model->members[declared->member].kind != SHAKE_VIRTUAL_METHOD ||
        shake_member_is(&tracer->graph, declared->member, SHAKE_LIVE) ||
        model->classes.items[model->members[declared->member].holder].library)
        return false;
    for (uint32_t at = overrides.begin; at < overrides.end; at++, t->work++)
        if (shake_member_is(&tracer->graph, model->declarations[at].member, SHAKE_LIVE))
            return false;
    return true;
}

static void find_in_file(task *t, void *context, size_t number) {
    const refolding *r = context;
    const dex_tracer *tracer = r->tracer;
    const dex_model *model = tracer->model;
    dex_file *file = &model->program->files[number];
    file->scope.absent_types = ARENA_ZEROS(&t->keep, bool, dex_count(file, DEX_TYPE_IDS));
    file->scope.failing_calls = ARENA_ZEROS(&t->keep, bool, dex_count(file, DEX_METHOD_IDS));
    for (uint32_t type = 0; type < dex_count(file, DEX_TYPE_IDS); type++, t->work++) {
        if (!file->resolved[type] || !is_absent(r, dex_type_class(model, file, type)))
            continue;
        file->scope.absent_types[type] = true;
        if (file->resolved[type]->access & SHAKE_INTERFACE) // its overrides are in no subtree
            continue;
        for (uint32_t id = file->methods.first[type]; id < file->methods.first[type + 1]; id++) {
            uint32_t member = dex_member_number(model, file, DEX_METHOD_ID, id);
            file->scope.failing_calls[id] = shake_member_is(&tracer->graph, member, SHAKE_CALLED) &&
                                            has_no_target(t, tracer, &model->base.members[member]);
        }
    }
}

static bool needs_absent_object(task *t, const dex_traced_method *method, const dex_scope *scope) {
    t->work += method->finding_count;
    for (const dex_finding *found = method->findings;
         found < method->findings + method->finding_count; found++)
        if ((found->kind == DEX_CALLS && scope->failing_calls[found->value]) ||
            (found->kind == DEX_TESTS_TYPE && scope->absent_types[found->value]))
            return true;
    return false;
}

// What was found holds only for as long as nothing that the first trace skipped comes back.
static bool brings_back_code(const dex_body *earlier, const dex_body *now) {
    for (uint32_t i = 0; earlier && i < now->count; i++)
        if (dex_opcode_at(now, i)->id_kind != DEX_NO_ID && now->instructions[i].fate == DEX_KEPT &&
            earlier->instructions[i].fate != DEX_KEPT)
            return true;
    return false;
}

static void fold_again(task *t, void *context, uint32_t begin, uint32_t end) {
    refolding *r = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        dex_traced_method *method = &r->tracer->traced.items[i];
        dex_code *code = method->code;
        const dex_file *file = dex_place_of(r->tracer->model, method->method).file;
        if (!code || !needs_absent_object(t, method, &file->scope) ||
            code->method == DEX_SHARED_CODE || code->traits & DEX_FROZEN)
            continue;
        dex_body *earlier = code->body;
        code->body = NULL;
        dex_fold_anyway(t, code);
        if (code->body)
            dex_remove_unreachable(t, code);
        dex_assemble(t, code);
        if (code->body && !brings_back_code(earlier, code->body)) {
            dex_list_findings(t, r->tracer, method);
            r->has_changed = true;
        } else {
            code->body = earlier;
        }
        arena_rewind(&t->scratch, mark);
    }
}

bool dex_fold_absent_objects(dex_tracer *tracer) {
    task *t = tracer->graph.task;
    dex_program *program = tracer->model->program;
    refolding r = {tracer, find_types_above_unseen_objects(t, tracer), false};
    task_spread(t, program->file_count, find_in_file, &r);
    task_spread_ranges(t, tracer->traced.count, METHODS_PER_CLAIM, fold_again, &r);
    // With them, the second trace could follow reflection that the first could not.
    for (dex_file *file = program->files; file < program->files + program->file_count; file++)
        file->scope.absent_types = file->scope.failing_calls = NULL;
    return r.has_changed;
}
