#include "jobs/shrink.h"

#include "apk/roots.h"
#include "dex/constants.h"

enum { MOST_MISSING_WARNINGS = 10 };

static void check_can_shake(task *t, const shrinking *s, const dex_program *program) {
    const android_inputs *unpacked = s->unpacked;
    if (program->renamed_file && !s->request->input_map.count)
        task_fail(
            t, FAULT_INPUT, program->renamed_file->scope.name,
            "R8 made this file and may have renamed its classes, so the rules would miss them; "
            "give its mapping file with --input-map");
    for (const dex_file *file = program->files; file < program->files + program->file_count; file++)
        if (dex_count(file, DEX_HIDDENAPI))
            task_fail(t, FAULT_INPUT, file->scope.name,
                      "a file with hiddenapi data can be folded, but not shaken");
    // Of two copies only the first stays, and one feature can be installed without the other.
    for (const dex_class *class = program->classes; class < program->classes + program->class_count;
         class ++) {
        const dex_file *winner = class->file->resolved[class->type]->file;
        const dex_group *home =
            &unpacked->groups.items[unpacked->source_groups.items[winner->number]];
        const dex_group *own =
            &unpacked->groups.items[unpacked->source_groups.items[class->file->number]];
        if (home != own && home->package && home->module != home->package->modules.items)
            task_fail(t, FAULT_INPUT, class->file->scope.name,
                      "class %s is also in %s; move it to the base module", dex_class_name(class),
                      winner->scope.name);
    }
}

// Returns the highest compile SDK that a manifest gives.
static uint32_t add_built_in_rules(task *t, shrinking *s) {
    bool is_app = false;
    bool is_test = false;
    uint32_t compile_api = 0;
    for (const package *p = s->unpacked->packages;
         p < s->unpacked->packages + s->unpacked->inputs.count; p++) {
        is_app |= p->kind != PACKAGE_PLAIN;
        is_test |= p->is_test;
        compile_api = MAXIMUM(compile_api, p->compile_api);
    }
    if (is_app)
        shrink_parse(t, s, "<platform defaults>", bytes_of_text(PLATFORM_RULES), RULES_BUILT_IN);
    if (is_test)
        shrink_parse(t, s, "<test defaults>", bytes_of_text(TEST_RULES), RULES_BUILT_IN);
    s->is_app = is_app;
    return compile_api;
}

// Says so if the libraries look older than the program.
static bool libraries_look_old(task *t, const shrinking *s, uint32_t compile_api) {
    static const char CONSEQUENCE[] = "so every method that could override one of a library class "
                                      "is kept; give a newer --lib, or --trust-lib";
    const shake_model *model = &s->model->base;
    if (!model->library_count || s->request->options.trust_lib)
        return false;
    const char *name = s->request->libs.items[0].name;
    uint32_t library_api = 0;
    for (uint32_t i = 0; i < model->library_count; i++)
        library_api = MAXIMUM(library_api, library_api_level(model->libraries[i]));
    if (library_api && library_api < compile_api) {
        task_diagnose(t, SEVERITY_NOTE, name,
                      "the app was compiled for API %u, but the library is of API %u, %s",
                      compile_api, library_api, CONSEQUENCE);
        return true;
    }
    uint32_t unmet = shake_find_unmet_reference(t, model);
    if (unmet != NO_INDEX)
        task_diagnose(t, SEVERITY_NOTE, name, "the program uses %s, which the libraries lack, %s",
                      shake_member_label(t, model, unmet, true), CONSEQUENCE);
    return unmet != NO_INDEX;
}

static uint32_t add_reason(task *t, shrinking *s, text_position position, const char *text) {
    VECTOR_PUSH(&t->keep, s->rules.rules,
                (rule){.kind = RULE_ROOT,
                       .position = position,
                       .text = bytes_of_text(text),
                       .is_built_in = true});
    return s->rules.rules.count - 1;
}

static void pin_when(shake_graph *g, uint32_t member, shake_cause cause) {
    g->model->members[member].traits |= SHAKE_MATCHED | SHAKE_FIXED;
    shake_when(g, cause, shake_member_node(g, member, SHAKE_PINNED), false);
}

static void keep_click_handlers(task *t, shrinking *s, package_root root) {
    shake_graph *g = &s->tracer->graph;
    uint32_t reason = add_reason(t, s, root.position,
                                 arena_format(&t->keep, "names the click handler %.*s",
                                              (int)root.name.size, (const char *)root.name.data));
    // A menu passes its item, and lets the handler say whether it took the click.
    static const char *const SHAPES[] = {"(Landroid/view/View;)V", "(Landroid/view/MenuItem;)V",
                                         "(Landroid/view/MenuItem;)Z"};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        shake_run run =
            shake_declarations_in(g->model, shake_sign_text(root.name, bytes_of_text(SHAPES[i])),
                                  (shake_run){0, UINT32_MAX});
        for (uint32_t at = run.begin; at < run.end; at++) {
            uint32_t member = g->model->declarations[at].member;
            pin_when(
                g, member,
                (shake_cause){shake_class_node(g->model->members[member].holder, SHAKE_INHABITED),
                              reason});
        }
    }
}

static void keep_named_class(task *t, shrinking *s, package_root root) {
    shake_graph *g = &s->tracer->graph;
    bool is_conditional = root.kind == ROOT_PROVIDER && root.service != NO_INDEX;
    shake_cause cause = {
        is_conditional ? shake_class_node(root.service, SHAKE_PRESENT) : NO_INDEX,
        add_reason(t, s, root.position,
                   arena_format(&t->keep, "names %s", shake_class_label(t, g->model, root.class)))};
    g->model->classes.items[root.class].traits |= SHAKE_MATCHED;
    shake_when(g, cause, shake_class_node(root.class, SHAKE_INSTANTIATED), false);
    SHAKE_EACH_MEMBER(member, g->model, root.class)
    if (g->model->members[member].kind == SHAKE_INSTANCE_INITIALIZER)
        pin_when(g, member, cause);
    s->has_other_roots |= root.kind == ROOT_CLASS;
}

static void keep_package_roots(task *t, shrinking *s) {
    const shake_model *model = &s->model->base;
    bool *is_named = ARENA_ZEROS(&t->scratch, bool, model->classes.count);
    hash_table handlers = table_create(&t->scratch, 0);
    for (const package *p = s->unpacked->packages;
         p < s->unpacked->packages + s->unpacked->inputs.count; p++) {
        package_roots roots = package_find_roots(t, p, model);
        for (const package_root *root = roots.items; root < roots.items + roots.count; root++) {
            uint32_t count = handlers.count;
            if (root->kind == ROOT_CLICK_HANDLER &&
                table_intern(&handlers, root->name, count) == count)
                keep_click_handlers(t, s, *root);
            if (root->kind == ROOT_CLICK_HANDLER || is_named[root->class])
                continue;
            is_named[root->class] = root->kind == ROOT_CLASS;
            keep_named_class(t, s, *root);
        }
    }
}

// What another program defines is no part of this job's counts.
static void keep_what_others_use(task *t, shrinking *s) {
    winnow_files users = s->request->used_by;
    for (const winnow_file *file = users.items; file < users.items + users.count; file++) {
        uint64_t before[COUNTER_COUNT];
        for (counter_id id = 0; id < COUNTER_COUNT; id++)
            before[id] = job_counter(t->job, id);
        checked_content(t, file);
        phase_begin(t, "used by");
        const dex_program *user = android_read_other(t, file);
        phase_begin(t, "keep");
        dex_keep_used_by(s->tracer, user,
                         add_reason(t, s, (text_position){file->name, 0, 0}, "uses it"));
        phase_end(t);
        phase_end(t);
        for (counter_id id = 0; id < COUNTER_COUNT; id++)
            t->counters[id] -= job_counter(t->job, id) - before[id];
        s->has_other_roots = true;
    }
}

void shrink_prepare(task *t, shrinking *s, android_inputs *unpacked, dex_program *program,
                    bool shakes) {
    const winnow_optimize_request *request = s->request;
    s->unpacked = unpacked;
    if (shakes)
        check_can_shake(t, s, program);
    if (request->input_map.count > 1)
        task_fail(t, FAULT_USAGE, NULL, "give one mapping file, not %zu", request->input_map.count);
    uint32_t compile_api = add_built_in_rules(t, s);
    const bytes *libraries = shrink_index_libraries(t, request->libs);
    const winnow_file *map = request->input_map.items;
    const name_mapping *mapping =
        request->input_map.count ? mapping_parse(t, map->name, checked_content(t, map)) : NULL;
    s->model = dex_build_model(t, program, libraries, (uint32_t)request->libs.count, mapping);
    phase_begin(t, "roots");
    s->tracer = dex_tracer_create(t, s->model, &s->rules, request->options.full_mode);
    s->tracer->graph.records_edges = shakes && shrink_needs_reasons(s);
    if (request->used_by.count) {
        phase_end(t);
        keep_what_others_use(t, s);
        phase_begin(t, "roots");
    }
    shake_mark_unexplained(t, &s->model->base, shakes && libraries_look_old(t, s, compile_api));
    keep_package_roots(t, s);
    phase_next(t, "match rules");
    s->matcher =
        matcher_create(t, &s->model->base, request->options.trust_lib && request->libs.count);
    s->effects = rules_apply(s->matcher, &s->rules, &s->tracer->graph);
    if (s->rules.dont_optimize)
        s->effects = (rule_effects){.uses = s->effects.uses, .has_root = s->effects.has_root};
    dex_apply_rule_effects(t, s->model, &s->effects);
    phase_end(t);
    if (shakes && !s->effects.has_root && !s->has_other_roots)
        task_fail(t, FAULT_INPUT, request->rules.items[0].name,
                  "no rule keeps any class of the program, so shaking would remove it all");
}

static void report_missing_supertypes(task *t, const shrinking *s) {
    const shake_model *model = &s->model->base;
    uint32_t missing = 0;
    uint32_t warned = 0;
    uint32_t first = NO_INDEX;
    for (uint32_t class = model->program_class_count; class < model->classes.count; class ++) {
        if (!shake_is_missing(model, class) ||
            !shake_class_is(&s->tracer->graph, class, SHAKE_INHABITED))
            continue;
        first = missing++ ? first : class;
        if (model->library_count &&
            !rules_silence_warning(t, &s->rules, model->classes.items[class].name) &&
            warned++ < MOST_MISSING_WARNINGS)
            task_diagnose(t, SEVERITY_WARNING, NULL, "no library has the supertype %s",
                          shake_class_label(t, model, class));
    }
    if (missing)
        task_diagnose(t, SEVERITY_NOTE, NULL,
                      "%u supertype%s in no --lib (the first is %s), so every method that could "
                      "override one of theirs is kept",
                      missing, missing == 1 ? " is" : "s are", shake_class_label(t, model, first));
}

// Bare dex has no manifest to give the roots, nor any reason to get the platform's defaults.
static void warn_of_lost_components(task *t, const shrinking *s) {
    static const char *const COMPONENTS[] = {
        "android/app/Activity", "android/app/Application", "android/app/Service",
        "android/content/BroadcastReceiver", "android/content/ContentProvider"};
    const shake_model *model = &s->model->base;
    bool has_component = false;
    for (size_t i = 0; i < COUNT_OF(COMPONENTS) && !s->is_app; i++) {
        uint32_t class = shake_class_named(model, bytes_of_text(COMPONENTS[i]));
        if (class != NO_INDEX && shake_class_is(&s->tracer->graph, class, SHAKE_INHABITED))
            return;
        has_component |= class != NO_INDEX && group_size(model->subtypes, class);
    }
    if (has_component)
        task_diagnose(t, SEVERITY_WARNING, NULL,
                      "no Android component is kept; bare dex has no manifest to name them, so "
                      "give the APK, or rules for them");
}

static bool class_stays(const void *graph, uint32_t class) {
    return shake_class_is(graph, class, SHAKE_INSTANTIATED);
}

void shrink_trace(task *t, shrinking *s, pass_set passes, winnow_optimize_result *result) {
    dex_tracer *tracer = s->tracer;
    tracer->folds = has_pass(passes, PASS_FOLD);
    tracer->removes_unread_fields = tracer->folds && !s->rules.dont_optimize;
    tracer->removes_unreachable = has_pass(passes, PASS_UNREACHABLE);
    tracer->removes_padding =
        tracer->removes_unreachable && tracer->attributes.debug_detail != DEX_WITH_LOCALS;
    dex_trace(tracer);
    phase_begin(t, "explain");
    report_missing_supertypes(t, s);
    warn_of_lost_components(t, s);
    shrink_explain(t, s, result);
    for (uint32_t i = 0; i < s->unpacked->inputs.count; i++)
        package_prune_services(t, &s->unpacked->packages[i], &s->model->base, class_stays,
                               &tracer->graph);
    phase_end(t);
}
