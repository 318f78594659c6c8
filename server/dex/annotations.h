// Dex has the attributes of class files as system annotations, so both are decided here. One
// judgement serves tracing and writing.
#pragma once

#include "dex/tracer.h"

typedef enum {
    ANNOTATION_ORDINARY,
    ANNOTATION_ALWAYS, // ART reads it, or the annotation class does not work without it
    ANNOTATION_SIGNATURE,
    ANNOTATION_THROWS,
    ANNOTATION_INNER_CLASS,
    ANNOTATION_ENCLOSING_CLASS,
    ANNOTATION_ENCLOSING_METHOD,
    ANNOTATION_MEMBER_CLASSES,
    ANNOTATION_CLASS_LIST, // another list that may lose the classes that went
    ANNOTATION_RECORD,
    ANNOTATION_METHOD_PARAMETERS,
    ANNOTATION_SOURCE_DEBUG,
    ANNOTATION_KOTLIN_METADATA,
} dex_annotation_kind;

void dex_annotations_create(dex_tracer *tracer, const rule_set *rules);

// Whether it stays, provided that its type does.
bool dex_annotation_may_stay(const dex_tracer *tracer, uint32_t item, dex_annotation_kind kind,
                             dex_annotation annotation, bool on_parameter);

void dex_annotations_reached(dex_tracer *tracer, uint32_t item, shake_state state);
void dex_trace_annotations(shake_graph *g);

// Copies the annotation if it stays, leaving out the classes that went. Returns whether it did.
bool dex_copy_kept_annotation(task *t, const dex_tracer *tracer, uint32_t item,
                              const dex_file *file, dex_annotation annotation, bool on_parameter,
                              const dex_transcoder *to);
