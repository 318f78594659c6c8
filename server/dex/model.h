// A dex program as a model for shaking. Every field id and method id of every file is a member.
#pragma once

#include "dex/file.h"
#include "rules/apply.h"
#include "rules/mapping.h"

typedef struct {
    uint32_t *type_class; // by type id: its class, or that of an array's elements; or NO_INDEX
    uint64_t *type_hash, *proto_hash;
    uint32_t first_field, first_method; // members
} dex_file_model;

enum { DEX_MEMBER_BLOCK = 64 };

typedef struct {
    shake_model base;
    dex_program *program;
    dex_class **classes;         // those of the program, by number
    dex_file_model *files;       // and one more, where the members end
    uint32_t *file_of_block;     // the file of the first member in each block
    const name_mapping *mapping; // or NULL
} dex_model;

// A phase. `libraries` are indexes, and `mapping` may be NULL.
dex_model *dex_build_model(task *t, dex_program *program, const bytes *libraries,
                           uint32_t library_count, const name_mapping *mapping);

typedef struct {
    dex_file *file;
    uint32_t id;
    bool is_field;
} dex_member_place;

static inline dex_member_place dex_place_of(const dex_model *model, uint32_t member) {
    uint32_t file = model->file_of_block[member / DEX_MEMBER_BLOCK];
    while (member >= model->files[file + 1].first_field)
        file++;
    const dex_file_model *numbers = &model->files[file];
    bool is_field = member < numbers->first_method;
    return (dex_member_place){&model->program->files[file],
                              member - (is_field ? numbers->first_field : numbers->first_method),
                              is_field};
}

static inline dex_members *dex_members_at(dex_member_place place) {
    return place.is_field ? &place.file->fields : &place.file->methods;
}

static inline uint32_t dex_member_number(const dex_model *model, const dex_file *file,
                                         dex_id_kind kind, uint32_t id) {
    const dex_file_model *numbers = &model->files[file->number];
    return (kind == DEX_FIELD_ID ? numbers->first_field : numbers->first_method) + id;
}

static inline uint32_t dex_type_class(const dex_model *model, const dex_file *file, uint32_t type) {
    return model->files[file->number].type_class[type];
}

// NULL for a method without code.
dex_code *dex_code_of(const dex_model *model, uint32_t method);

// The offset of a class's or a defined member's annotation set, or 0.
uint32_t dex_annotations_of(const dex_model *model, uint32_t item, const dex_file **file);

// The offset of a method's list of sets, one for each parameter; 0 for none, and for other items.
uint32_t dex_parameter_annotations_of(const dex_model *model, uint32_t item);

// "a/b/C" from "La/b/C;" or "[La/b/C;"; empty for a primitive.
bytes dex_class_name_in(const char *descriptor);

// The signature of an id of a file that need not be part of any model.
shake_signature dex_signature_of(const dex_file *file, dex_id_kind kind, uint32_t id);

// Hands what the rules pin and assume to the passes.
void dex_apply_rule_effects(task *t, dex_model *model, const rule_effects *effects);

// The classes of a program, as a library.
bytes dex_index_library(task *t, const dex_program *program);

// Roughly what a class or a member takes up in a file: its own items, ids and name.
uint32_t dex_item_size(const dex_model *model, uint32_t item);
