// The pipeline for dex files and the archives that hold them.
#include "jobs/android.h"

#include "base/text.h"
#include "dex/constants.h"
#include "dex/method_flags.h"
#include "dex/passes.h"
#include "dex/write.h"
#include "jobs/shrink.h"

static void (*const STEPS[PASS_COUNT])(task *, dex_code *) = {
    [PASS_FOLD] = dex_fold,
    [PASS_UNREACHABLE] = dex_remove_unreachable,
};

static void assemble_and_count(task *t, dex_code *code) {
    dex_assemble(t, code);
    dex_count_changes(t, code);
    if (code->body)
        code->body->debug_info = dex_move_debug_info(t, code, &t->keep);
}

void android_rewrite_code(task *t, dex_code *codes, uint32_t count, pass_set passes) {
    for (pass_id pass = 0; pass < PASS_COUNT; pass++) {
        if (!has_pass(passes, pass) || !STEPS[pass])
            continue;
        phase_begin(t, pass_name(pass));
        dex_each_code(t, codes, count, STEPS[pass]);
        phase_end(t);
    }
    phase_begin(t, "assemble");
    dex_each_code(t, codes, count, assemble_and_count);
    phase_end(t);
}

typedef struct {
    shrinking *shrinking;
    android_inputs *unpacked;
    dex_program *program;
    bool shakes;
} preparation;

static void prepare_to_shrink(task *t, void *context) {
    const preparation *p = context;
    shrink_prepare(t, p->shrinking, p->unpacked, p->program, p->shakes);
}

static void optimize(task *t, file_group inputs, const winnow_optimize_request *request,
                     pass_set passes, winnow_file *outputs) {
    shrinking *s = request->rules.count ? shrink_read_rules(t, request) : NULL;
    bool shakes = s && has_pass(passes, PASS_SHAKE) && !s->rules.dont_shrink;
    if (request->options.why && !shakes)
        task_fail(t, FAULT_USAGE, NULL,
                  "nothing is shaken, so all is kept; give rules with --pg-conf");
    android_inputs unpacked =
        android_unpack(t, inputs, s ? CHECK_ALL_BUT_ROOTS : CHECK_EVERY_ENTRY);
    uint32_t min_api = request->options.min_api ? request->options.min_api : unpacked.min_api;
    dex_program *program =
        dex_read_all_but_code(t, unpacked.sources.items, unpacked.sources.count, min_api);
    if (!program->file_count)
        return;
    dex_check_code_beside(t, program, s ? prepare_to_shrink : NULL,
                          &(preparation){s, &unpacked, program, shakes});
    if (s)
        shrink_list_configuration(t, s, inputs.result);
    // R8, too, decides API level checks under -dontoptimize.
    if (has_pass(passes, PASS_FOLD))
        dex_find_constants(t, program, s && s->rules.dont_optimize, !shakes);
    if (!shakes) {
        android_rewrite_code(t, program->codes, program->code_count, passes);
        android_pack(t, &unpacked, program, dex_write_program(t, program), NULL, outputs);
        return;
    }
    shrink_trace(t, s, passes, inputs.result);
    if (!request->options.why)
        android_pack(t, &unpacked, program, NULL,
                     dex_repack_program(t, s->tracer, unpacked.source_groups.items), outputs);
}

static void describe_file(task *t, const dex_file *file, buffer *out) {
    buffer_text(out, text_printable(&t->scratch, file->scope.name));
    buffer_text(out, arena_format(&t->scratch,
                                  ": dex %03u, %zu bytes, %u classes, %u method bodies, "
                                  "%u method ids, %u field ids, %u type ids, %u strings\n",
                                  file->version, file->scope.data.size,
                                  dex_count(file, DEX_CLASS_DEFS), dex_count(file, DEX_CODE),
                                  dex_count(file, DEX_METHOD_IDS), dex_count(file, DEX_FIELD_IDS),
                                  dex_count(file, DEX_TYPE_IDS), dex_count(file, DEX_STRING_IDS)));
}

static void inspect(task *t, file_group inputs, const winnow_inspect_request *request,
                    buffer *out) {
    android_inputs unpacked = android_unpack(t, inputs, CHECK_DEX_ONLY);
    const dex_program *program =
        dex_read_program(t, unpacked.sources.items, unpacked.sources.count);
    phase_begin(t, "list");
    if (request->method_flags) {
        dex_list_method_flags(t, program, out);
    } else {
        for (uint32_t i = 0; i < program->file_count; i++)
            describe_file(t, &program->files[i], out);
        if (unpacked.min_api)
            buffer_text(out,
                        arena_format(&t->scratch, "minimum API level: %u\n", unpacked.min_api));
    }
    phase_end(t);
}

// A damaged dex file in a folder must be reported, not copied, so there its name counts too.
static bool recognizes(const winnow_file *file) {
    bytes data = bytes_of_data(file->data);
    return dex_has_magic(data) || zip_has_magic(data) ||
           (file->copy_if_unknown && text_ends_with(file->name, ".dex"));
}

const format ANDROID_FORMAT = {"dex", recognizes, optimize, android_optimize_methods, inspect};
