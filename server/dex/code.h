// A code_item, in a dex file or on its own, and what the passes know around it.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/spread.h"
#include "dex/opcodes.h"

enum {
    DEX_CODE_HEADER_SIZE = 16,
    DEX_CODE_TRIES_AT = 6,
    DEX_CODE_DEBUG_AT = 8,
    DEX_CODE_UNITS_AT = 12,
    DEX_TRY_SIZE = 8,
};

typedef struct {
    flow_value value;
    bool pure; // reading or calling it has no effect of its own
} dex_constant;

// What a rule says of a field or a method.
typedef struct {
    dex_constant constant; // its value may be unknown
    bool only_if_static;
    uint8_t log_level;    // it is a call to android.util.Log at this level
    bool tests_log_level; // it is Log.isLoggable
} dex_assumption;

// Which arguments of a reflective call matter, counted from 1; 0 for none.
typedef struct {
    uint8_t action; // see reflection.c; 0 for a method that is not reflective
    uint8_t class_argument, name_argument;
    uint8_t passed_argument; // the result stands for the same class as this one
} dex_idiom;

// What the instructions of one file index, and which of it is constant.
typedef struct {
    const char *name;
    bytes data;                       // offsets count from its start
    uint32_t id_counts[DEX_ID_KINDS]; // 1 for DEX_NO_ID, so that index 0 always passes
    struct dex_file *file;            // NULL for a body on its own
    uint32_t oldest_api;              // no older runtime will load this code; 0 if unknown
    // By field id: NULL unless constant.
    const dex_constant **fields;
    uint32_t field_count;
    // By method id: a place in `returns`, which holds NULL unless the result is constant.
    uint32_t *method_slots;
    uint32_t method_count;
    const dex_constant **returns;
    // By id, or NULL if the file has none.
    const dex_assumption **assumed_fields, **assumed_methods;
    const dex_idiom **idioms;
    // By id, once a trace has found them: types without objects, and calls that can only throw.
    bool *absent_types, *failing_calls;
    // By id, set by dex_check_code() if not NULL.
    atomic_bool *field_is_read, *field_is_written, *result_is_used, *string_is_loaded;
} dex_scope;

// What dex_check_code() learned.
enum {
    DEX_HAS_BRANCH = 1 << 0, // an if or a switch
    DEX_MAY_HAVE_DEAD_CODE = 1 << 1,
    DEX_HAS_INSTANCE_OF = 1 << 2,
    DEX_HAS_NOP = 1 << 3,
    DEX_FROZEN = 1 << 4, // no pass may analyze or change it
};

typedef struct {
    const dex_scope *scope;
    struct dex_body *body; // once a pass has changed it
    uint32_t offset, size;
    atomic_uint method; // its method id; DEX_NO_METHOD or DEX_SHARED_CODE otherwise
    uint8_t traits;
    uint8_t log_level;                        // its calls to android.util.Log up to this level go
    bool has_nothing_to_fold;                 // learned by the search for constant methods
    const struct dex_finished_code *finished; // until it is assembled again
} dex_code;

// Whether the instruction tests for, or calls on, an object that cannot exist.
static inline bool dex_needs_absent_object(const dex_scope *scope, uint64_t word) {
    const dex_opcode *op = dex_opcode_of(word);
    if (op->role == DEX_INSTANCE_OF)
        return scope->absent_types && scope->absent_types[dex_index(op, word)];
    return scope->failing_calls && op->id_kind == DEX_METHOD_ID && op->units == 3 &&
           dex_call_kind(word) == DEX_OP_INVOKE_VIRTUAL &&
           scope->failing_calls[dex_index(op, word)];
}

#define DEX_NO_METHOD NO_INDEX
#define DEX_SHARED_CODE (NO_INDEX - 1)

// The parts of a code item whose layout has been checked.
typedef struct {
    const uint8_t *item, *instructions, *readable_end;
    uint32_t units;
    uint16_t registers, arguments, try_count;
    const uint8_t *tries, *handlers;
} dex_code_view;

static inline dex_code_view dex_view_code(const dex_code *code) {
    bytes data = code->scope->data;
    const uint8_t *item = data.data + code->offset;
    dex_code_view view = {item,
                          item + DEX_CODE_HEADER_SIZE,
                          data.data + data.size,
                          load32(item + DEX_CODE_UNITS_AT),
                          load16(item),
                          load16(item + 2),
                          load16(item + DEX_CODE_TRIES_AT),
                          NULL,
                          NULL};
    if (view.try_count) {
        view.tries = view.instructions + align_up(2 * (size_t)view.units, 4);
        view.handlers = view.tries + (size_t)view.try_count * DEX_TRY_SIZE;
    }
    return view;
}

// Starts to bring the item into the cache.
static inline void dex_fetch_code(const dex_code *code) {
    enum { LINE = 64, MOST = 4 * LINE };
    for (uint32_t at = 0; at < MINIMUM(code->size, MOST); at += LINE)
        __builtin_prefetch(code->scope->data.data + code->offset + at);
}

static inline const uint8_t *dex_unit_at(const dex_code_view *view, uint32_t pc) {
    return view->instructions + 2 * (size_t)pc;
}

// Four code units from `pc` on. Those past the instruction mean nothing.
static inline uint64_t dex_word_at(const dex_code_view *view, uint32_t pc) {
    const uint8_t *at = dex_unit_at(view, pc);
    if (!UNLIKELY(view->readable_end - at < 8))
        return load64(at);
    uint64_t word = 0;
    memcpy(&word, at, (size_t)(view->readable_end - at));
    return word;
}

static inline bool dex_is_payload(uint64_t word) {
    return (word & 0xfcff) == 0 && (word & 0xffff) != 0;
}

static inline uint64_t dex_payload_units(uint64_t word) {
    uint64_t count = word >> 16 & 0xffff;
    if ((word & 0xffff) == DEX_ARRAY_PAYLOAD)
        return 4 + (count * (word >> 32) + 1) / 2;
    return (word & 0xffff) == DEX_PACKED_PAYLOAD ? 4 + 2 * count : 2 + 4 * count;
}

// The size of an instruction or payload in checked code.
static inline uint32_t dex_units(uint64_t word) {
    return UNLIKELY(dex_is_payload(word)) ? (uint32_t)dex_payload_units(word)
                                          : dex_opcode_of(word)->units;
}

// The value that a const instruction loads.
static inline int64_t dex_constant_at(const dex_code_view *view, uint32_t pc, uint64_t word) {
    const dex_opcode *op = dex_opcode_of(word);
    if ((word & 0xff) == DEX_OP_CONST_WIDE)
        return (int64_t)load64(dex_unit_at(view, pc + 1));
    return (int64_t)((uint64_t)(int64_t)dex_literal(op, word) << op->scale);
}

typedef struct {
    uint32_t count;
    bool packed;
    const uint8_t *keys, *offsets;
} dex_switch_table;

static inline dex_switch_table dex_view_switch(const uint8_t *payload) {
    dex_switch_table table = {load16(payload + 2), load16(payload) == DEX_PACKED_PAYLOAD,
                              payload + 4, NULL};
    table.offsets = table.keys + 4 * (size_t)(table.packed ? 1 : table.count);
    return table;
}

// The table of the switch at `pc`.
static inline dex_switch_table dex_switch_at(const dex_code_view *view, uint32_t pc) {
    uint64_t word = dex_word_at(view, pc);
    return dex_view_switch(
        dex_unit_at(view, pc + (uint32_t)dex_literal(dex_opcode_of(word), word)));
}

static inline int32_t dex_case_key(const dex_switch_table *table, uint32_t i) {
    return (int32_t)(table->packed ? load32(table->keys) + i : load32(table->keys + 4 * (size_t)i));
}

static inline int32_t dex_case_offset(const dex_switch_table *table, uint32_t i) {
    return (int32_t)load32(table->offsets + 4 * (size_t)i);
}

typedef struct {
    uint32_t type; // NO_INDEX catches all
    uint32_t target;
} dex_handler;

typedef struct {
    uint32_t start, end;
    uint32_t list;
} dex_try;

// Targets and bounds are code offsets as read, and instruction numbers in a dex_body.
typedef struct {
    VECTOR(dex_try) tries;
    VECTOR(dex_handler) handlers;
    index_vector first_handler; // by list, and one more
} dex_catches;

// Moves the cursor past one code item, checking that its parts fit.
void dex_skip_code(cursor *in);

// Decodes the tries and handlers into scratch memory, and fails on those that are out of order.
dex_catches dex_read_catches(task *t, const dex_code *code);

// Appends the tries and the handler lists that they use to a code item that ends after its
// instructions. Returns false if a range or an offset is too large to encode.
bool dex_put_catches(task *t, buffer *item, const dex_catches *catches);

// Checks opcodes, registers, indices, targets and tries, and sets `traits`. Whatever reads
// instructions after this needs no checks of its own.
void dex_check_code(task *t, dex_code *code);

// Spreads `step` over code items, rewinding scratch memory after each.
void dex_each_code_beside(task *t, leader_step own, dex_code *codes, uint32_t count,
                          void (*step)(task *, dex_code *));

static inline void dex_each_code(task *t, dex_code *codes, uint32_t count,
                                 void (*step)(task *, dex_code *)) {
    dex_each_code_beside(t, (leader_step){0}, codes, count, step);
}
