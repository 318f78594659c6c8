#include "dex/finish_code.h"

#include "base/spread.h"
#include "dex/passes.h"

enum { CODES_PER_CLAIM = 128 };

dex_finished_code dex_finished_code_of(task *t, const dex_tracer *tracer, const dex_code *code,
                                       dex_transcoder to) {
    if (code->finished)
        return *code->finished;
    dex_code trimmed = {code->scope, code->body,   code->offset,
                        code->size,  code->method, code->traits};
    if (tracer->removes_padding)
        dex_remove_padding(t, &trimmed);
    to.out = &(buffer){&t->scratch, {0}};
    VECTOR_RESERVE(&t->scratch, to.out->content, 256);
    dex_copy_debug_info(t, &trimmed, tracer->attributes.debug_detail, &to);
    return (dex_finished_code){trimmed.body ? trimmed.body->item : (bytes){NULL, 0},
                               buffer_bytes(to.out)};
}

typedef struct {
    const dex_tracer *tracer;
    const bool *is_traced; // by code item
} finishing;

static void finish_range(task *t, void *context, uint32_t begin, uint32_t end) {
    const finishing *f = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        if (!f->is_traced[i])
            continue;
        dex_code *code = &f->tracer->model->program->codes[i];
        dex_finished_code made = dex_finished_code_of(t, f->tracer, code, (dex_transcoder){0});
        if (made.item.data && !(code->body && made.item.data == code->body->item.data))
            made.item.data = arena_copy(&t->keep, made.item.data, made.item.size);
        made.debug_info.data = arena_copy(&t->keep, made.debug_info.data, made.debug_info.size);
        code->finished = arena_copy(&t->keep, &made, sizeof made);
        arena_rewind(&t->scratch, mark);
    }
}

void dex_finish_code_beside(dex_tracer *tracer, void (*own)(task *, void *tracer)) {
    task *t = tracer->graph.task;
    const dex_program *program = tracer->model->program;
    bool *is_traced = ARENA_ZEROS(&t->scratch, bool, program->code_count);
    for (uint32_t i = 0; i < tracer->traced.count; i++)
        if (tracer->traced.items[i].code)
            is_traced[tracer->traced.items[i].code - program->codes] = true;
    bool needs_ids = tracer->attributes.debug_detail != DEX_LINES_ONLY;
    task_spread_beside(t, (leader_step){own, tracer, "finish code"},
                       needs_ids ? 0 : program->code_count, CODES_PER_CLAIM, finish_range,
                       &(finishing){tracer, is_traced});
}
