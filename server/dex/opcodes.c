#include "dex/opcodes.h"

// clang-format off

// Formats, under the names that the specification gives them.
#define F10x .units = 1
#define F12x .units = 1, .registers = {{8, 0xf}, {12, 0xf}}
#define F11n .units = 1, .registers = {{8, 0xf}}, .literal = {12, 4}
#define F11x .units = 1, .registers = {{8, 0xff}}
#define F10t .units = 1, .literal = {8, 8}
#define F20t .units = 2, .literal = {16, 16}
#define F22x .units = 2, .registers = {{8, 0xff}, {16, 0xffff}}
#define F21s .units = 2, .registers = {{8, 0xff}}, .literal = {16, 16} // and 21t, 21h
#define F21c .units = 2, .registers = {{8, 0xff}}, .index_mask = 0xffff
#define F23x .units = 2, .registers = {{8, 0xff}, {16, 0xff}, {24, 0xff}}
#define F22b .units = 2, .registers = {{8, 0xff}, {16, 0xff}}, .literal = {24, 8}
#define F22s .units = 2, .registers = {{8, 0xf}, {12, 0xf}}, .literal = {16, 16} // and 22t
#define F22c .units = 2, .registers = {{8, 0xf}, {12, 0xf}}, .index_mask = 0xffff
#define F30t .units = 3, .literal = {16, 32}
#define F32x .units = 3, .registers = {{16, 0xffff}, {32, 0xffff}}
#define F31i .units = 3, .registers = {{8, 0xff}}, .literal = {16, 32} // and 31t
#define F31c .units = 3, .registers = {{8, 0xff}}, .index_mask = 0xffffffff
#define F35c .units = 3, .index_mask = 0xffff // and 3rc
#define F45cc .units = 4, .index_mask = 0xffff // and 4rcc; the fourth unit is a proto index
#define F51l .units = 5, .registers = {{8, 0xff}}

#define W DEX_WRITES_A
#define R DEX_READS_A
#define T DEX_THROWS
#define P DEX_PURE
#define STOP DEX_STOPS

// opcode, format, role, registers covered by A, B and C, flags, id table, operator, scale
#define ROW(code, format, what, a, b, c, effects, ids, op, shift) \
    [code] = {F##format, .role = DEX_##what, .spans = {a, b, c}, .flags = (effects), \
              .id_kind = DEX_##ids##_ID, .operation = FLOW_##op, .scale = (shift)}
#define OP(code, format, what, a, b, c, effects, ids, op) \
    ROW(code, format, what, a, b, c, effects, ids, op, 0)
#define PLAIN(code, format, a, b, c, effects, ids) OP(code, format, OPAQUE, a, b, c, effects, ids, OPAQUE)

// move, move/from16, move/16
#define MOVES(code, n) \
    OP(code, 12x, MOVE, n, n, 0, W | P, NO, COPY), \
    OP((code) + 1, 22x, MOVE, n, n, 0, W | P, NO, COPY), \
    OP((code) + 2, 32x, MOVE, n, n, 0, W | P, NO, COPY)
#define CONST(code, format, n, shift) ROW(code, format, CONSTANT, n, 0, 0, W | P, NO, COPY, shift)

// eq, ne, lt, ge, gt, le
#define IFS(code, format, b) \
    OP(code, format, IF, 1, b, 0, R | P, NO, EQUAL), \
    OP((code) + 1, format, IF, 1, b, 0, R | P, NO, NOT_EQUAL), \
    OP((code) + 2, format, IF, 1, b, 0, R | P, NO, LESS), \
    OP((code) + 3, format, IF, 1, b, 0, R | P, NO, GREATER_OR_EQUAL), \
    OP((code) + 4, format, IF, 1, b, 0, R | P, NO, GREATER), \
    OP((code) + 5, format, IF, 1, b, 0, R | P, NO, LESS_OR_EQUAL)

// plain, -wide, -object, -boolean, -byte, -char, -short
#define ACCESSES(code, format, what, b, c, effects, ids, object_op) \
    OP(code, format, what, 1, b, c, (effects) | T, ids, OPAQUE), \
    OP((code) + 1, format, what, 2, b, c, (effects) | T, ids, OPAQUE), \
    OP((code) + 2, format, what, 1, b, c, (effects) | T, ids, object_op), \
    OP((code) + 3, format, what, 1, b, c, (effects) | T, ids, OPAQUE), \
    OP((code) + 4, format, what, 1, b, c, (effects) | T, ids, OPAQUE), \
    OP((code) + 5, format, what, 1, b, c, (effects) | T, ids, OPAQUE), \
    OP((code) + 6, format, what, 1, b, c, (effects) | T, ids, OPAQUE)

#define CALL(code, format, range, ids) OP(code, format, CALL, 0, 0, 0, T | (range), ids, OPAQUE)
// virtual, super, direct, static, interface
#define INVOKES(code, range) \
    CALL(code, 35c, range, METHOD), CALL((code) + 1, 35c, range, METHOD), \
    CALL((code) + 2, 35c, range, METHOD), CALL((code) + 3, 35c, range, METHOD), \
    CALL((code) + 4, 35c, range, METHOD)

#define UNARY(code, a, b, op) OP(code, 12x, ARITHMETIC, a, b, 0, W | P, NO, op)
#define FLOAT_UNARY(code, a, b) PLAIN(code, 12x, a, b, 0, W | P, NO)

// Each family takes one of these, with the width of its left and its right operand.
#define THREE(code, n, right, effects, op) OP(code, 23x, ARITHMETIC, n, n, right, W | P | (effects), NO, op)
#define TWO(code, n, right, effects, op) OP(code, 12x, ARITHMETIC, n, right, 0, W | R | P | (effects), NO, op)
#define LIT16(code, n, right, effects, op) OP(code, 22s, ARITHMETIC, 1, 1, 0, W | P | (effects), NO, op)
#define LIT8(code, n, right, effects, op) OP(code, 22b, ARITHMETIC, 1, 1, 0, W | P | (effects), NO, op)

#define INTEGER_FAMILY(code, form, n, subtraction) \
    form(code, n, n, 0, ADD), form((code) + 1, n, n, subtraction, SUBTRACT), \
    form((code) + 2, n, n, 0, MULTIPLY), form((code) + 3, n, n, T, DIVIDE), \
    form((code) + 4, n, n, T, REMAINDER), form((code) + 5, n, n, 0, AND), \
    form((code) + 6, n, n, 0, OR), form((code) + 7, n, n, 0, XOR)
#define SHIFT_FAMILY(code, form, n) \
    form(code, n, 1, 0, SHIFT_LEFT), form((code) + 1, n, 1, 0, SHIFT_RIGHT), \
    form((code) + 2, n, 1, 0, SHIFT_RIGHT_UNSIGNED)
#define FLOAT_FAMILY(code, form, n) \
    form(code, n, n, 0, OPAQUE), form((code) + 1, n, n, 0, OPAQUE), form((code) + 2, n, n, 0, OPAQUE), \
    form((code) + 3, n, n, 0, OPAQUE), form((code) + 4, n, n, 0, OPAQUE)
// int, long, float, double
#define BINARIES(code, form) \
    INTEGER_FAMILY(code, form, 1, 0), SHIFT_FAMILY((code) + 8, form, 1), \
    INTEGER_FAMILY((code) + 11, form, 2, 0), SHIFT_FAMILY((code) + 19, form, 2), \
    FLOAT_FAMILY((code) + 22, form, 1), FLOAT_FAMILY((code) + 27, form, 2)

const dex_opcode DEX_OPCODES[256] = {
    OP(0x00, 10x, NOP, 0, 0, 0, P, NO, OPAQUE),
    MOVES(0x01, 1),
    MOVES(0x04, 2),                                              // move-wide
    MOVES(0x07, 1),                                              // move-object
    OP(0x0a, 11x, MOVE_RESULT, 1, 0, 0, W | P, NO, COPY),
    OP(0x0b, 11x, MOVE_RESULT, 2, 0, 0, W | P, NO, COPY),
    OP(0x0c, 11x, MOVE_RESULT, 1, 0, 0, W | P, NO, COPY),
    PLAIN(0x0d, 11x, 1, 0, 0, W, NO),                            // move-exception
    OP(0x0e, 10x, RETURN, 0, 0, 0, P | STOP, NO, RETURN),        // return-void
    OP(0x0f, 11x, RETURN, 1, 0, 0, R | P | STOP, NO, RETURN),
    OP(0x10, 11x, RETURN, 2, 0, 0, R | P | STOP, NO, RETURN),
    OP(0x11, 11x, RETURN, 1, 0, 0, R | P | STOP, NO, RETURN),
    CONST(0x12, 11n, 1, 0),
    CONST(0x13, 21s, 1, 0),
    CONST(0x14, 31i, 1, 0),
    CONST(0x15, 21s, 1, 16),                                     // const/high16
    CONST(0x16, 21s, 2, 0),
    CONST(0x17, 31i, 2, 0),
    CONST(0x18, 51l, 2, 0),
    CONST(0x19, 21s, 2, 48),                                     // const-wide/high16
    OP(0x1a, 21c, OBJECT_CONSTANT, 1, 0, 0, W | T | P, STRING, COPY),
    OP(0x1b, 31c, OBJECT_CONSTANT, 1, 0, 0, W | T | P, STRING, COPY),
    OP(0x1c, 21c, OBJECT_CONSTANT, 1, 0, 0, W | T, TYPE, COPY),  // const-class
    PLAIN(0x1d, 11x, 1, 0, 0, R | T, NO),                        // monitor-enter
    PLAIN(0x1e, 11x, 1, 0, 0, R | T, NO),                        // monitor-exit
    // check-cast writes too: the register has another type after it.
    PLAIN(0x1f, 21c, 1, 0, 0, W | R | T, TYPE),
    OP(0x20, 22c, INSTANCE_OF, 1, 1, 0, W | T, TYPE, TYPE_TEST),
    PLAIN(0x21, 12x, 1, 1, 0, W | T, NO),                        // array-length
    PLAIN(0x22, 21c, 1, 0, 0, W | T, TYPE),                      // new-instance
    PLAIN(0x23, 22c, 1, 1, 0, W | T, TYPE),                      // new-array
    CALL(0x24, 35c, 0, TYPE),                                    // filled-new-array
    CALL(0x25, 35c, DEX_RANGE, TYPE),
    OP(0x26, 31i, FILL_ARRAY, 1, 0, 0, R | T, NO, OPAQUE),
    PLAIN(0x27, 11x, 1, 0, 0, R | T | STOP, NO),                 // throw
    OP(0x28, 10t, GOTO, 0, 0, 0, P | STOP, NO, OPAQUE),
    OP(0x29, 20t, GOTO, 0, 0, 0, P | STOP, NO, OPAQUE),
    OP(0x2a, 30t, GOTO, 0, 0, 0, P | STOP, NO, OPAQUE),
    OP(0x2b, 31i, SWITCH, 1, 0, 0, R | P, NO, OPAQUE),           // packed
    OP(0x2c, 31i, SWITCH, 1, 0, 0, R | P, NO, OPAQUE),           // sparse
    PLAIN(0x2d, 23x, 1, 1, 1, W | P, NO),                        // cmpl-float
    PLAIN(0x2e, 23x, 1, 1, 1, W | P, NO),
    PLAIN(0x2f, 23x, 1, 2, 2, W | P, NO),                        // cmpl-double
    PLAIN(0x30, 23x, 1, 2, 2, W | P, NO),
    OP(0x31, 23x, ARITHMETIC, 1, 2, 2, W | P, NO, ORDER),        // cmp-long
    IFS(0x32, 22s, 1),
    IFS(0x38, 21s, 0),
    ACCESSES(0x44, 23x, OPAQUE, 1, 1, W, NO, DERIVE),            // aget
    ACCESSES(0x4b, 23x, OPAQUE, 1, 1, R, NO, OPAQUE),            // aput
    ACCESSES(0x52, 22c, INSTANCE_GET, 1, 0, W, FIELD, OPAQUE),
    ACCESSES(0x59, 22c, INSTANCE_PUT, 1, 0, R, FIELD, OPAQUE),
    ACCESSES(0x60, 21c, STATIC_GET, 0, 0, W, FIELD, OPAQUE),
    ACCESSES(0x67, 21c, STATIC_PUT, 0, 0, R, FIELD, OPAQUE),
    INVOKES(0x6e, 0),
    INVOKES(0x74, DEX_RANGE),
    UNARY(0x7b, 1, 1, NEGATE),
    UNARY(0x7c, 1, 1, NOT),
    UNARY(0x7d, 2, 2, NEGATE),
    UNARY(0x7e, 2, 2, NOT),
    FLOAT_UNARY(0x7f, 1, 1),                                     // neg-float
    FLOAT_UNARY(0x80, 2, 2),                                     // neg-double
    UNARY(0x81, 2, 1, COPY),                                     // int-to-long
    FLOAT_UNARY(0x82, 1, 1),                                     // int-to-float
    FLOAT_UNARY(0x83, 2, 1),                                     // int-to-double
    UNARY(0x84, 1, 2, TO_INT32),                                 // long-to-int
    FLOAT_UNARY(0x85, 1, 2),                                     // long-to-float
    FLOAT_UNARY(0x86, 2, 2),                                     // long-to-double
    FLOAT_UNARY(0x87, 1, 1),                                     // float-to-int
    FLOAT_UNARY(0x88, 2, 1),                                     // float-to-long
    FLOAT_UNARY(0x89, 2, 1),                                     // float-to-double
    FLOAT_UNARY(0x8a, 1, 2),                                     // double-to-int
    FLOAT_UNARY(0x8b, 2, 2),                                     // double-to-long
    FLOAT_UNARY(0x8c, 1, 2),                                     // double-to-float
    UNARY(0x8d, 1, 1, TO_INT8),
    UNARY(0x8e, 1, 1, TO_UINT16),
    UNARY(0x8f, 1, 1, TO_INT16),
    BINARIES(0x90, THREE),
    BINARIES(0xb0, TWO),
    INTEGER_FAMILY(0xd0, LIT16, 1, DEX_REVERSED),
    INTEGER_FAMILY(0xd8, LIT8, 1, DEX_REVERSED),
    SHIFT_FAMILY(0xe0, LIT8, 1),
    CALL(0xfa, 45cc, 0, METHOD),                                 // invoke-polymorphic
    CALL(0xfb, 45cc, DEX_RANGE, METHOD),
    CALL(0xfc, 35c, 0, CALL_SITE),                               // invoke-custom
    CALL(0xfd, 35c, DEX_RANGE, CALL_SITE),
    PLAIN(0xfe, 21c, 1, 0, 0, W | T, METHOD_HANDLE),             // const-method-handle
    PLAIN(0xff, 21c, 1, 0, 0, W | T, PROTO),                     // const-method-type
};
