// Requests and results, as C structures. Zero is the default of every field, and each field has
// the name that it has on the wire (docs/protocol.md).
#pragma once

#include <winnow/common.h>
#include <winnow/facts.h>
#include <winnow/service.h>

typedef struct {
    const char *name;
    winnow_bytes data;
    winnow_bytes sha256;   // of `data`; on the wire it stands for content that the daemon holds
    const char *sign_with; // on an output that needs signing: "apksigner" or "jarsigner"
    bool copy_if_unknown;  // for the files of a folder: what is not code is no error
    bool continues;        // among inputs: these are the next bytes of the file before it
} winnow_file;

typedef WINNOW_LIST(winnow_file) winnow_files;

typedef struct {
    const char *passes; // "fold,unreachable" or "none"; NULL runs all that apply
    uint32_t min_api;
    bool no_cache;
    bool full_mode, trust_lib;
    const char *why;     // explain why this class or member is kept, and write nothing
    bool explain;        // fill the findings' `rules`
    bool with_graph;     // add the listing "graph", for a page to show
    const char *feature; // .NET feature switches: "NAME=VALUE,NAME=VALUE"
    bool fold_feature_guards, strip_r2r;
    bool trace; // fill the report's `trace`
} winnow_options;

typedef struct winnow_phase {
    const char *name;
    uint64_t ns, cpu_ns, work;
    WINNOW_LIST(struct winnow_phase) children;
    uint64_t items; // classes and members that it found to be live
} winnow_phase;

typedef struct {
    const char *severity; // "note" or "warning"
    const char *file, *message;
    uint32_t line, column; // from 1, in a text file; else 0
} winnow_diagnostic;

// A stretch of time that one worker spent in one phase.
typedef struct {
    const char *name;
    uint32_t worker;
    uint64_t start_ns, ns;
} winnow_span;

typedef struct {
    winnow_phase timings;
    winnow_counters counters;
    WINNOW_LIST(winnow_diagnostic) diagnostics;
    WINNOW_LIST(winnow_span) trace;
} winnow_report;

typedef struct {
    winnow_files inputs, rules, libs, used_by, input_map, substitutions;
    winnow_options options;
} winnow_optimize_request;

typedef struct {
    const char *file, *text;
    uint32_t line;
    uint64_t matches, ns; // classes and members that it matched, and the time that took
    uint64_t bytes;       // an estimate of what stays because of it
} winnow_rule_cost;

typedef struct {
    const char *method, *call;
} winnow_reflective_call;

// What shaking found out.
typedef struct {
    WINNOW_LIST(winnow_rule_cost) rules, unused_rules;
    WINNOW_LIST(winnow_reflective_call) reflection_not_followed;
} winnow_findings;

typedef struct {
    winnow_files outputs;
    winnow_files listings; // text, named "seeds", "usage", "configuration", "why" or "graph"
    winnow_findings findings;
    winnow_report report;
} winnow_optimize_result;

typedef struct {
    winnow_files inputs;
    bool method_flags;
} winnow_inspect_request;

typedef struct {
    const char *text;
    winnow_report report;
} winnow_inspect_result;

typedef struct {
    const char *format; // "dex", "cil" or "hexagon"
    WINNOW_LIST(winnow_method) methods;
    winnow_facts facts;
    winnow_options options;
} winnow_methods_request;

typedef struct {
    uint32_t from, to;
} winnow_offset;

typedef WINNOW_LIST(winnow_offset) winnow_offsets;

typedef struct {
    winnow_bytes code;
    winnow_offsets offsets; // empty if the method is unchanged
    const char *error;      // set instead of the others if the body was bad
} winnow_method_result;

typedef struct {
    WINNOW_LIST(winnow_method_result) methods;
    winnow_report report;
} winnow_methods_result;
