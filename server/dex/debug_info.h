// debug_info_item: line numbers and local variables, as a program for a small state machine.
#pragma once

#include "dex/body.h"
#include "dex/values.h"

// Moves the cursor past one item, checking its indices against the scope's tables.
void dex_skip_debug_info(cursor *in, const dex_scope *scope);

// Whether a mapping file gives this method's source lines by instruction offset, so that moving
// an instruction would make stack traces lie.
bool dex_lines_follow_offsets(task *t, const dex_code *code, const dex_body *body);

// The item for an assembled body: each remaining instruction has the line that
// it had, and a local is shown only where its register still holds it. Empty if there is none.
bytes dex_move_debug_info(task *t, const dex_code *code, arena *memory);

typedef enum { DEX_LINES_ONLY, DEX_WITH_PARAMETER_NAMES, DEX_WITH_LOCALS } dex_debug_detail;

// Copies the item of the code as it is now. Writes nothing if no line or name would be left.
// With lines only, it has no ids: stack traces never use its changes of source file.
void dex_copy_debug_info(task *t, const dex_code *code, dex_debug_detail detail,
                         const dex_transcoder *to);
