// The Dalvik instruction set: one table gives each opcode's layout, effects and meaning.
#pragma once

#include "flow/value.h"

// The id tables that an instruction or a value can index.
typedef enum {
    DEX_NO_ID,
    DEX_STRING_ID,
    DEX_TYPE_ID,
    DEX_PROTO_ID,
    DEX_FIELD_ID,
    DEX_METHOD_ID,
    DEX_CALL_SITE_ID,
    DEX_METHOD_HANDLE_ID,
    DEX_ID_KINDS,
} dex_id_kind;

// What the passes need to tell apart.
typedef enum {
    DEX_INVALID,
    DEX_OPAQUE,
    DEX_NOP, // also the first unit of a payload
    DEX_MOVE,
    DEX_MOVE_RESULT,
    DEX_CONSTANT,
    DEX_OBJECT_CONSTANT,
    DEX_ARITHMETIC,
    DEX_INSTANCE_OF,
    DEX_INSTANCE_GET,
    DEX_INSTANCE_PUT,
    DEX_STATIC_GET,
    DEX_STATIC_PUT,
    DEX_CALL, // anything with an argument list
    DEX_RETURN,
    DEX_GOTO,
    DEX_IF,
    DEX_SWITCH,
    DEX_FILL_ARRAY,
} dex_role;

enum {
    DEX_WRITES_A = 1 << 0,
    DEX_READS_A = 1 << 1, // B and C, where present, are always read
    DEX_THROWS = 1 << 2,
    DEX_STOPS = 1 << 3,   // never goes on to the next instruction
    DEX_PURE = 1 << 4,    // no effect but its result; a division, none but its trap
    DEX_RANGE = 1 << 5,   // its arguments are consecutive registers
    DEX_REVERSED = 1 << 6 // the literal is the left operand
};

// Fields of the instruction's first four code units, taken as one little-endian word.
typedef struct {
    uint8_t shift;
    uint16_t mask;
} dex_register_field;

typedef struct {
    uint8_t shift, bits;
} dex_literal_field;

// A row is half a cache line, and is found by a shift.
typedef struct {
    _Alignas(32) dex_register_field registers[3]; // A, B, C
    uint32_t index_mask;                          // the index starts at the second unit
    dex_literal_field literal;                    // or branch offset; signed
    uint8_t units;
    uint8_t spans[3]; // registers that each of A, B and C covers: 0, 1 or 2
    uint8_t flags;
    uint8_t role;      // a dex_role
    uint8_t id_kind;   // a dex_id_kind
    uint8_t operation; // a flow_operator
    uint8_t scale;     // the literal is shifted left by this
} dex_opcode;

_Static_assert(sizeof(dex_opcode) == 32, "keep the table small enough for the first-level cache");

extern const dex_opcode DEX_OPCODES[256];

// The opcodes that code singles out.
enum {
    DEX_OP_NOP = 0x00,
    DEX_OP_MOVE_OBJECT = 0x07,
    DEX_OP_MOVE_OBJECT_16 = 0x09,
    DEX_OP_CONST_4 = 0x12,
    DEX_OP_CONST = 0x14,
    DEX_OP_CONST_WIDE_32 = 0x17,
    DEX_OP_CONST_WIDE = 0x18,
    DEX_OP_CONST_STRING = 0x1a,
    DEX_OP_CONST_STRING_JUMBO = 0x1b,
    DEX_OP_CONST_CLASS = 0x1c,
    DEX_OP_CHECK_CAST = 0x1f,
    DEX_OP_NEW_INSTANCE = 0x22,
    DEX_OP_THROW = 0x27,
    DEX_OP_GOTO = 0x28,
    DEX_OP_PACKED_SWITCH = 0x2b,
    DEX_OP_IF_EQZ = 0x38,
    DEX_OP_IF_NEZ = 0x39,
    DEX_OP_IPUT_OBJECT = 0x5b,
    DEX_OP_SPUT_OBJECT = 0x69,
    DEX_OP_INVOKE_VIRTUAL = 0x6e,
    DEX_OP_INVOKE_SUPER = 0x6f,
    DEX_OP_INVOKE_DIRECT = 0x70,
    DEX_OP_INVOKE_STATIC = 0x71,
    DEX_OP_INVOKE_INTERFACE = 0x72,
    DEX_OP_RANGE_DISTANCE = 6, // from each of the five above to its /range form
};

// The first unit of each kind of payload.
enum { DEX_PACKED_PAYLOAD = 0x100, DEX_SPARSE_PAYLOAD = 0x200, DEX_ARRAY_PAYLOAD = 0x300 };

static inline const dex_opcode *dex_opcode_of(uint64_t word) {
    return &DEX_OPCODES[word & 0xff];
}

static inline uint32_t dex_register(const dex_opcode *op, uint64_t word, int which) {
    return (uint32_t)(word >> op->registers[which].shift) & op->registers[which].mask;
}

static inline uint32_t dex_index(const dex_opcode *op, uint64_t word) {
    return (uint32_t)(word >> 16) & op->index_mask;
}

// For an opcode that has one. const-wide's literal does not fit the word: see dex_constant().
static inline int32_t dex_literal(const dex_opcode *op, uint64_t word) {
    return (int32_t)sign_extend(word >> op->literal.shift, op->literal.bits);
}

static inline uint32_t dex_argument_count(const dex_opcode *op, uint64_t word) {
    return (uint32_t)(op->flags & DEX_RANGE ? word >> 8 & 0xff : word >> 12 & 0xf);
}

static inline uint32_t dex_argument(const dex_opcode *op, uint64_t word, uint32_t position) {
    if (op->flags & DEX_RANGE)
        return (uint32_t)(word >> 32 & 0xffff) + position;
    return (uint32_t)(word >> (position == 4 ? 8 : 32 + 4 * position) & 0xf);
}

// A call's opcode, with the /range forms of the five plain invokes taken as the short ones.
static inline uint32_t dex_call_kind(uint64_t word) {
    uint32_t opcode = word & 0xff;
    uint32_t shortened = opcode - DEX_OP_RANGE_DISTANCE;
    bool is_range = shortened >= DEX_OP_INVOKE_VIRTUAL && shortened <= DEX_OP_INVOKE_INTERFACE;
    return is_range ? shortened : opcode;
}
