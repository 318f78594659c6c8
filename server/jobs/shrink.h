// Shaking an Android program: from the files of a request to what stays, and the reasons.
#pragma once

#include "dex/tracer.h"
#include "jobs/android_inputs.h"

typedef struct {
    const winnow_optimize_request *request;
    android_inputs *unpacked;
    rule_set rules;
    VECTOR(dex_source) rule_files;
    VECTOR(winnow_file) listings;
    dex_model *model;
    matcher *matcher;
    dex_tracer *tracer;
    rule_effects effects;
    bool is_app, has_other_roots;
} shrinking;

// Parses the request's rules. A phase.
shrinking *shrink_read_rules(task *t, const winnow_optimize_request *request);
void shrink_parse(task *t, shrinking *s, const char *name, bytes text, rules_origin origin);

// The index of each library, from the daemon's store where it has one. A phase.
bytes *shrink_index_libraries(task *t, winnow_files libs);

// Builds the model and applies the rules. What they pin and assume is then known to the passes.
// The program's code need not be checked yet.
void shrink_prepare(task *t, shrinking *s, android_inputs *unpacked, dex_program *program,
                    bool shakes);

// Traces, checks, and reports into `result`.
void shrink_trace(task *t, shrinking *s, pass_set passes, winnow_optimize_result *result);

// Whether anything that was asked for needs the graph's edges.
bool shrink_needs_reasons(const shrinking *s);
void shrink_explain(task *t, shrinking *s, winnow_optimize_result *result);

// Adds the listing of -printconfiguration, which needs no tracing.
void shrink_list_configuration(task *t, shrinking *s, winnow_optimize_result *result);
