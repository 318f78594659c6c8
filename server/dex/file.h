// A dex file read in place, and the program that several of them make. Reading checks every
// offset and index once; the accessors here then trust them.
#pragma once

#include "base/table.h"
#include "dex/code.h"

// The id tables come first, numbered as in dex_id_kind.
typedef enum {
    DEX_HEADER,
    DEX_STRING_IDS,
    DEX_TYPE_IDS,
    DEX_PROTO_IDS,
    DEX_FIELD_IDS,
    DEX_METHOD_IDS,
    DEX_CALL_SITE_IDS,
    DEX_METHOD_HANDLES,
    DEX_CLASS_DEFS,
    DEX_MAP,
    DEX_TYPE_LISTS,
    DEX_ANNOTATION_SET_LISTS,
    DEX_ANNOTATION_SETS,
    DEX_CLASS_DATA,
    DEX_CODE,
    DEX_STRING_DATA,
    DEX_DEBUG_INFO,
    DEX_ANNOTATIONS,
    DEX_ENCODED_ARRAYS,
    DEX_ANNOTATION_DIRECTORIES,
    DEX_HIDDENAPI,
    DEX_SECTION_KINDS,
} dex_section_kind;

typedef struct {
    const char *name;
    uint16_t map_type;
    uint8_t item_size; // 0 where it varies
    uint8_t alignment;
    uint8_t header_at; // where the header repeats its count and offset, or 0
} dex_section_format;

extern const dex_section_format DEX_SECTION_FORMATS[DEX_SECTION_KINDS];

enum {
    DEX_CHECKSUM_AT = 0x08,
    DEX_SIGNATURE_AT = 0x0c,
    DEX_FILE_SIZE_AT = 0x20,
    DEX_HEADER_SIZE_AT = 0x24,
    DEX_ENDIAN_AT = 0x28,
    DEX_LINK_AT = 0x2c,
    DEX_MAP_AT = 0x34,
    DEX_DATA_AT = 0x68,
    DEX_HEADER_SIZE = 0x70,
    DEX_MAP_ENTRY_SIZE = 12,
    DEX_LITTLE_ENDIAN = 0x12345678,
};

// The fields of a class_def_item.
enum {
    DEX_CLASS_TYPE = 0,
    DEX_CLASS_ACCESS = 4,
    DEX_CLASS_SUPER = 8,
    DEX_CLASS_INTERFACES = 12,
    DEX_CLASS_SOURCE_FILE = 16,
    DEX_CLASS_ANNOTATIONS = 20,
    DEX_CLASS_DATA_OFFSET = 24,
    DEX_CLASS_STATIC_VALUES = 28,
};

enum {
    DEX_PUBLIC = 0x1,
    DEX_PRIVATE = 0x2,
    DEX_STATIC = 0x8,
    DEX_FINAL = 0x10,
    DEX_SYNCHRONIZED = 0x20,
    DEX_NATIVE = 0x100,
    DEX_INTERFACE = 0x200,
    DEX_ABSTRACT = 0x400,
    DEX_DECLARED_SYNCHRONIZED = 0x20000,
};

// Kinds of method handle. Those after the fields' are all for methods.
enum {
    DEX_STATIC_PUT_HANDLE = 0,
    DEX_LAST_FIELD_HANDLE = 3,
    DEX_VIRTUAL_HANDLE = 5,
    DEX_CONSTRUCTOR_HANDLE = 6,
    DEX_INTERFACE_HANDLE = 8,
};

// Which of 32 bytes start an item, and how many items come before them.
typedef struct {
    uint32_t starts, before;
} dex_item_word;

typedef struct {
    uint32_t offset, end, count;
    uint32_t item_size;
    // Where sizes vary.
    uint32_t *starts; // and the end
    dex_item_word *words;
} dex_section;

// The four lists of class data, in their order there.
typedef enum {
    DEX_NOT_DEFINED,
    DEX_STATIC_FIELD,
    DEX_INSTANCE_FIELD,
    DEX_DIRECT_METHOD,
    DEX_VIRTUAL_METHOD,
} dex_member_list;

// What a file says about one of its field or method ids.
typedef struct {
    uint32_t access;
    uint32_t item; // a method's code item, or the offset of a static field's value; or NO_INDEX
    uint32_t annotations, parameter_annotations; // offsets, or 0
    uint8_t list;                                // a dex_member_list
    uint8_t runtime_flags;                       // see method_flags.h
    bool is_fixed;                               // a keep rule forbids taking it as a constant
} dex_member;

// The field ids or the method ids of a file. Ids are sorted by class, so those of type k are
// the run from first[k] up to first[k + 1].
typedef struct {
    const uint8_t *ids;
    dex_member *members;
    uint32_t *first;
} dex_members;

typedef struct dex_class {
    struct dex_file *file;
    const uint8_t *definition;
    uint32_t type, access;
    bytes name;
    uint32_t name_hash;
    uint32_t number; // in the model for shaking
    bool has_initializer, has_default_method, has_native_method;
    bool shadowed;       // an earlier file defines it too, and wins
    bool maybe_platform; // a device may load its own copy instead
} dex_class;

typedef struct dex_file {
    dex_scope scope;
    struct dex_program *program;
    uint32_t number, version;
    dex_section sections[DEX_SECTION_KINDS];
    uint8_t order[DEX_SECTION_KINDS]; // the sections that it has, as they lie
    uint32_t section_count;
    dex_code *codes;
    dex_class *classes;
    dex_class **defined;  // by type id: its definition in this file, or NULL
    dex_class **resolved; // by type id: the definition that the program uses, or NULL
    dex_members fields, methods;

    uint32_t initializer_name; // the string id of "<clinit>", or NO_INDEX
    uint32_t flag_types[3];    // the type ids of the annotations in method_flags.h, or NO_INDEX
} dex_file;

typedef struct dex_program {
    dex_file *files; // in the order that a class loader searches them
    uint32_t file_count;
    dex_code *codes; // those of each file in one run
    uint32_t code_count;
    dex_class *classes; // likewise
    uint32_t class_count;
    hash_table class_numbers; // by descriptor
    // By slot, for the search for constant methods.
    const dex_constant **returns;
    uint32_t *search_numbers;
    uint32_t min_api; // 0 if unknown
    bool has_mapping; // its compiler wrote a mapping file for it
    bool is_debug_build;
    bool is_reachability_sensitive; // a value that nothing reads may keep an object alive
    atomic_bool has_shared_code;
    const dex_file *renamed_file; // the first that R8 made, or NULL
} dex_program;

static inline uint32_t dex_item_offset(const dex_section *section, uint32_t item) {
    return section->starts ? section->starts[item] : section->offset + item * section->item_size;
}

// The item that starts at `offset` in a section of varying sizes, or NO_INDEX.
static inline uint32_t dex_item_at(const dex_section *section, uint32_t offset) {
    uint32_t place = offset - section->offset;
    if (place >= section->end - section->offset)
        return NO_INDEX;
    dex_item_word word = section->words[place / 32];
    uint32_t bit = 1U << place % 32;
    return word.starts & bit ? word.before + (uint32_t)__builtin_popcount(word.starts & (bit - 1))
                             : NO_INDEX;
}

static inline const uint8_t *dex_at(const dex_file *file, uint32_t offset) {
    return file->scope.data.data + offset;
}

static inline const uint8_t *dex_item(const dex_file *file, dex_section_kind kind, uint32_t item) {
    return dex_at(file, dex_item_offset(&file->sections[kind], item));
}

// In a section of varying sizes; with any padding after it.
static inline bytes dex_item_bytes(const dex_file *file, dex_section_kind kind, uint32_t item) {
    const uint32_t *starts = &file->sections[kind].starts[item];
    return (bytes){dex_at(file, starts[0]), starts[1] - starts[0]};
}

static inline uint32_t dex_count(const dex_file *file, dex_section_kind kind) {
    return file->sections[kind].count;
}

static inline cursor dex_cursor(task *t, const dex_file *file, uint32_t offset,
                                const char *subject) {
    return cursor_open(t, file->scope.name, file->scope.data, offset, subject);
}

#define DEX_FAIL(t, file, at, ...) \
    task_fail_at(t, (file)->scope.name, (size_t)((at) - (file)->scope.data.data), __VA_ARGS__)

// In modified UTF-8.
static inline const char *dex_string(const dex_file *file, uint32_t string) {
    const uint8_t *at = dex_at(file, load32(dex_item(file, DEX_STRING_IDS, string)));
    while (*at++ & 0x80)
        continue;
    return (const char *)at;
}

static inline const char *dex_type_name(const dex_file *file, uint32_t type) {
    return dex_string(file, load32(dex_item(file, DEX_TYPE_IDS, type)));
}

static inline const char *dex_class_name(const dex_class *class) {
    return dex_type_name(class->file, class->type);
}

typedef struct {
    const uint8_t *types;
    uint32_t count;
} dex_type_list;

static inline dex_type_list dex_type_list_at(const dex_file *file, uint32_t offset) {
    if (!offset)
        return (dex_type_list){NULL, 0};
    return (dex_type_list){dex_at(file, offset + 4), load32(dex_at(file, offset))};
}

static inline uint32_t dex_listed_type(dex_type_list list, uint32_t i) {
    return load16(list.types + 2 * (size_t)i);
}

static inline const char *dex_proto_shorty(const dex_file *file, uint32_t proto) {
    return dex_string(file, load32(dex_item(file, DEX_PROTO_IDS, proto)));
}

static inline uint32_t dex_proto_result(const dex_file *file, uint32_t proto) {
    return load32(dex_item(file, DEX_PROTO_IDS, proto) + 4);
}

static inline dex_type_list dex_proto_parameters(const dex_file *file, uint32_t proto) {
    return dex_type_list_at(file, load32(dex_item(file, DEX_PROTO_IDS, proto) + 8));
}

static inline dex_type_list dex_interfaces_of(const dex_class *class) {
    return dex_type_list_at(class->file, load32(class->definition + DEX_CLASS_INTERFACES));
}

enum { DEX_VISIBLE_AT_BUILD, DEX_VISIBLE_AT_RUN_TIME, DEX_VISIBLE_TO_SYSTEM };

typedef struct {
    uint32_t offset, type;
    uint8_t visibility;
} dex_annotation;

// Entry `i` of the annotation set at that offset. A set is sorted by type.
static inline dex_annotation dex_annotation_in(task *t, const dex_file *file, uint32_t set,
                                               uint32_t i) {
    uint32_t offset = load32(dex_at(file, set + 4 + 4 * i));
    cursor in = dex_cursor(t, file, offset + 1, "an annotation");
    return (dex_annotation){offset, cursor_uleb(&in), *dex_at(file, offset)};
}

// A field_id_item or a method_id_item.
typedef struct {
    uint32_t holder;
    uint32_t shape; // a field's type, or a method's prototype
    uint32_t name;
} dex_member_id;

static inline dex_member_id dex_member_id_of(const dex_members *members, uint32_t index) {
    const uint8_t *id = members->ids + 8 * (size_t)index;
    return (dex_member_id){load16(id), load16(id + 2), load32(id + 4)};
}

static inline dex_members *dex_members_in(dex_file *file, dex_member_list list) {
    return list >= DEX_DIRECT_METHOD ? &file->methods : &file->fields;
}

typedef struct {
    uint32_t begin, end;
} dex_id_run;

// The strings in which compilers note their version and settings, such as "~~D8{...}".
dex_id_run dex_markers(const dex_file *file);

// In the order of string ids.
int dex_compare_strings(const char *a, const char *b);

// NO_INDEX if the file has no such id.
uint32_t dex_find_string(const dex_file *file, const char *text);
uint32_t dex_find_type(const dex_file *file, const char *descriptor);

// "Lpkg/Class;->name(args)result", in scratch memory.
const char *dex_method_signature(task *t, const dex_file *file, uint32_t method);

// A run of items of one section.
typedef struct {
    dex_file *file;
    dex_section_kind kind;
    uint32_t begin, end;
} dex_slice;

typedef void dex_slice_step(task *t, void *context, dex_slice slice);

// Spreads `step` over the sections of every file whose bits are set in `kinds`.
void dex_each_slice(task *t, dex_program *program, uint32_t kinds, uint32_t grain,
                    dex_slice_step *step, void *context);
