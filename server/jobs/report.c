#include "jobs/report.h"

static winnow_phase make_timings(task *t) {
    const phase_log *log = &t->job->phases;
    winnow_phase *nodes = ARENA_ARRAY(&t->keep, winnow_phase, log->all.count);
    winnow_phase **next_child = ARENA_ARRAY(&t->scratch, winnow_phase *, log->all.count);
    uint32_t used = 1;
    for (uint32_t i = 0; i < log->all.count; i++) {
        const phase *p = &log->all.items[i];
        next_child[i] = nodes + used;
        used += p->child_count;
        *(i ? next_child[p->parent]++ : nodes) = (winnow_phase){
            p->name, p->ns, p->cpu_ns, p->work, {next_child[i], p->child_count}, p->items};
    }
    return nodes[0];
}

// The leader's lane has every phase; each helper's, the stretches that it helped with.
static void add_trace(task *t, winnow_report *report) {
    const job *j = t->job;
    const phase *phases = j->phases.all.items;
    VECTOR(winnow_span) spans = {0};
    for (uint32_t i = 0; i < j->phases.all.count; i++)
        VECTOR_PUSH(&t->keep, spans,
                    (winnow_span){phases[i].name, t->lane, phases[i].start_ns, phases[i].ns});
    for (uint32_t lane = 0; lane < j->lane_count; lane++) {
        for (uint32_t i = 0; i < j->tasks[lane].spans.count; i++) {
            phase_span span = j->tasks[lane].spans.items[i];
            VECTOR_PUSH(&t->keep, spans, (winnow_span){span.phase, lane, span.start_ns, span.ns});
        }
    }
    report->trace.items = spans.items;
    report->trace.count = spans.count;
}

winnow_report make_report(task *t, bool with_trace) {
    winnow_counter *counters = ARENA_ARRAY(&t->keep, winnow_counter, COUNTER_COUNT);
    for (counter_id id = 0; id < COUNTER_COUNT; id++)
        counters[id] = (winnow_counter){counter_name(id), job_counter(t->job, id)};
    diagnostic_vector made = job_diagnostics(t);
    winnow_diagnostic *diagnostics = ARENA_ARRAY(&t->keep, winnow_diagnostic, made.count);
    for (uint32_t i = 0; i < made.count; i++)
        diagnostics[i] = (winnow_diagnostic){
            made.items[i].level == SEVERITY_NOTE ? "note" : "warning", made.items[i].file,
            made.items[i].message, made.items[i].line, made.items[i].column};
    winnow_report report = {
        make_timings(t), {counters, COUNTER_COUNT}, {diagnostics, made.count}, {0}};
    if (with_trace)
        add_trace(t, &report);
    return report;
}
