// The classes of a model: finding them in libraries, and ordering them.
#include "shake/model.h"

#include "base/spread.h"

enum { MEMBERS_PER_CLAIM = 8192, MOST_LIBRARY_STEPS = 256 };

// What every platform has, so that plain classes are shaken exactly even with no library.
static const library_class *built_in_class(task *t, bytes name) {
    static const char *const OBJECT_METHODS[][2] = {{"clone", "()Ljava/lang/Object;"},
                                                    {"equals", "(Ljava/lang/Object;)Z"},
                                                    {"finalize", "()V"},
                                                    {"hashCode", "()I"},
                                                    {"toString", "()Ljava/lang/String;"},
                                                    {"getClass", "()Ljava/lang/Class;"},
                                                    {"notify", "()V"},
                                                    {"notifyAll", "()V"},
                                                    {"wait", "()V"},
                                                    {"wait", "(J)V"},
                                                    {"wait", "(JI)V"},
                                                    {"<init>", "()V"}};
    library_member members[COUNT_OF(OBJECT_METHODS)];
    library_class header = {SHAKE_PUBLIC | SHAKE_INTERFACE, 0, 0, 0};
    bytes names[] = {name, bytes_of_text("java/lang/Object")};
    if (bytes_equal(name, names[1])) {
        header = (library_class){SHAKE_PUBLIC, COUNT_OF(members), 0, 0};
        names[1].size = 0;
        for (size_t i = 0; i < COUNT_OF(members); i++)
            members[i] =
                (library_member){shake_sign_literal(OBJECT_METHODS[i][0], OBJECT_METHODS[i][1]),
                                 SHAKE_PUBLIC, OBJECT_METHODS[i][0][0] != '<'};
    } else if (!bytes_equal(name, bytes_of_text("java/io/Serializable")) &&
               !bytes_equal(name, bytes_of_text("java/lang/Cloneable"))) {
        return NULL;
    }
    return (const library_class *)library_record(t, &header, members, names).data;
}

const library_class *shake_find_in_libraries(const shake_model *model, bytes name) {
    const library_class *found = NULL;
    for (uint32_t i = 0; i < model->library_count && !found; i++)
        found = library_find(model->libraries[i], name);
    return found;
}

uint32_t shake_intern_class(task *t, shake_model *model, bytes name) {
    uint32_t number = table_intern(&model->class_numbers, name, model->classes.count);
    if (number < model->classes.count)
        return number;
    const library_class *library = shake_find_in_libraries(model, name);
    library = library ? library : built_in_class(t, name);
    shake_class class = {name,
                         name,
                         library ? library->access : SHAKE_PUBLIC,
                         .super = NO_INDEX,
                         .library = library,
                         .companion = NO_INDEX};
    VECTOR_PUSH(&t->keep, model->classes, class);
    return number;
}

// A program class that a library has too keeps its own superclass, and gains the library's
// supertypes as interfaces: either copy may be the one that runs.
static void add_library_supertypes(task *t, shake_model *model, uint32_t number) {
    shake_class class = model->classes.items[number];
    uint32_t begin = model->interfaces.count;
    for (uint32_t i = class.interfaces.begin; i < class.interfaces.end; i++) {
        uint32_t own = model->interfaces.items[i];
        VECTOR_PUSH(&t->keep, model->interfaces, own);
    }
    const char *name = library_names(class.library);
    for (uint32_t i = 0; i <= class.library->interface_count; i++) {
        name += strlen(name) + 1;
        uint32_t supertype = *name ? shake_intern_class(t, model, bytes_of_text(name)) : NO_INDEX;
        if (i == 0 && !shake_is_program(model, number))
            class.super = supertype;
        else if (supertype != NO_INDEX && supertype != class.super &&
                 !(shake_is_program(model, number) && shake_is_program(model, supertype)))
            VECTOR_PUSH(&t->keep, model->interfaces, supertype);
    }
    class.interfaces = (shake_run){begin, model->interfaces.count};
    model->classes.items[number] = class;
}

static void order_supers_first(task *t, shake_model *model) {
    uint32_t count = model->classes.count;
    uint32_t *next = ARENA_ZEROS(&t->scratch, uint32_t, count); // one more than supertypes seen
    bool *done = ARENA_ZEROS(&t->scratch, bool, count);
    index_vector path = {0};
    uint32_t *out = model->supers_first = ARENA_ARRAY(&t->keep, uint32_t, count);
    for (uint32_t start = 0; start < count; start++) {
        if (!next[start])
            VECTOR_PUSH(&t->scratch, path, start);
        while (path.count) {
            uint32_t at = path.items[path.count - 1];
            const shake_class *class = &model->classes.items[at];
            if (next[at]++ == shake_supertype_count(class)) {
                done[at] = true;
                *out++ = VECTOR_POP(path);
                continue;
            }
            uint32_t supertype = shake_supertype(model, class, next[at] - 1);
            if (next[supertype] && !done[supertype])
                task_fail(t, FAULT_INPUT, NULL, "class %s is its own supertype",
                          shake_class_label(t, model, supertype));
            if (!next[supertype])
                VECTOR_PUSH(&t->scratch, path, supertype);
        }
    }
}

// Interfaces have no subclasses, and come after all classes.
static void number_class_tree(task *t, shake_model *model) {
    shake_class *classes = model->classes.items;
    uint32_t count = model->classes.count;
    uint32_t *size = ARENA_ZEROS(&t->scratch, uint32_t, count);
    uint32_t *parent = ARENA_ARRAY(&t->scratch, uint32_t, count);
    for (uint32_t i = count; i-- > 0;) {
        uint32_t at = model->supers_first[i];
        parent[at] = classes[at].access & SHAKE_INTERFACE ? NO_INDEX : classes[at].super;
        size[at]++;
        if (parent[at] != NO_INDEX)
            size[parent[at]] += size[at];
        else if (!(classes[at].access & SHAKE_INTERFACE))
            model->first_interface_place += size[at];
    }
    uint32_t roots[2] = {0, model->first_interface_place};
    uint32_t *next_free = ARENA_ARRAY(&t->scratch, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = model->supers_first[i];
        uint32_t *place = parent[at] != NO_INDEX
                              ? &next_free[parent[at]]
                              : &roots[(classes[at].access & SHAKE_INTERFACE) != 0];
        classes[at].subtree = (shake_run){*place, *place + size[at]};
        next_free[at] = *place + 1;
        *place += size[at];
    }
}

static void index_subtypes(task *t, shake_model *model) {
    index_vector supertypes = {0};
    index_vector subtypes = {0};
    for (uint32_t at = 0; at < model->classes.count; at++) {
        const shake_class *class = &model->classes.items[at];
        for (uint32_t i = 0; i < shake_supertype_count(class); i++) {
            VECTOR_PUSH(&t->scratch, supertypes, shake_supertype(model, class, i));
            VECTOR_PUSH(&t->keep, subtypes, at);
        }
    }
    model->subtypes =
        group_by_key(&t->keep, supertypes.items, supertypes.count, model->classes.count);
    for (uint32_t i = 0; i < subtypes.count; i++)
        model->subtypes.items[i] = subtypes.items[model->subtypes.items[i]];
    t->work += subtypes.count;
}

void shake_find_companions(task *t, shake_model *model) {
    static const char SUFFIX[] = "$-CC";
    for (uint32_t at = 0; at < model->program_class_count; at++) {
        bytes name = model->classes.items[at].source_name;
        if (name.size <= strlen(SUFFIX) ||
            memcmp(name.data + name.size - strlen(SUFFIX), SUFFIX, strlen(SUFFIX)) != 0)
            continue;
        uint32_t owner = shake_class_named(model, (bytes){name.data, name.size - strlen(SUFFIX)});
        if (owner != NO_INDEX) {
            model->classes.items[owner].companion = at;
            model->classes.items[owner].traits |= SHAKE_HAS_DEFAULTS;
        }
    }
    t->work += model->program_class_count;
}

void shake_index_hierarchy(task *t, shake_model *model) {
    uint32_t object = shake_intern_class(t, model, bytes_of_text("java/lang/Object"));
    uint32_t serializable = shake_intern_class(t, model, bytes_of_text("java/io/Serializable"));
    uint32_t externalizable = shake_intern_class(t, model, bytes_of_text("java/io/Externalizable"));
    for (uint32_t at = 0; at < model->classes.count; at++) {
        if (model->classes.items[at].library)
            add_library_supertypes(t, model, at);
        else if (!shake_is_program(model, at))
            model->classes.items[at].super = object;
    }
    model->object = object;
    model->classes.items[serializable].traits |= SHAKE_SERIALIZABLE;
    model->classes.items[externalizable].traits |= SHAKE_SERIALIZABLE | SHAKE_EXTERNALIZABLE;
    order_supers_first(t, model);
    number_class_tree(t, model);
    index_subtypes(t, model);
}

void shake_mark_unexplained(task *t, shake_model *model, bool distrust) {
    for (uint32_t i = 0; i < model->classes.count; i++) {
        uint32_t at = model->supers_first[i];
        shake_class *class = &model->classes.items[at];
        bool is_java =
            bytes_start_with(class->name, "java/") || bytes_start_with(class->name, "javax/");
        if (shake_is_missing(model, at))
            class->traits |=
                SHAKE_UNEXPLAINED | (is_java ? SHAKE_MISSING_JAVA : SHAKE_MISSING_OTHER);
        if (class->super != NO_INDEX && !shake_is_program(model, class->super) &&
            bytes_start_with(model->classes.items[class->super].name, "android/"))
            class->traits |= SHAKE_EXTENDS_ANDROID;
        // An interface without methods is a marker, and stays one.
        if (distrust && class->library && class->library->member_count && at != model->object)
            class->traits |= SHAKE_UNEXPLAINED;
        if (class->traits & SHAKE_PLATFORM_MAY_HAVE && (distrust || !model->library_count))
            class->traits |= SHAKE_UNEXPLAINED;
        for (uint32_t k = 0; k < shake_supertype_count(class); k++)
            class->traits |=
                model->classes.items[shake_supertype(model, class, k)].traits & SHAKE_INHERITED;
    }
    t->work += model->classes.count;
}

// Sets `*unsure` if some supertype is missing, or there are too many to search.
static const library_member *search_library(const shake_model *model, uint32_t class,
                                            shake_signature signature, bool *unsure) {
    uint32_t pending[MOST_LIBRARY_STEPS] = {class};
    for (uint32_t done = 0, count = 1; done < count; done++) {
        const shake_class *at = &model->classes.items[pending[done]];
        const library_member *found =
            at->library ? library_find_member(at->library, signature) : NULL;
        if (found)
            return found;
        *unsure |= !at->library || shake_supertype_count(at) > MOST_LIBRARY_STEPS - count;
        for (uint32_t i = shake_supertype_count(at); i-- > 0 && count < MOST_LIBRARY_STEPS;)
            pending[count++] = shake_supertype(model, at, i);
    }
    return NULL;
}

const library_member *shake_library_member(const shake_model *model, uint32_t class,
                                           shake_signature signature) {
    return search_library(model, class, signature, &(bool){false});
}

typedef struct {
    const shake_model *model;
    uint32_t *first_unmet; // by claim
} reference_check;

static void check_references(task *t, void *context, uint32_t begin, uint32_t end) {
    const reference_check *check = context;
    const shake_model *model = check->model;
    for (uint32_t at = begin; at < end; at++) {
        const shake_member *member = &model->members[at];
        if (member->holder == NO_INDEX || shake_is_program(model, member->holder))
            continue;
        bytes holder = model->classes.items[member->holder].name;
        bool unsure = false;
        // Where a library has the platform at all, a platform class that it lacks is a newer one.
        bool unmet =
            shake_is_missing(model, member->holder)
                ? bytes_start_with(holder, "java/") || bytes_start_with(holder, "android/")
                : !search_library(model, member->holder, member->signature, &unsure) && !unsure;
        if (unmet) {
            check->first_unmet[begin / MEMBERS_PER_CLAIM] = at;
            break;
        }
    }
    t->work += end - begin;
}

uint32_t shake_find_unmet_reference(task *t, const shake_model *model) {
    uint32_t claims = model->member_count / MEMBERS_PER_CLAIM + 1;
    reference_check check = {model, arena_no_indices(&t->scratch, claims)};
    task_spread_ranges(t, model->member_count, MEMBERS_PER_CLAIM, check_references, &check);
    for (uint32_t i = 0; i < claims; i++)
        if (check.first_unmet[i] != NO_INDEX)
            return check.first_unmet[i];
    return NO_INDEX;
}
