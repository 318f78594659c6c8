#include "dex/findings.h"

#include "dex/constants.h"

typedef struct {
    task *task;
    const dex_tracer *tracer;
    const dex_file *file;
    dex_finding *next;
} scanner;

static void add(scanner *s, uint32_t kind, uint32_t value) {
    *s->next++ = (dex_finding){kind, value};
}

static void add_class(scanner *s, uint32_t class, shake_state state) {
    if (class != NO_INDEX)
        add(s, DEX_MARKS, shake_class_node(class, state));
}

static void add_member(scanner *s, uint32_t member, shake_state state) {
    if (member != NO_INDEX)
        add(s, DEX_MARKS, shake_member_node(&s->tracer->graph, member, state));
}

static void scan_type(scanner *s, uint64_t word, uint32_t type) {
    const dex_model *model = s->tracer->model;
    uint8_t opcode = word & 0xff;
    uint32_t class = dex_type_class(model, s->file, type);
    if (dex_opcode_of(word)->role == DEX_INSTANCE_OF)
        add(s, DEX_TESTS_TYPE, type);
    else
        add_class(s, class,
                  opcode == DEX_OP_NEW_INSTANCE  ? SHAKE_INSTANTIATED
                  : opcode == DEX_OP_CONST_CLASS ? SHAKE_REFLECTED
                                                 : SHAKE_PRESENT);
    // ProGuard takes these as signs that reflection creates the class.
    if ((opcode == DEX_OP_CONST_CLASS || opcode == DEX_OP_CHECK_CAST) &&
        s->tracer->graph.compatible && shake_is_program(&model->base, class)) {
        add_class(s, class, SHAKE_INSTANTIATED);
        add_member(s, shake_plain_constructor(&model->base, class), SHAKE_LIVE);
    }
}

static void scan_call(scanner *s, uint64_t word, uint32_t index) {
    uint32_t kind = dex_call_kind(word);
    if (kind == DEX_OP_INVOKE_STATIC || kind == DEX_OP_INVOKE_DIRECT)
        add_member(s, dex_member_number(s->tracer->model, s->file, DEX_METHOD_ID, index),
                   SHAKE_ACCESSED);
    else
        add(s, kind == DEX_OP_INVOKE_SUPER ? DEX_CALLS_SUPER : DEX_CALLS, index);
    if (dex_opcode_of(word)->units == 4)
        add(s, DEX_USES_ID + DEX_PROTO_ID, (uint32_t)(word >> 48));
    const dex_idiom **idioms = s->file->scope.idioms;
    if (idioms && idioms[index] && idioms[index]->action)
        add(s, DEX_REFLECTS, 0);
}

// The register that holds `this` from start to end, or NO_INDEX.
static uint32_t steady_receiver(const dex_code *code, const dex_code_view *view) {
    uint32_t receiver = (uint32_t)(view->registers - view->arguments);
    if (!view->arguments || !dex_code_has_receiver(code))
        return NO_INDEX;
    for (uint32_t pc = 0; pc < view->units;) {
        uint64_t word = dex_word_at(view, pc);
        const dex_opcode *op = dex_opcode_of(word);
        if (op->flags & DEX_WRITES_A && receiver - dex_register(op, word, 0) < op->spans[0])
            return NO_INDEX;
        pc += dex_units(word);
    }
    return receiver;
}

// A written object may be all that keeps a weakly held listener alive, so only primitives go.
static bool is_primitive_write(uint64_t word) {
    dex_role role = dex_opcode_of(word)->role;
    uint8_t opcode = word & 0xff;
    return (role == DEX_STATIC_PUT || role == DEX_INSTANCE_PUT) && opcode != DEX_OP_IPUT_OBJECT &&
           opcode != DEX_OP_SPUT_OBJECT;
}

static void scan_instructions(scanner *s, const dex_code *code, const dex_code_view *view) {
    enum { NOT_YET = NO_INDEX - 1 };
    bool writes_may_go =
        s->tracer->removes_unread_fields && !view->try_count && code->method != DEX_SHARED_CODE;
    uint32_t receiver = NOT_YET;
    uint32_t steps = 0;
    for (uint32_t pc = 0; pc < view->units; steps++) {
        uint64_t word = dex_word_at(view, pc);
        const dex_opcode *op = dex_opcode_of(word);
        uint32_t index = dex_index(op, word);
        pc += dex_units(word);
        if (op->id_kind <= DEX_STRING_ID)
            continue;
        if (op->id_kind == DEX_METHOD_ID) {
            scan_call(s, word, index);
        } else if (op->id_kind == DEX_TYPE_ID) {
            scan_type(s, word, index);
        } else if (op->id_kind != DEX_FIELD_ID) {
            add(s, DEX_USES_ID + op->id_kind, index);
        } else {
            bool may_go = writes_may_go && is_primitive_write(word);
            if (may_go && op->role == DEX_INSTANCE_PUT) { // any other object might be null
                receiver = receiver == NOT_YET ? steady_receiver(code, view) : receiver;
                may_go = dex_register(op, word, 1) == receiver;
            }
            if (may_go)
                add(s, op->role == DEX_STATIC_PUT ? DEX_WRITES_STATIC_FIELD : DEX_WRITES_FIELD,
                    index);
            else
                add_member(s, dex_member_number(s->tracer->model, s->file, DEX_FIELD_ID, index),
                           SHAKE_ACCESSED);
        }
    }
    s->task->work += steps;
}

void dex_list_findings(task *t, const dex_tracer *tracer, dex_traced_method *method) {
    enum { MOST_PER_UNIT = 2 };
    dex_scope storage;
    dex_code current = dex_current_code(method->code, &storage);
    dex_code_view view = dex_view_code(&current);
    dex_catches catches = dex_read_catches(t, &current);
    dex_finding *found = ARENA_ARRAY(&t->scratch, dex_finding,
                                     MOST_PER_UNIT * (size_t)view.units + catches.handlers.count);
    scanner s = {t, tracer, method->code->scope->file, found};
    scan_instructions(&s, method->code, &view);
    for (uint32_t i = 0; i < catches.handlers.count; i++)
        if (catches.handlers.items[i].type != NO_INDEX)
            add_class(&s, dex_type_class(tracer->model, s.file, catches.handlers.items[i].type),
                      SHAKE_PRESENT);
    method->finding_count = (uint32_t)(s.next - found);
    method->findings = arena_copy(&t->keep, found, method->finding_count * sizeof *found);
}
