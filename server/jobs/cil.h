// What whole assemblies and bare CIL bodies share.
#pragma once

#include "cil/code.h"
#include "jobs/format.h"

// Runs `fold` and `unreachable`, as chosen, on the codes that the scan has marked for them. With
// `errors`, a bad body gets its message there; without, it fails the job.
void cil_rewrite_code(task *t, cil_code *const *codes, uint32_t count, pass_set passes,
                      winnow_method_result *errors);

// Runs `step` on the code. Returns false, with the message in `result`, if the body is bad.
void cil_try_step(task *t, void (*step)(task *, cil_code *), cil_code *code,
                  winnow_method_result *result);

void cil_optimize_methods(task *t, const winnow_methods_request *request, pass_set passes,
                          winnow_method_result *results);
