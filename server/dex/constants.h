// The fields and methods of a program that always give the same value.
//
// Other code may extend the program, so a constant comes only from a method that cannot be
// overridden, or from a static final field that nothing writes.
#pragma once

#include "dex/resolve.h"

// Fills the constants of every file's scope. Each step is a phase. With `only_api_level`, nothing
// is taken from the program's own definitions. Without `settles_all`, methods are left open.
void dex_find_constants(task *t, dex_program *program, bool only_api_level, bool settles_all);
void dex_find_constant_fields(task *t, dex_program *program, bool only_api_level);

// Gives a slot to each method whose result is used, and lists those in scratch memory. A result
// stays open, and counts as unknown, until it is settled.
index_vector dex_find_open_results(task *t, dex_program *program);
void dex_settle_results(task *t, dex_program *program, index_vector slots);

// Whether every call that resolves to this method runs this method.
static inline bool dex_is_never_overridden(const dex_class *holder, const dex_member *method) {
    return method->access & (DEX_STATIC | DEX_PRIVATE | DEX_FINAL) || holder->access & DEX_FINAL;
}

typedef struct {
    flow_value value;
    bool removable;       // if nothing needs its result
    bool checks_receiver; // and only where the receiver is not null
    bool is_assumed;      // by a rule: the value is put in its place, and an unused call goes
    bool tests_log_level;
} dex_access;

// What a field read or a call in `code` gives, and whether it does anything else.
dex_access dex_access_constant(const dex_code *code, uint64_t word);

// Whether a use of `target`, named through `named`, can neither fail nor initialize a class.
bool dex_reaching_is_silent(const dex_code *code, dex_definition target, const dex_class *named);

// Whether every value in the range is one of that primitive type.
bool dex_fits_type(flow_value value, char descriptor);

// The value of a const-string or a const-class.
flow_value dex_object_constant(const dex_scope *scope, dex_id_kind kind, uint32_t index);

typedef struct {
    const dex_file *file; // NULL if the value is no such constant
    dex_id_kind kind;
    uint32_t index;
} dex_object;

dex_object dex_object_of(const dex_program *program, flow_value value);

// Whether the first argument is known to be `this`.
bool dex_code_has_receiver(const dex_code *code);
