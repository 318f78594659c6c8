// The steps that rewrite one method. Each touches only its own code item, so they run in parallel.
#pragma once

#include "dex/body.h"

void dex_fold(task *t, dex_code *code);
void dex_fold_anyway(task *t, dex_code *code); // without first asking whether it could pay
// If folding depends on results that are not settled, lists their slots instead, and gives false.
bool dex_try_fold(task *t, dex_code *code, index_vector *open);
void dex_remove_unreachable(task *t, dex_code *code);

// By instruction, and for the end: whether control can get there. In scratch memory.
const bool *dex_find_reached(task *t, const dex_body *body);

// Edits and assembles in scratch memory, so `code` has to be a copy that goes with it.
void dex_remove_padding(task *t, dex_code *code);

// Encodes an edited body. If the result would not be valid, the method stays as it was last
// assembled, or as it came.
void dex_assemble_into(task *t, dex_code *code, arena *memory);

static inline void dex_assemble(task *t, dex_code *code) {
    dex_assemble_into(t, code, &t->keep);
}

// Adds what has been assembled to the counters.
void dex_count_changes(task *t, dex_code *code);
