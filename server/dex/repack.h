// Writes what shaking kept into as few files as the limits allow, with ids numbered anew.
#pragma once

#include "base/spread.h"
#include "dex/output.h"
#include "dex/tracer.h"

// Ids of all files are first ranked in one sorted order. An output's numbering is then just the
// ranks that it uses, counted off.
typedef struct {
    const dex_file *file;
    uint32_t id;
} dex_id;

typedef VECTOR(dex_id) dex_id_vector;

typedef struct {
    atomic_bool *is_used[DEX_ID_KINDS];
    uint32_t *rank[DEX_ID_KINDS];
} dex_file_ids;

typedef struct {
    bytes *items;
    uint32_t count;
} dex_packed_set;

typedef struct {
    uint32_t id, access;
    uint32_t parameter_count;
    uint8_t list;
    bool shares_code;
    bytes code, debug_info;
    dex_packed_set annotations;
    dex_packed_set *parameters; // NULL if none of them has an annotation
} dex_packed_member;

typedef struct {
    uint32_t output;          // NO_INDEX if the class goes
    uint32_t definition;      // its place among that output's classes
    bool is_rigid;            // has a const-string that cannot be given the wide form
    index_vector uses;        // the ids that it names: the kind in the top bits, and the index
    dex_id_vector interfaces; // may be ids of other files, where an interface between went
    uint32_t source_file;     // a string of its own file, or NO_INDEX
    // With the output's ids.
    dex_packed_member *members; // in the order of class data
    uint32_t member_count;
    dex_packed_set annotations;
    bytes static_values;
} dex_packed_class;

enum { DEX_USE_KIND_SHIFT = 29 };

typedef struct {
    uint32_t group;
    index_vector ranks[DEX_ID_KINDS]; // that it uses, in rising order
    uint32_t *index_of[DEX_ID_KINDS]; // by rank
    index_vector classes;             // supertypes first
    bytes data;
} dex_packed_file;

typedef struct {
    const dex_tracer *tracer;
    const uint32_t *group_of_file;
    dex_file_ids *files;
    dex_id_vector ranked[DEX_ID_KINDS];
    dex_packed_class *classes;
    VECTOR(dex_packed_file) outputs; // those of each group in one run
} dex_repack;

// Files of different groups are never mixed; groups are numbered from 0 in the files' order, and
// each gives at least one output.
const dex_repack *dex_repack_program(task *t, const dex_tracer *tracer,
                                     const uint32_t *group_of_file);

static inline uint32_t dex_new_index(const dex_repack *repack, const dex_packed_file *output,
                                     const dex_file *file, dex_id_kind kind, uint32_t id) {
    return output->index_of[kind][repack->files[file->number].rank[kind][id]];
}

static inline void dex_note_used(const dex_repack *repack, dex_id_kind kind, dex_id id) {
    set_shared_flag(&repack->files[id.file->number].is_used[kind][id.id]);
}

// The steps, in their own files.
void dex_pack_class(task *t, const dex_repack *repack, uint32_t class, dex_transcoder to,
                    bool is_final);
void dex_widen_strings(task *t, const dex_repack *repack, uint32_t class);
void dex_rank_ids(task *t, dex_repack *repack);
void dex_assign_outputs(task *t, dex_repack *repack);

// Calls `visit` on each id that this one is made of.
void dex_visit_parts(task *t, dex_id_kind kind, dex_id id,
                     uint32_t (*visit)(void *, dex_id_kind, uint32_t), void *context);

typedef enum {
    DEX_BUILD_IDS,
    DEX_BUILD_CODE,
    DEX_BUILD_ANNOTATIONS,
    DEX_BUILD_PARTS
} dex_build_part;

// The parts of an output can be built at once, after dex_start_output().
void dex_start_output(task *t, const dex_repack *repack, const dex_packed_file *packed,
                      dex_output *output);
void dex_build_output(task *t, const dex_repack *repack, const dex_packed_file *packed,
                      dex_output *output, dex_build_part part);
