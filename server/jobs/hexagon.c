// The pipeline for Hexagon MIR. Each function is read, folded and turned into edits in one go, so
// that a worker holds one function at a time.
#include "jobs/format.h"

#include "base/spread.h"
#include "base/text.h"
#include "hexagon/edits.h"
#include "hexagon/fold.h"

typedef struct {
    hash_table opcodes;
    bool folds;
} pipeline;

static pipeline start_pipeline(task *t, pass_set passes) {
    return (pipeline){opcodes_index(&t->keep), has_pass(passes, PASS_ADDRESS_MODES)};
}

static const char *main_phase(const pipeline *p) {
    return p->folds ? pass_name(PASS_ADDRESS_MODES) : "check";
}

static mir_edits optimize_function(const pipeline *p, mir_function *f) {
    uint64_t *counters = f->task->counters;
    // A table of call sites counts instructions from the start of each block.
    if (!p->folds || f->has_call_sites)
        return (mir_edits){0};
    counters[COUNTER_METHODS_ANALYZED]++;
    if (!mir_fold_addresses(f))
        return (mir_edits){0};
    counters[COUNTER_METHODS_CHANGED]++;
    return mir_plan_edits(f);
}

typedef struct {
    const mir_source *source;
    bytes document;
} function_place;

typedef struct {
    pipeline pipeline;
    mir_source *sources;
    VECTOR(function_place) functions; // of all the files, in order
    mir_edits *edits;                 // by function
} program;

static program open_program(task *t, file_group inputs, pass_set passes) {
    program p = {start_pipeline(t, passes), ARENA_ARRAY(&t->keep, mir_source, inputs.count)};
    for (uint32_t i = 0; i < inputs.count; i++) {
        const mir_source *source = &p.sources[i];
        p.sources[i] = mir_open(t, inputs.files[i]->name, bytes_of_data(inputs.files[i]->data));
        for (uint32_t k = 0; k < source->functions.count; k++)
            VECTOR_PUSH(&t->keep, p.functions,
                        (function_place){source, source->functions.items[k]});
    }
    p.edits = ARENA_ARRAY(&t->keep, mir_edits, p.functions.count);
    t->counters[COUNTER_METHODS] += p.functions.count;
    return p;
}

static void optimize_function_of_program(task *t, void *context, size_t item) {
    program *p = context;
    const function_place *place = &p->functions.items[item];
    mir_function f = mir_read_function(t, place->source, &p->pipeline.opcodes, place->document);
    p->edits[item] = optimize_function(&p->pipeline, &f);
}

static void optimize(task *t, file_group inputs, const winnow_optimize_request *request,
                     pass_set passes, winnow_file *outputs) {
    (void)request;
    phase_begin(t, "split");
    program p = open_program(t, inputs, passes);
    phase_next(t, main_phase(&p.pipeline));
    task_spread(t, p.functions.count, optimize_function_of_program, &p);
    phase_next(t, "write");
    const mir_edits *edits = p.edits;
    for (uint32_t i = 0; i < inputs.count; i++) {
        uint32_t count = p.sources[i].functions.count;
        outputs[i].data = data_of_bytes(mir_apply_edits(t, p.sources[i].text, edits, count));
        edits += count;
    }
    phase_end(t);
}

// Where the line of each instruction starts, and where the text ends. A removed instruction maps
// to what follows it.
static winnow_offsets map_offsets(const mir_function *f, mir_edits edits) {
    bytes text = f->source->text;
    size_t count = (size_t)f->instructions.count + 1;
    winnow_offset *offsets = ARENA_ARRAY(&f->task->keep, winnow_offset, count);
    size_t growth = 0; // wraps around when the text shrinks
    uint32_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = i + 1 < count ? f->instructions.items[i].line.data : bytes_end(text);
        for (; passed < edits.count && bytes_end(edits.items[passed].old) <= at; passed++)
            growth += edits.items[passed].replacement.size - edits.items[passed].old.size;
        size_t from = (size_t)(at - text.data);
        offsets[i] = (winnow_offset){(uint32_t)from, (uint32_t)(from + growth)};
    }
    return (winnow_offsets){offsets, count};
}

typedef struct {
    const pipeline *pipeline;
    const winnow_method *methods;
    winnow_method_result *results;
} batch;

// The context is a batch of one.
static void optimize_method(task *t, void *context) {
    const batch *one = context;
    mir_source source = mir_open(t, "code", bytes_of_data(one->methods->code));
    if (source.functions.count != 1)
        MIR_FAIL(t, &source,
                 source.functions.count ? source.functions.items[1].data : source.text.data,
                 "expected one function, but there are %u", source.functions.count);
    mir_function f =
        mir_read_function(t, &source, &one->pipeline->opcodes, source.functions.items[0]);
    mir_edits edits = optimize_function(one->pipeline, &f);
    one->results->code = data_of_bytes(mir_apply_edits(t, source.text, &edits, 1));
    if (edits.count)
        one->results->offsets = map_offsets(&f, edits);
}

static void try_method(task *t, void *context, size_t item) {
    const batch *all = context;
    batch one = {all->pipeline, &all->methods[item], &all->results[item]};
    try_for_method(t, optimize_method, &one, one.results);
}

static void optimize_methods(task *t, const winnow_methods_request *request, pass_set passes,
                             winnow_method_result *results) {
    pipeline p = start_pipeline(t, passes);
    phase_begin(t, main_phase(&p));
    task_spread(t, request->methods.count, try_method,
                &(batch){&p, request->methods.items, results});
    phase_end(t);
}

static void describe_source(task *t, const pipeline *p, const mir_source *source, buffer *out) {
    size_t blocks = 0;
    size_t instructions = 0;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = 0; i < source->functions.count; i++) {
        mir_function f = mir_read_function(t, source, &p->opcodes, source->functions.items[i]);
        blocks += f.blocks.count;
        instructions += f.instructions.count;
        arena_rewind(&t->scratch, mark);
    }
    buffer_text(out, arena_format(&t->scratch,
                                  "%s: Hexagon MIR, %zu bytes, %u functions, %zu blocks, "
                                  "%zu instructions\n",
                                  text_printable(&t->scratch, source->name), source->text.size,
                                  source->functions.count, blocks, instructions));
}

static void inspect(task *t, file_group inputs, const winnow_inspect_request *request,
                    buffer *out) {
    phase_begin(t, "list");
    program p = open_program(t, inputs, 0);
    for (uint32_t i = 0; i < inputs.count && !request->method_flags; i++)
        describe_source(t, &p.pipeline, &p.sources[i], out);
    phase_end(t);
}

// The name counts too, so that damaged MIR gets an error with its line.
static bool recognizes(const winnow_file *file) {
    return mir_is_recognized(bytes_of_data(file->data)) ||
           (file->data.size && text_ends_with(file->name, ".mir"));
}

const format HEXAGON_FORMAT = {"hexagon", recognizes, optimize, optimize_methods, inspect};
