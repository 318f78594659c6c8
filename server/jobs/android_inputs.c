#include "jobs/android_inputs.h"

#include "apk/profile.h"
#include "apk/roots.h"
#include "base/spread.h"
#include "base/text.h"

#include <stdlib.h>

enum { CHECKED_BYTES_PER_CLAIM = 256 << 10 };

typedef struct {
    uint64_t key;
    uint32_t index;
} ranked;

static int compare_ranked(const void *left, const void *right) {
    const ranked *a = left;
    const ranked *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

// A shell lists classes10.dex before classes2.dex, but a device does not. Other names keep the
// order that they were given in.
static ranked *order_inputs(task *t, file_group inputs) {
    ranked *order = ARENA_ARRAY(&t->scratch, ranked, inputs.count);
    bool all_numbered = true;
    for (uint32_t i = 0; i < inputs.count; i++) {
        order[i] = (ranked){package_dex_number(basename(inputs.files[i]->name)), i};
        all_numbered &= order[i].key != 0;
    }
    if (all_numbered)
        qsort(order, inputs.count, sizeof *order, compare_ranked);
    return order;
}

// A dex entry to inflate or to replace, or a run of other entries to check.
typedef struct {
    const package *package;
    zip_entry *entry, *end;
    bytes *content; // NULL for a run
    entry_check check;
} entry_job;

typedef struct {
    VECTOR(entry_job) jobs;
    VECTOR(ranked) order;
} entry_jobs;

static void add_job(task *t, entry_jobs *all, entry_job added, uint64_t size) {
    VECTOR_PUSH(&t->scratch, all->order, (ranked){UINT64_MAX - size, all->jobs.count});
    VECTOR_PUSH(&t->scratch, all->jobs, added);
}

// One entry cannot be split, so the largest go first.
static void run_jobs(task *t, entry_jobs *all, spread_body *step) {
    if (all->order.count)
        qsort(all->order.items, all->order.count, sizeof(ranked), compare_ranked);
    task_spread(t, all->order.count, step, all);
}

static bool needs_check(const package *p, const zip_entry *entry, entry_check check) {
    return !entry->is_code &&
           !(check == CHECK_ALL_BUT_ROOTS && package_entry_has_roots(p, entry->name));
}

static void read_entries(task *t, void *context, size_t item) {
    const entry_jobs *all = context;
    entry_job work = all->jobs.items[all->order.items[item].index];
    if (work.content)
        *work.content = zip_content(t, &work.package->zip, work.entry, &t->keep);
    arena_mark mark = arena_here(&t->scratch);
    for (const zip_entry *entry = work.entry; entry < work.end; entry++) {
        if (needs_check(work.package, entry, work.check))
            zip_content(t, &work.package->zip, entry, &t->scratch);
        arena_rewind(&t->scratch, mark);
    }
}

static void add_checks(task *t, entry_jobs *all, const package *p, entry_check check) {
    zip_entry *first = p->zip.entries.items;
    uint64_t size = 0;
    for (uint32_t i = 0; i < p->zip.entries.count; i++) {
        zip_entry *entry = &p->zip.entries.items[i];
        size += needs_check(p, entry, check) ? entry->size + 1024 : 0;
        if (size < CHECKED_BYTES_PER_CLAIM && i + 1 < p->zip.entries.count)
            continue;
        add_job(t, all, (entry_job){p, first, entry + 1, NULL, check}, size);
        first = entry + 1;
        size = 0;
    }
}

static zip_entry *dex_entry(const dex_group *group, uint32_t i) {
    return &group->package->zip.entries.items[group->module->dex_entries.items[i]];
}

static void read_archives(task *t, android_inputs *unpacked, entry_check check) {
    entry_jobs all = {0};
    for (const dex_group *group = unpacked->groups.items;
         group < unpacked->groups.items + unpacked->groups.count; group++) {
        for (uint32_t i = 0; group->package && i < group->dex_count; i++) {
            zip_entry *entry = dex_entry(group, i);
            entry->is_code = true;
            add_job(t, &all,
                    (entry_job){group->package, entry, entry,
                                &unpacked->sources.items[group->first_dex + i].data, check},
                    entry->size);
        }
    }
    for (uint32_t i = 0; i < unpacked->inputs.count && check != CHECK_DEX_ONLY; i++)
        add_checks(t, &all, &unpacked->packages[i], check);
    run_jobs(t, &all, read_entries);
}

static bool has_archives(file_group inputs) {
    for (uint32_t i = 0; i < inputs.count; i++)
        if (zip_has_magic(bytes_of_data(inputs.files[i]->data)))
            return true;
    return false;
}

static _Noreturn void fail_without_code(task *t, const package *p) {
    for (uint32_t i = 0; i < p->zip.entries.count; i++)
        if (text_ends_with(p->zip.entries.items[i].name, ".class"))
            task_fail(t, FAULT_INPUT, p->zip.name,
                      "the archive holds class files, not dex; run D8 on it first");
    task_fail(t, FAULT_INPUT, p->zip.name, "the archive holds no dex file");
}

static void add_source(task *t, android_inputs *unpacked, uint32_t input, package_module *module,
                       dex_source source) {
    if (!unpacked->groups.count ||
        unpacked->groups.items[unpacked->groups.count - 1].module != module)
        VECTOR_PUSH(&t->keep, unpacked->groups,
                    (dex_group){module ? &unpacked->packages[input] : NULL, module,
                                unpacked->sources.count, 0});
    unpacked->groups.items[unpacked->groups.count - 1].dex_count++;
    VECTOR_PUSH(&t->keep, unpacked->sources, source);
    VECTOR_PUSH(&t->keep, unpacked->source_inputs, input);
    VECTOR_PUSH(&t->keep, unpacked->source_groups, unpacked->groups.count - 1);
}

static void add_package(task *t, android_inputs *unpacked, uint32_t input, dex_source file) {
    package *p = &unpacked->packages[input];
    *p = package_open(t, file.name, file.data);
    if (p->min_api && (!unpacked->min_api || p->min_api < unpacked->min_api))
        unpacked->min_api = p->min_api;
    for (package_module *module = p->modules.items; module < p->modules.items + p->modules.count;
         module++)
        for (uint32_t i = 0; i < module->dex_entries.count; i++)
            add_source(t, unpacked, input, module,
                       (dex_source){package_entry_name(
                                        t, p, &p->zip.entries.items[module->dex_entries.items[i]]),
                                    {NULL, 0}});
}

android_inputs android_unpack(task *t, file_group inputs, entry_check check) {
    android_inputs unpacked = {inputs, ARENA_ZEROS(&t->keep, package, inputs.count)};
    bool timed = has_archives(inputs);
    if (timed)
        phase_begin(t, "unpack");
    const ranked *order = order_inputs(t, inputs);
    for (uint32_t i = 0; i < inputs.count; i++) {
        uint32_t input = order[i].index;
        dex_source file = {inputs.files[input]->name, bytes_of_data(inputs.files[input]->data)};
        if (zip_has_magic(file.data))
            add_package(t, &unpacked, input, file);
        else
            add_source(t, &unpacked, input, NULL, file);
    }
    if (!unpacked.sources.count && !inputs.files[0]->copy_if_unknown)
        fail_without_code(t, &unpacked.packages[0]);
    if (timed) {
        read_archives(t, &unpacked, check);
        phase_end(t);
    }
    return unpacked;
}

dex_program *android_read_other(task *t, const winnow_file *file) {
    android_inputs unpacked = android_unpack(t, (file_group){&file, 1, NULL}, CHECK_DEX_ONLY);
    return dex_read_program(t, unpacked.sources.items, unpacked.sources.count);
}

// The dex files of one group, before and after.
typedef struct {
    dex_group *group;
    const dex_program *program;
    const dex_repack *repack;
    uint32_t first_output; // of the repack
    VECTOR(bytes) files;
    profile_dex *before;
} group_change;

static profile_place move_in_profile(const void *context, uint32_t dex, bool is_class,
                                     uint32_t index) {
    static const profile_place GONE = {NO_INDEX, 0, 0};
    const group_change *change = context;
    const dex_file *file = &change->program->files[change->group->first_dex + dex];
    const dex_class *class =
        file->defined[is_class ? index : dex_member_id_of(&file->methods, index).holder];
    const dex_repack *repack = change->repack;
    if (!class || (repack && class->shadowed))
        return GONE;
    if (!repack)
        return (profile_place){dex, index, (uint32_t)(class - file->classes)};
    const dex_packed_class *packed = &repack->classes[class->number];
    uint32_t member =
        dex_member_number(repack->tracer->model, file, DEX_METHOD_ID, is_class ? 0 : index);
    if (packed->output == NO_INDEX || (!is_class && !dex_member_stays(repack->tracer, member)))
        return GONE;
    return (profile_place){packed->output - change->first_output,
                           dex_new_index(repack, &repack->outputs.items[packed->output], file,
                                         is_class ? DEX_TYPE_ID : DEX_METHOD_ID, index),
                           packed->definition};
}

static profile_dex *describe_for_profile(task *t, const dex_group *group, const bytes *files) {
    profile_dex *described =
        ARENA_ARRAY(&t->scratch, profile_dex, group->module->dex_entries.count);
    for (uint32_t i = 0; i < group->module->dex_entries.count; i++)
        described[i] =
            (profile_dex){basename(dex_entry(group, i)->name), dex_entry(group, i)->crc,
                          load32(files[i].data + DEX_SECTION_FORMATS[DEX_METHOD_IDS].header_at),
                          load32(files[i].data + DEX_SECTION_FORMATS[DEX_TYPE_IDS].header_at)};
    return described;
}

static void replace_entry(task *t, void *context, size_t item) {
    const entry_jobs *all = context;
    entry_job work = all->jobs.items[all->order.items[item].index];
    zip_replace(t, work.entry, *work.content);
}

static void place_loose_files(task *t, const android_inputs *unpacked, const group_change *change,
                              winnow_file *outputs) {
    const dex_group *group = change->group;
    if (change->files.count > group->dex_count)
        task_fail(t, FAULT_INPUT, unpacked->sources.items[group->first_dex].name,
                  "the code now needs %u dex files; give it in a zip, which can gain one",
                  change->files.count);
    for (uint32_t i = 0; i < group->dex_count; i++) {
        winnow_file *output = &outputs[unpacked->source_inputs.items[group->first_dex + i]];
        if (i < change->files.count)
            output->data = data_of_bytes(change->files.items[i]);
        else
            output->name = NULL;
    }
}

static void resize_module(task *t, const android_inputs *unpacked, group_change *change) {
    const dex_group *group = change->group;
    bytes *old = ARENA_ARRAY(&t->scratch, bytes, group->dex_count);
    for (uint32_t i = 0; i < group->dex_count; i++)
        old[i] = unpacked->sources.items[group->first_dex + i].data;
    change->before = describe_for_profile(t, group, old);
    package_resize_module(t, group->package, group->module, change->files.count);
}

static void compress_changes(task *t, const android_inputs *unpacked, group_change *changes) {
    entry_jobs all = {0};
    for (group_change *change = changes; change < changes + unpacked->groups.count; change++) {
        const dex_group *group = change->group;
        for (uint32_t i = 0; group->package && i < change->files.count; i++) {
            bytes *file = &change->files.items[i];
            if (!change->repack &&
                file->data == unpacked->sources.items[group->first_dex + i].data.data)
                continue;
            group->package->changed = true;
            add_job(t, &all, (entry_job){group->package, dex_entry(group, i), NULL, file, 0},
                    file->size);
        }
    }
    run_jobs(t, &all, replace_entry);
}

static void write_packages(task *t, android_inputs *unpacked, group_change *changes,
                           winnow_file *outputs) {
    static const char *const SIGNERS[] = {
        [PACKAGE_APK] = "apksigner", [PACKAGE_BUNDLE] = "jarsigner"};
    for (const group_change *change = changes; change < changes + unpacked->groups.count;
         change++) {
        const dex_group *group = change->group;
        if (group->package && group->package->changed &&
            group->module == group->package->modules.items)
            package_remap_profile(
                t, group->package,
                &(profile_move){change->before, describe_for_profile(t, group, change->files.items),
                                group->dex_count, change->files.count, move_in_profile, change});
    }
    for (uint32_t i = 0; i < unpacked->inputs.count; i++) {
        const package *p = &unpacked->packages[i];
        if (!p->changed)
            continue;
        outputs[i].data = data_of_bytes(package_write(t, p));
        outputs[i].sign_with = SIGNERS[p->kind];
    }
}

void android_pack(task *t, android_inputs *unpacked, const dex_program *program,
                  const bytes *rewritten, const dex_repack *repack, winnow_file *outputs) {
    group_change *changes = ARENA_ZEROS(&t->scratch, group_change, unpacked->groups.count);
    for (uint32_t i = 0; i < (repack ? repack->outputs.count : program->file_count); i++) {
        group_change *change =
            &changes[repack ? repack->outputs.items[i].group : unpacked->source_groups.items[i]];
        change->first_output = change->files.count ? change->first_output : i;
        VECTOR_PUSH(&t->scratch, change->files,
                    repack ? repack->outputs.items[i].data : rewritten[i]);
    }
    for (uint32_t i = 0; i < unpacked->groups.count; i++) {
        changes[i].group = &unpacked->groups.items[i];
        changes[i].program = program;
        changes[i].repack = repack;
        if (changes[i].group->package)
            resize_module(t, unpacked, &changes[i]);
        else
            place_loose_files(t, unpacked, &changes[i], outputs);
    }
    if (!has_archives(unpacked->inputs))
        return;
    phase_begin(t, "pack");
    phase_begin(t, "compress");
    compress_changes(t, unpacked, changes);
    phase_next(t, "archive");
    write_packages(t, unpacked, changes, outputs);
    phase_end(t);
    phase_end(t);
}
