// Follows reflective calls whose class and name are constants within the method, as the flow
// engine finds them. Parameter arrays are not followed: every overload is kept.
#include "dex/tracer.h"

#include "base/spread.h"
#include "dex/constants.h"
#include "dex/describe.h"
#include "dex/prospects.h"

enum { METHODS_PER_CLAIM = 8 };

enum {
    PASSES,
    LOADS_CLASS,
    CREATES,
    EXAMINES,
    GETS_CONSTRUCTOR,
    GETS_METHOD,
    GETS_FIELD,
    UPDATES_FIELD,
    MAKES_PROXY
};

#define CLASS "Ljava/lang/Class;"
#define KOTLIN "Lkotlin/jvm/internal/Reflection;"
#define ATOMIC "Ljava/util/concurrent/atomic/Atomic"

// A class's name stands for the class, so forName passes its argument on. Enums, services and
// mocks need no entry: values() always stays, providers follow their type, and nothing is made
// final.
static const struct {
    const char *holder, *name;
    dex_idiom idiom;
} IDIOMS[] = {
    {CLASS, "forName", {LOADS_CLASS, 1, 0, 1}},
    {"Ljava/lang/ClassLoader;", "loadClass", {LOADS_CLASS, 2, 0, 2}},
    {CLASS, "asSubclass", {PASSES, 0, 0, 1}},
    {CLASS, "getName", {PASSES, 0, 0, 1}},
    {CLASS, "newInstance", {CREATES, 1, 0, 0}},
    {CLASS, "getConstructor", {GETS_CONSTRUCTOR, 1, 0, 0}},
    {CLASS, "getDeclaredConstructor", {GETS_CONSTRUCTOR, 1, 0, 0}},
    {CLASS, "getMethod", {GETS_METHOD, 1, 2, 0}},
    {CLASS, "getDeclaredMethod", {GETS_METHOD, 1, 2, 0}},
    {CLASS, "getField", {GETS_FIELD, 1, 2, 0}},
    {CLASS, "getDeclaredField", {GETS_FIELD, 1, 2, 0}},
    {ATOMIC "IntegerFieldUpdater;", "newUpdater", {UPDATES_FIELD, 1, 2, 0}},
    {ATOMIC "LongFieldUpdater;", "newUpdater", {UPDATES_FIELD, 1, 2, 0}},
    {ATOMIC "ReferenceFieldUpdater;", "newUpdater", {UPDATES_FIELD, 1, 3, 0}},
    {"Ljava/lang/reflect/Proxy;", "newProxyInstance", {MAKES_PROXY, 0, 0, 0}},
    {"Ljava/lang/reflect/Proxy;", "getProxyClass", {MAKES_PROXY, 0, 0, 0}},
    {KOTLIN, "getOrCreateKotlinClass", {EXAMINES, 1, 0, 0}},
    {KOTLIN, "typeOf", {EXAMINES, 1, 0, 0}},
    {KOTLIN, "nullableTypeOf", {EXAMINES, 1, 0, 0}},
    {"Lkotlin/jvm/JvmClassMappingKt;", "getKotlinClass", {EXAMINES, 1, 0, 0}},
};

void dex_find_idioms(task *t, dex_model *model) {
    dex_program *program = model->program;
    bytes kotlin_reflect = bytes_of_text("kotlin/reflect/jvm/internal/ReflectionFactoryImpl");
    bool has_kotlin_reflection = shake_class_named(&model->base, kotlin_reflect) != NO_INDEX;
    for (dex_file *file = program->files; file < program->files + program->file_count; file++) {
        for (size_t i = 0; i < COUNT_OF(IDIOMS); i++) {
            uint32_t type = dex_find_type(file, IDIOMS[i].holder);
            if (type == NO_INDEX || (IDIOMS[i].idiom.action == EXAMINES && !has_kotlin_reflection))
                continue;
            if (!file->scope.idioms)
                file->scope.idioms =
                    ARENA_ZEROS(&t->keep, const dex_idiom *, dex_count(file, DEX_METHOD_IDS));
            for (uint32_t id = file->methods.first[type]; id < file->methods.first[type + 1]; id++)
                if (strcmp(dex_string(file, dex_member_id_of(&file->methods, id).name),
                           IDIOMS[i].name) == 0)
                    file->scope.idioms[id] = &IDIOMS[i].idiom;
        }
    }
}

typedef struct {
    dex_reflective_call call;
    uint8_t action;
    bool is_followed;
    uint32_t class; // NO_INDEX if the program has none of that name
    const char *name;
} site;

typedef VECTOR(site) site_vector;

typedef struct {
    const dex_tracer *tracer;
    site_vector *sites; // by claim
} search;

static uint32_t class_of_object(task *t, const dex_model *model, dex_object object) {
    if (object.kind == DEX_TYPE_ID)
        return dex_type_class(model, object.file, object.index);
    const char *text = dex_string(object.file, object.index);
    bytes name = text[0] == '[' ? dex_class_name_in(text) : bytes_of_text(text);
    buffer slashed = {&t->scratch, {0}};
    buffer_put_replacing(&slashed, name, '.', '/');
    return table_find(&model->base.class_numbers, buffer_bytes(&slashed));
}

static site read_site(task *t, const dex_model *model, const dex_idiom *idiom,
                      const flow_solution *solution, uint32_t query) {
    dex_object class = dex_object_of(model->program, flow_operand_value(solution, query, 0));
    dex_object name = dex_object_of(model->program, flow_operand_value(solution, query, 1));
    site found = {.action = idiom->action,
                  .class = class.file ? class_of_object(t, model, class) : NO_INDEX};
    found.name = name.file && name.kind == DEX_STRING_ID ? dex_string(name.file, name.index) : NULL;
    // Whatever is asked of a class outside the program, it keeps nothing here.
    found.is_followed = class.file && (found.name || !idiom->name_argument ||
                                       !shake_is_program(&model->base, found.class));
    return found;
}

static void find_sites(task *t, const dex_tracer *tracer, uint32_t method, site_vector *sites) {
    const dex_model *model = tracer->model;
    const dex_code *code = dex_code_of(model, method);
    const dex_file *file = code->scope->file;
    dex_body body = dex_decode(t, code);
    const dex_analysis *analysis = dex_analyze(t, code, &body, true);
    index_vector interfaces = {0};
    uint32_t proxied = 0;
    for (uint32_t i = 0; i < body.count; i++) {
        const dex_opcode *op = dex_opcode_at(&body, i);
        uint32_t index = dex_index(op, dex_word_of(&body, i));
        if (!flow_statement_runs(&analysis->solution, dex_statement_of(i)))
            continue;
        uint32_t class = body.instructions[i].opcode == DEX_OP_CONST_CLASS
                             ? dex_type_class(model, file, index)
                             : NO_INDEX;
        if (class != NO_INDEX && model->base.classes.items[class].access & SHAKE_INTERFACE)
            VECTOR_PUSH(&t->scratch, interfaces, class);
        const dex_idiom *idiom = op->id_kind == DEX_METHOD_ID ? code->scope->idioms[index] : NULL;
        if (!idiom || idiom->action == PASSES)
            continue;
        site found = read_site(t, model, idiom, &analysis->solution, analysis->handle[i]);
        found.call =
            (dex_reflective_call){method, dex_member_number(model, file, DEX_METHOD_ID, index)};
        // A proxy is taken to implement every interface that the method has named so far.
        found.is_followed |= idiom->action == MAKES_PROXY && interfaces.count;
        VECTOR_PUSH(&t->keep, *sites, found);
        for (; idiom->action == MAKES_PROXY && proxied < interfaces.count; proxied++) {
            found.class = interfaces.items[proxied];
            VECTOR_PUSH(&t->keep, *sites, found);
        }
    }
}

static void find_sites_in_range(task *t, void *context, uint32_t begin, uint32_t end) {
    const search *s = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        find_sites(t, s->tracer, s->tracer->reflective_methods.items[i],
                   &s->sites[begin / METHODS_PER_CLAIM]);
        arena_rewind(&t->scratch, mark);
    }
}

// Ids are sorted by name, so those of one name are a run.
static void pin_named(dex_tracer *tracer, uint32_t class, dex_id_kind kind, const char *name,
                      shake_node cause) {
    const dex_class *holder = tracer->model->classes[class];
    const dex_file *file = holder->file;
    const dex_members *members = kind == DEX_FIELD_ID ? &file->fields : &file->methods;
    uint32_t low = members->first[holder->type];
    uint32_t end = members->first[holder->type + 1];
    for (uint32_t high = end; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(dex_string(file, dex_member_id_of(members, middle).name), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < end && strcmp(dex_string(file, dex_member_id_of(members, low).name), name) == 0;
         low++)
        if (members->members[low].list)
            shake_mark_member(&tracer->graph, dex_member_number(tracer->model, file, kind, low),
                              SHAKE_PINNED, cause);
}

// getMethod and getField also find what the class inherits, and a proxy has every method.
static void pin_inherited(dex_tracer *tracer, site found, shake_node cause) {
    shake_graph *g = &tracer->graph;
    hash_table seen = table_create(&g->task->scratch, 0);
    index_vector pending = {0};
    VECTOR_PUSH(&g->task->scratch, pending, found.class);
    for (; pending.count; g->task->work++) {
        uint32_t number = VECTOR_POP(pending);
        const shake_class *class = &g->model->classes.items[number];
        uint32_t count = seen.count;
        if (!shake_is_program(g->model, number) || table_intern(&seen, class->name, count) != count)
            continue;
        if (found.action != MAKES_PROXY)
            pin_named(tracer, number, found.action == GETS_METHOD ? DEX_METHOD_ID : DEX_FIELD_ID,
                      found.name, cause);
        for (uint32_t at = class->methods.begin;
             found.action == MAKES_PROXY && at < class->methods.end; at++)
            if (g->model->members[at].kind == SHAKE_VIRTUAL_METHOD)
                shake_mark_member(g, at, SHAKE_LIVE, cause);
        for (uint32_t i = 0; i < shake_supertype_count(class); i++)
            VECTOR_PUSH(&g->task->scratch, pending, shake_supertype(g->model, class, i));
    }
}

static void apply_site(dex_tracer *tracer, site found) {
    shake_graph *g = &tracer->graph;
    shake_node cause = shake_member_node(g, found.call.method, SHAKE_LIVE);
    tracer->reflection_followed +=
        found.is_followed && (found.action != MAKES_PROXY || found.class == NO_INDEX);
    tracer->makes_proxies |= found.action == MAKES_PROXY;
    if (!found.is_followed)
        VECTOR_PUSH(&g->task->keep, tracer->not_followed, found.call);
    if (!found.is_followed || !shake_is_program(g->model, found.class))
        return;
    shake_mark_class(g, found.class, SHAKE_REFLECTED, cause);
    if (found.action == LOADS_CLASS)
        shake_mark_class(g, found.class, SHAKE_INITIALIZED, cause);
    if (found.action == CREATES || (found.action == LOADS_CLASS && g->compatible))
        shake_construct(g, found.class, cause);
    if (found.action == EXAMINES)
        shake_mark_class(g, found.class, SHAKE_EXAMINED, cause);
    if (found.action == GETS_CONSTRUCTOR)
        pin_named(tracer, found.class, DEX_METHOD_ID, "<init>", cause);
    if (found.action >= UPDATES_FIELD)
        shake_mark_class(g, found.class, SHAKE_INSTANTIATED, cause);
    if (found.action >= GETS_METHOD)
        pin_inherited(tracer, found, cause);
}

// A name may come from a method that returns a constant.
static void settle_results(task *t, const dex_tracer *tracer) {
    index_vector open = {0};
    for (uint32_t i = 0; i < tracer->reflective_methods.count; i++)
        dex_scan_prospects(t, dex_traced(tracer, tracer->reflective_methods.items[i])->code, &open);
    dex_settle_results(t, tracer->model->program, open);
}

void dex_follow_reflection(shake_graph *g) {
    dex_tracer *tracer = (dex_tracer *)g;
    task *t = g->task;
    uint32_t count = tracer->reflective_methods.count;
    uint32_t claims = (count + METHODS_PER_CLAIM - 1) / METHODS_PER_CLAIM;
    arena_mark mark = arena_here(&t->scratch);
    settle_results(t, tracer);
    search s = {tracer, ARENA_ZEROS(&t->scratch, site_vector, claims)};
    task_spread_ranges(t, count, METHODS_PER_CLAIM, find_sites_in_range, &s);
    tracer->reflective_methods.count = 0;
    for (uint32_t claim = 0; claim < claims; claim++)
        for (uint32_t i = 0; i < s.sites[claim].count; i++)
            apply_site(tracer, s.sites[claim].items[i]);
    arena_rewind(&t->scratch, mark);
}
