// Most of the work of writing a method needs no new ids. So it can fill the time of the workers
// that a second trace, which is serial, leaves idle.
#pragma once

#include "dex/tracer.h"

// A method's code as it will be written, but for the ids in its item.
typedef struct dex_finished_code {
    bytes item; // none if it is the input's
    bytes debug_info;
} dex_finished_code;

// Finishes the methods traced so far, while the leader runs `own`, if there is one.
void dex_finish_code_beside(dex_tracer *tracer, void (*own)(task *, void *tracer));

// If the code is not finished yet, or has been edited since, the result is in scratch memory.
dex_finished_code dex_finished_code_of(task *t, const dex_tracer *tracer, const dex_code *code,
                                       dex_transcoder to);
