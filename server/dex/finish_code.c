// Most of the work of writing a method needs no new ids. So it can fill the time of the workers
// that a second trace, which is serial, leaves idle.
#include "dex/tracer.h"

#include "base/spread.h"
#include "dex/passes.h"

enum { METHODS_PER_CLAIM = 32 };

static const uint8_t *source_of(const dex_code *code) {
    return code->body ? code->body->item.data : NULL;
}

static dex_finished_code finish(task *t, const dex_tracer *tracer, const dex_code *code,
                                dex_transcoder to) {
    dex_code trimmed = {code->scope, code->body,   code->offset,
                        code->size,  code->method, code->traits};
    if (tracer->removes_padding)
        dex_remove_padding(t, &trimmed);
    to.out = &(buffer){&t->scratch, {0}};
    VECTOR_RESERVE(&t->scratch, to.out->content, 256);
    dex_copy_debug_info(t, &trimmed, tracer->attributes.debug_detail, &to);
    return (dex_finished_code){source_of(code),
                               trimmed.body ? trimmed.body->item : (bytes){NULL, 0},
                               buffer_bytes(to.out)};
}

typedef struct {
    dex_tracer *tracer;
    void (*own)(dex_tracer *);
    const dex_tracer *before; // `own` may change the other
} finishing;

static void finish_range(task *t, void *context, uint32_t begin, uint32_t end) {
    const dex_tracer *tracer = ((const finishing *)context)->before;
    const dex_traced_method *methods = tracer->traced.items;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++)
        __builtin_prefetch(methods[i].code);
    for (uint32_t i = begin; i < end; i++)
        if (methods[i].code)
            dex_fetch_code(methods[i].code);
    for (uint32_t i = begin; i < end; i++)
        if (methods[i].code)
            dex_fetch_debug_info(methods[i].code);
    for (uint32_t i = begin; i < end; i++) {
        if (!methods[i].code)
            continue;
        dex_finished_code made = finish(t, tracer, methods[i].code, (dex_transcoder){0});
        if (made.item.data && made.item.data != made.source)
            made.item.data = arena_copy(&t->keep, made.item.data, made.item.size);
        made.debug_info.data = arena_copy(&t->keep, made.debug_info.data, made.debug_info.size);
        tracer->finished[i] = made;
        arena_rewind(&t->scratch, mark);
    }
}

static void run_own(task *t, void *context) {
    const finishing *f = context;
    if (f->own)
        f->own(f->tracer);
    phase_begin(t, "finish code");
}

void dex_finish_code_beside(dex_tracer *tracer, void (*own)(dex_tracer *)) {
    task *t = tracer->graph.task;
    bool needs_ids = tracer->attributes.debug_detail != DEX_LINES_ONLY;
    tracer->finished_count = needs_ids ? 0 : tracer->traced.count;
    tracer->finished = ARENA_ARRAY(&t->keep, dex_finished_code, tracer->finished_count);
    dex_tracer before = *tracer;
    task_spread_beside(t, run_own, tracer->finished_count, METHODS_PER_CLAIM, finish_range,
                       &(finishing){tracer, own, &before});
    phase_end(t);
}

dex_finished_code dex_finished_code_of(task *t, const dex_tracer *tracer, uint32_t method,
                                       const dex_transcoder *to) {
    uint32_t number = tracer->traced_number[method];
    const dex_code *code = dex_code_of(tracer->model, method);
    return number < tracer->finished_count && tracer->finished[number].source == source_of(code)
               ? tracer->finished[number]
               : finish(t, tracer, code, *to);
}
