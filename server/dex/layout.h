// Where each instruction of an edited body goes.
#pragma once

#include "dex/body.h"

// The code units that one instruction turns into. Jumps to it land on the first.
typedef struct {
    uint8_t units;      // of the instruction itself; 0 if it is removed
    uint8_t load_units; // of a const that follows it
    bool nop_first;
    bool wrapped; // a final throw, set between two gotos
} dex_slot;

typedef struct {
    dex_slot *slots;
    uint32_t *pc; // by instruction, and the end
} dex_layout;

// In scratch memory. Returns false if some jump cannot be encoded.
bool dex_lay_out(task *t, const dex_code *code, dex_layout *layout);

// The offset from instruction `i` itself to the slot of `target`.
static inline int32_t dex_jump_offset(const dex_layout *layout, uint32_t i, uint32_t target) {
    return (int32_t)(layout->pc[target] - layout->pc[i] - layout->slots[i].nop_first);
}
