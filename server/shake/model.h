// A program as shaking and rules see it, whatever its format: classes, and members that are either
// defined or only referred to. A front end fills it, and the functions below index it.
#pragma once

#include "shake/library.h"

// The access flags that class files and dex have in common.
enum {
    SHAKE_PUBLIC = 0x1,
    SHAKE_PRIVATE = 0x2,
    SHAKE_PROTECTED = 0x4,
    SHAKE_STATIC = 0x8,
    SHAKE_FINAL = 0x10,
    SHAKE_SYNCHRONIZED = 0x20,
    SHAKE_VOLATILE = 0x40,  // on a method, bridge
    SHAKE_TRANSIENT = 0x80, // on a method, varargs
    SHAKE_NATIVE = 0x100,
    SHAKE_INTERFACE = 0x200,
    SHAKE_ABSTRACT = 0x400,
    SHAKE_STRICT = 0x800,
    SHAKE_SYNTHETIC = 0x1000,
    SHAKE_ANNOTATION = 0x2000,
    SHAKE_ENUM = 0x4000,
    SHAKE_CONSTRUCTOR = 0x10000,
    SHAKE_VISIBILITY = SHAKE_PUBLIC | SHAKE_PRIVATE | SHAKE_PROTECTED,
};

// What is known of a class or member before tracing. A class inherits those in SHAKE_INHERITED.
enum {
    SHAKE_MATCHED = 1 << 0, // some keep rule may apply to it
    SHAKE_FIXED = 1 << 1,   // and forbids assuming anything from its definition
    SHAKE_HAS_ANNOTATIONS = 1 << 2,
    SHAKE_PLATFORM_MAY_HAVE = 1 << 3, // a program class that a device may replace with its own
    SHAKE_UNEXPLAINED = 1 << 4,       // may have supertype methods that no library shows
    SHAKE_MISSING_JAVA = 1 << 5,      // has a missing supertype under java/ or javax/
    SHAKE_MISSING_OTHER = 1 << 6,     // has some other missing supertype
    SHAKE_SERIALIZABLE = 1 << 7,
    SHAKE_EXTERNALIZABLE = 1 << 8,
    SHAKE_HAS_DEFAULTS = 1 << 9, // some interface above it has default methods, or a companion
    SHAKE_HAS_NATIVES = 1 << 10,
    SHAKE_EXTENDS_ANDROID = 1 << 11,
    SHAKE_INHERITED = SHAKE_EXTENDS_ANDROID | SHAKE_UNEXPLAINED | SHAKE_MISSING_JAVA |
                      SHAKE_MISSING_OTHER | SHAKE_SERIALIZABLE | SHAKE_EXTERNALIZABLE |
                      SHAKE_HAS_DEFAULTS,
};

typedef struct {
    uint32_t begin, end;
} shake_run;

typedef struct {
    bytes name;        // "a/b/C"
    bytes source_name; // what rules call it: the same, unless the input was renamed
    uint32_t access, traits;
    uint32_t super; // NO_INDEX for Object
    shake_run interfaces;
    // A program class's members lie in these runs, among references to inherited ones.
    shake_run fields, methods;
    const library_class *library; // also set for a program class that a library has too
    uint32_t companion;           // where desugaring put an interface's code, or NO_INDEX
    uint32_t initializer;         // its class initializer, or NO_INDEX
    shake_run subtree;            // its place in a preorder of the class tree, and its subclasses'
} shake_class;

typedef enum {
    SHAKE_FIELD_REFERENCE,
    SHAKE_FIELD,
    SHAKE_METHOD_REFERENCE,
    SHAKE_VIRTUAL_METHOD,
    SHAKE_DIRECT_METHOD,
    SHAKE_INSTANCE_INITIALIZER,
    SHAKE_CLASS_INITIALIZER,
} shake_member_kind;

typedef struct {
    shake_signature signature;
    uint32_t holder; // NO_INDEX for a reference on an array of primitives
    uint32_t access : 20;
    uint32_t kind : 4; // a shake_member_kind
    uint32_t traits : 8;
} shake_member;

// Types are descriptors, and all names are the ones that rules use.
typedef struct {
    bytes name, type;
    const bytes *parameters;
    uint32_t parameter_count;
} shake_member_text;

// A member definition, in the index that is sorted by signature and then by class preorder.
typedef struct {
    shake_signature signature;
    uint32_t place; // of its holder
    uint32_t member;
} shake_declaration;

typedef struct shake_model shake_model;

struct shake_model {
    VECTOR(shake_class) classes; // the program's come first
    uint32_t program_class_count;
    index_vector interfaces;
    hash_table class_numbers;
    hash_table source_numbers; // only if the input was renamed
    shake_member *members;
    uint32_t member_count;
    const bytes *libraries;
    uint32_t library_count;
    // Both answer in scratch memory. `item` is a class, or a member plus the number of classes.
    shake_member_text (*member_text)(task *t, const shake_model *model, uint32_t member);
    index_vector (*annotations)(task *t, const shake_model *model, uint32_t item);

    // Set by indexing.
    uint32_t *supers_first; // every class, after all its supertypes
    index_groups subtypes;  // the direct ones
    uint32_t object, first_interface_place;
    shake_declaration *declarations;
    uint32_t *declared_above; // by declaration: the nearest of that signature in a superclass
    uint32_t *first_in_bucket;
    uint32_t declaration_count, bucket_shift;
};

// The class of that name, added from the libraries, or as missing, if it is new. `name` must last.
uint32_t shake_intern_class(task *t, shake_model *model, bytes name);

const library_class *shake_find_in_libraries(const shake_model *model, bytes name);

// By the name that rules use; NO_INDEX if nothing mentions such a class.
static inline uint32_t shake_class_named(const shake_model *model, bytes source_name) {
    return table_find(model->source_numbers.slots ? &model->source_numbers : &model->class_numbers,
                      source_name);
}

// Call once the program's classes and members are there. Fails on a class that extends itself.
void shake_index_hierarchy(task *t, shake_model *model);
void shake_find_companions(task *t, shake_model *model);
void shake_index_declarations(task *t, shake_model *model);

// Marks the classes whose supertypes may have more methods than the libraries show: those that
// are missing, and with `distrust` all but Object. Then passes the inherited traits down.
void shake_mark_unexplained(task *t, shake_model *model, bool distrust);

// A reference to a library class that has no such member, or NO_INDEX.
uint32_t shake_find_unmet_reference(task *t, const shake_model *model);

static inline bool shake_is_program(const shake_model *model, uint32_t class) {
    return class < model->program_class_count;
}

static inline bool shake_is_missing(const shake_model *model, uint32_t class) {
    return !shake_is_program(model, class) && !model->classes.items[class].library;
}

static inline bool shake_is_field(const shake_member *member) {
    return member->kind <= SHAKE_FIELD;
}

static inline bool shake_is_defined(const shake_member *member) {
    return member->kind != SHAKE_FIELD_REFERENCE && member->kind != SHAKE_METHOD_REFERENCE;
}

// Loops over the members that a class defines.
static inline uint32_t shake_member_from(const shake_model *model, uint32_t class,
                                         uint32_t member) {
    const shake_class *c = &model->classes.items[class];
    for (;; member++) {
        member = member == c->fields.end ? c->methods.begin : member;
        if (member == c->methods.end)
            return NO_INDEX;
        if (shake_is_defined(&model->members[member]))
            return member;
    }
}

#define SHAKE_EACH_MEMBER(member, model, class)                                           \
    for (uint32_t member =                                                                \
             shake_member_from(model, class, (model)->classes.items[class].fields.begin); \
         (member) != NO_INDEX; (member) = shake_member_from(model, class, (member) + 1))

// A class's direct supertypes: its interfaces, then its superclass if it has one.
static inline uint32_t shake_supertype_count(const shake_class *class) {
    return class->interfaces.end - class->interfaces.begin + (class->super != NO_INDEX);
}

static inline uint32_t shake_supertype(const shake_model *model, const shake_class *class,
                                       uint32_t i) {
    uint32_t at = class->interfaces.begin + i;
    return at < class->interfaces.end ? model->interfaces.items[at] : class->super;
}

static inline const uint32_t *shake_bucket_of(const shake_model *model, shake_signature signature) {
    return &model->first_in_bucket[signature >> model->bucket_shift];
}

// Where the declarations of a signature at `place` and after it begin, if there are any.
uint32_t shake_first_declaration(const shake_model *model, shake_signature signature,
                                 uint32_t place);

// Whether there is a declaration `at`, of that signature, whose place is below `end`.
static inline bool shake_declares(const shake_model *model, uint32_t at, shake_signature signature,
                                  uint32_t end) {
    return at < model->declaration_count && model->declarations[at].signature == signature &&
           model->declarations[at].place < end;
}

// The declarations of a signature whose holders' places are in `places`.
shake_run shake_declarations_in(const shake_model *model, shake_signature signature,
                                shake_run places);

// The declaration in the class or its nearest superclass that has one, or NO_INDEX.
uint32_t shake_declaration_for(task *t, const shake_model *model, uint32_t class,
                               shake_signature signature);

// The member that the class itself defines, or NO_INDEX.
uint32_t shake_member_of(const shake_model *model, uint32_t class, shake_signature signature);

// The member as the class or a supertype in a library declares it, or NULL.
const library_member *shake_library_member(const shake_model *model, uint32_t class,
                                           shake_signature signature);

// "a.b.C", and "a.b.C: int name(long)", in scratch memory.
const char *shake_class_label(task *t, const shake_model *model, uint32_t class);
const char *shake_member_label(task *t, const shake_model *model, uint32_t member,
                               bool with_holder);

// A descriptor as Java spells it, but with slashes: "int", "a/b/C[]".
bytes shake_type_text(task *t, bytes descriptor);
