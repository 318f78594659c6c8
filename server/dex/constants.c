#include "dex/constants.h"

#include "dex/prospects.h"
#include "dex/resolve.h"

void dex_find_constants(task *t, dex_program *program, bool only_api_level, bool settles_all) {
    phase_begin(t, "constant fields");
    dex_find_constant_fields(t, program, only_api_level);
    phase_end(t);
    if (only_api_level)
        return;
    phase_begin(t, "constant methods");
    index_vector open = dex_find_open_results(t, program);
    if (settles_all)
        dex_settle_results(t, program, open);
    phase_end(t);
}

flow_value dex_object_constant(const dex_scope *scope, dex_id_kind kind, uint32_t index) {
    int64_t file_number = scope->file ? scope->file->number : 0;
    return flow_object(file_number << 36 | (int64_t)kind << 32 | index);
}

dex_object dex_object_of(const dex_program *program, flow_value value) {
    if (value.kind != FLOW_OBJECT || !value.low)
        return (dex_object){NULL, DEX_NO_ID, 0};
    return (dex_object){&program->files[value.low >> 36], (dex_id_kind)(value.low >> 32 & 0xf),
                        (uint32_t)value.low};
}

// Empty for code that several methods share, or that stands alone.
static dex_definition owner_of(const dex_code *code) {
    const dex_file *file = code->scope->file;
    uint32_t id = atomic_load_explicit(&code->method, memory_order_relaxed);
    if (!file || id == DEX_NO_METHOD || id == DEX_SHARED_CODE)
        return (dex_definition){0};
    return (dex_definition){file->defined[dex_member_id_of(&file->methods, id).holder], id,
                            &file->methods.members[id]};
}

bool dex_code_has_receiver(const dex_code *code) {
    dex_definition owner = owner_of(code);
    return owner.holder && !(owner.member->access & DEX_STATIC);
}

// Any other pairing of instruction and method throws, or dispatches somewhere else.
static bool call_reaches(uint32_t call_kind, dex_definition target, const dex_class *named) {
    bool is_static = target.member->access & DEX_STATIC;
    switch (call_kind) {
    case DEX_OP_INVOKE_STATIC:
        return is_static;
    case DEX_OP_INVOKE_DIRECT:
        return !is_static && target.member->list == DEX_DIRECT_METHOD && target.holder == named;
    case DEX_OP_INVOKE_VIRTUAL:
        return target.member->list == DEX_VIRTUAL_METHOD && !(named->access & DEX_INTERFACE);
    default:
        return false;
    }
}

bool dex_fits_type(flow_value value, char descriptor) {
    static const struct {
        char descriptor;
        int32_t low, high;
    } NARROW[] = {{'Z', 0, 1},
                  {'B', INT8_MIN, INT8_MAX},
                  {'S', INT16_MIN, INT16_MAX},
                  {'C', 0, UINT16_MAX},
                  {'I', INT32_MIN, INT32_MAX}};
    for (size_t i = 0; i < COUNT_OF(NARROW); i++)
        if (NARROW[i].descriptor == descriptor)
            return value.low >= NARROW[i].low && value.high <= NARROW[i].high;
    return true;
}

// A static access initializes the member's class, unless a static method of that class is running.
bool dex_reaching_is_silent(const dex_code *code, dex_definition target, const dex_class *named) {
    dex_definition from = owner_of(code);
    if (named != target.holder || !dex_may_access(from.holder, target))
        return false;
    if (!(target.member->access & DEX_STATIC))
        return true;
    return (from.holder == target.holder && from.member->access & DEX_STATIC) ||
           dex_initializes_silently(target.holder);
}

static const dex_access NOTHING = {{FLOW_UNKNOWN, 0, 0}, false, false, false, false};

static dex_access access_defined(const dex_code *code, uint64_t word,
                                 const dex_constant *constant) {
    const dex_file *file = code->scope->file;
    const dex_opcode *op = dex_opcode_of(word);
    uint32_t index = dex_index(op, word);
    bool is_call = op->id_kind == DEX_METHOD_ID;
    if (!constant || constant == &DEX_PENDING || op->role == DEX_INSTANCE_GET)
        return NOTHING;
    dex_access access = {constant->value, constant->pure,
                         is_call && dex_call_kind(word) != DEX_OP_INVOKE_STATIC, false, false};
    dex_definition target = {0};
    if (file)
        target = (is_call ? dex_resolve_method : dex_resolve_field)(file, index);
    if (!target.holder)
        return access; // a fact from outside the program
    dex_member_id id = dex_member_id_of(is_call ? &file->methods : &file->fields, index);
    const dex_class *named = file->resolved[id.holder];
    // The verifier lets a method return any int as a narrower type; runtimes differ on the result.
    if (is_call && !(call_reaches(dex_call_kind(word), target, named) &&
                     dex_fits_type(access.value, dex_proto_shorty(file, id.shape)[0])))
        return NOTHING;
    access.removable = access.removable && dex_reaching_is_silent(code, target, named);
    return access;
}

dex_access dex_access_constant(const dex_code *code, uint64_t word) {
    const dex_scope *scope = code->scope;
    const dex_opcode *op = dex_opcode_of(word);
    uint32_t index = dex_index(op, word);
    bool is_call = op->id_kind == DEX_METHOD_ID;
    const dex_assumption *assumed = dex_assumption_for(code, word);
    if (!assumed)
        return access_defined(code, word,
                              (is_call ? dex_method_constant : dex_field_constant)(scope, index));
    bool removable = assumed->constant.pure;
    if (!removable && op->role == DEX_STATIC_GET) {
        bool is_known =
            dex_field_constant(scope, index) || dex_resolve_field(scope->file, index).holder;
        removable =
            is_known && access_defined(code, word, &(dex_constant){flow_unknown(), true}).removable;
    }
    return (dex_access){assumed->constant.value, removable, false, true, assumed->tests_log_level};
}
