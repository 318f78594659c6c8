// What a method's code refers to. It depends on the code alone, so workers can list it while the
// graph changes, and a second trace need not list it again.
#pragma once

#include "dex/tracer.h"

typedef enum {
    DEX_MARKS,        // `value` is a node
    DEX_CALLS,        // a method id, with dispatch
    DEX_CALLS_SUPER,  // a method id
    DEX_TESTS_TYPE,   // a type id
    DEX_WRITES_FIELD, // a field id; the write could go if nothing reads the field
    DEX_WRITES_STATIC_FIELD,
    DEX_REFLECTS,
    DEX_AWAITS_RESULT, // a slot; the method has no other findings yet
    DEX_USES_ID,       // plus a dex_id_kind; `value` is the index
} dex_finding_kind;

struct dex_finding {
    uint32_t kind, value;
};

// Lists them for the code as it is now, in lasting memory.
void dex_list_findings(task *t, const dex_tracer *tracer, dex_traced_method *method);
