#include "protocol/job_messages.h"

#include "protocol/declare.h"

// The report comes last in a result, so that its timings include encoding the rest.
#define REPORT_FIELDS(prefix)                                            \
    FIELD_AT(prefix timings, "timings", STRUCT, LATE, &PHASE),           \
        FIELD_AT(prefix counters, "counters", COUNTERS, REQUIRED, NULL), \
        FIELD_AT(prefix diagnostics, "diagnostics", LIST, REQUIRED, &DIAGNOSTIC)
#define RESULT_REPORT REPORT_FIELDS(report.), FIELD_AT(report.trace, "trace", LIST, REQUIRED, &SPAN)

// clang-format off
#define MESSAGE winnow_file
const wire_schema WIRE_FILE = SCHEMA(
    FIELD(name, TEXT, REQUIRED), FIELD(data, BYTES, OPTIONAL), FIELD(sha256, BYTES, OPTIONAL),
    FIELD(sign_with, TEXT, OPTIONAL), FIELD(copy_if_unknown, BOOL, OPTIONAL),
    FIELD(continues, BOOL, OPTIONAL));
#undef MESSAGE

#define MESSAGE winnow_options
static const wire_schema OPTIONS = SCHEMA(
    FIELD(passes, WORDS, OPTIONAL), FIELD(min_api, U32, OPTIONAL), FIELD(no_cache, BOOL, OPTIONAL),
    FIELD(full_mode, BOOL, OPTIONAL), FIELD(trust_lib, BOOL, OPTIONAL), FIELD(why, TEXT, OPTIONAL),
    FIELD(explain, BOOL, OPTIONAL), FIELD(with_graph, BOOL, OPTIONAL),
    FIELD(feature, WORDS, OPTIONAL), FIELD(fold_feature_guards, BOOL, OPTIONAL),
    FIELD(strip_r2r, BOOL, OPTIONAL), FIELD(trace, BOOL, OPTIONAL));
#undef MESSAGE

#define MESSAGE winnow_phase
static const wire_schema PHASE = SCHEMA(
    FIELD(name, TEXT, REQUIRED), FIELD(ns, U64, REQUIRED), FIELD(cpu_ns, U64, REQUIRED),
    FIELD(work, U64, REQUIRED), NESTED(children, LIST, REQUIRED, PHASE),
    FIELD(items, U64, OPTIONAL));
#undef MESSAGE

#define MESSAGE winnow_diagnostic
static const wire_schema DIAGNOSTIC = SCHEMA(
    FIELD(severity, TEXT, REQUIRED), FIELD(file, TEXT, REQUIRED), FIELD(message, TEXT, REQUIRED),
    FIELD(line, U32, OPTIONAL), FIELD(column, U32, OPTIONAL));
#undef MESSAGE

#define MESSAGE winnow_span
static const wire_schema SPAN = SCHEMA(
    FIELD(name, TEXT, REQUIRED), FIELD(worker, U32, REQUIRED), FIELD(start_ns, U64, REQUIRED),
    FIELD(ns, U64, REQUIRED));
#undef MESSAGE

#define MESSAGE winnow_report
const wire_schema WIRE_REPORT = SCHEMA(REPORT_FIELDS());
#undef MESSAGE

#define MESSAGE winnow_optimize_request
const wire_schema WIRE_OPTIMIZE_REQUEST = SCHEMA(
    NESTED(inputs, LIST, REQUIRED, WIRE_FILE), NESTED(libs, LIST, OPTIONAL, WIRE_FILE),
    NESTED(rules, LIST, OPTIONAL, WIRE_FILE), NESTED(used_by, LIST, OPTIONAL, WIRE_FILE),
    NESTED(input_map, LIST, OPTIONAL, WIRE_FILE),
    NESTED(substitutions, LIST, OPTIONAL, WIRE_FILE), NESTED(options, STRUCT, OPTIONAL, OPTIONS));
#undef MESSAGE

#define MESSAGE winnow_rule_cost
static const wire_schema RULE_COST = SCHEMA(
    FIELD(file, TEXT, REQUIRED), FIELD(line, U32, REQUIRED), FIELD(text, TEXT, REQUIRED),
    FIELD(matches, U64, REQUIRED), FIELD(ns, U64, REQUIRED), FIELD(bytes, U64, REQUIRED));
#undef MESSAGE

#define MESSAGE winnow_reflective_call
static const wire_schema REFLECTIVE_CALL = SCHEMA(
    FIELD(method, TEXT, REQUIRED), FIELD(call, TEXT, REQUIRED));
#undef MESSAGE

#define MESSAGE winnow_findings
const wire_schema WIRE_FINDINGS = SCHEMA(
    NESTED(rules, LIST, OPTIONAL, RULE_COST), NESTED(unused_rules, LIST, OPTIONAL, RULE_COST),
    NESTED(reflection_not_followed, LIST, OPTIONAL, REFLECTIVE_CALL));
#undef MESSAGE

#define MESSAGE winnow_optimize_result
const wire_schema WIRE_OPTIMIZE_RESULT = SCHEMA(
    NESTED(outputs, LIST, REQUIRED, WIRE_FILE), NESTED(listings, LIST, OPTIONAL, WIRE_FILE),
    NESTED(findings, STRUCT, OPTIONAL, WIRE_FINDINGS), RESULT_REPORT);
#undef MESSAGE

#define MESSAGE winnow_inspect_request
const wire_schema WIRE_INSPECT_REQUEST = SCHEMA(
    NESTED(inputs, LIST, REQUIRED, WIRE_FILE), FIELD(method_flags, BOOL, OPTIONAL));
#undef MESSAGE

#define MESSAGE winnow_inspect_result
const wire_schema WIRE_INSPECT_RESULT = SCHEMA(FIELD(text, TEXT, REQUIRED), RESULT_REPORT);
#undef MESSAGE

#define MESSAGE winnow_methods_request
const wire_schema WIRE_METHODS_REQUEST = SCHEMA(
    FIELD(format, TEXT, REQUIRED), NESTED(methods, LIST, REQUIRED, WIRE_METHOD_BODY),
    NESTED(facts, STRUCT, OPTIONAL, WIRE_FACTS), NESTED(options, STRUCT, OPTIONAL, OPTIONS));
#undef MESSAGE

#define MESSAGE winnow_method_result
static const wire_schema METHOD_RESULT = SCHEMA(
    FIELD(code, BYTES, OPTIONAL), FIELD(offsets, OFFSETS, OPTIONAL), FIELD(error, TEXT, OPTIONAL));
#undef MESSAGE

#define MESSAGE winnow_methods_result
const wire_schema WIRE_METHODS_RESULT = SCHEMA(
    NESTED(methods, LIST, REQUIRED, METHOD_RESULT), RESULT_REPORT);
#undef MESSAGE
