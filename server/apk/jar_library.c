#include "apk/jar_library.h"

#include "base/cursor.h"

#include "base/spread.h"
#include "base/text.h"
#include "shake/model.h"

#include <stdlib.h>

enum { ENTRIES_PER_CLAIM = 64, HIGHEST_API_LEVEL = 9999 };
enum { UTF8 = 1, INTEGER = 3, LONG = 5, DOUBLE = 6, CLASS = 7 };

// The version of R8 whose rules winnow takes from a library, as major * 1000 + minor.
enum { CLAIMED_VERSION = 8009 };

typedef struct {
    cursor in;
    const uint8_t **constants; // each at its tag
    uint32_t constant_count;
    uint32_t highest_integer;
} class_reader;

static uint32_t big16(const uint8_t *at) {
    return __builtin_bswap16(load16(at));
}

static uint32_t read16(class_reader *r) {
    return big16(cursor_take(&r->in, 2));
}

static void read_constants(class_reader *r) {
    static const uint8_t SIZES[] = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
    r->constant_count = read16(r);
    r->constants = ARENA_ZEROS(&r->in.task->scratch, const uint8_t *, r->constant_count);
    for (uint32_t i = 1; i < r->constant_count; i++) {
        r->constants[i] = r->in.at;
        uint8_t tag = cursor_u8(&r->in);
        if (tag >= COUNT_OF(SIZES) || !SIZES[tag])
            CURSOR_FAIL(&r->in, "a constant has the unknown tag %u", tag);
        const uint8_t *value = cursor_take(&r->in, SIZES[tag]);
        if (tag == UTF8)
            cursor_take(&r->in, big16(value));
        if (tag == INTEGER && __builtin_bswap32(load32(value)) <= HIGHEST_API_LEVEL)
            r->highest_integer = MAXIMUM(r->highest_integer, big16(value + 2));
        i += tag == LONG || tag == DOUBLE;
    }
}

static const uint8_t *constant(class_reader *r, uint32_t index, uint8_t tag) {
    if (index >= r->constant_count || !r->constants[index] || r->constants[index][0] != tag)
        CURSOR_FAIL(&r->in, "constant %u is not of the kind that is needed", index);
    return r->constants[index] + 1;
}

static bytes text_at(class_reader *r, uint32_t index) {
    const uint8_t *text = constant(r, index, UTF8);
    if (memchr(text + 2, 0, big16(text)))
        CURSOR_FAIL(&r->in, "a name has a zero byte in it");
    return (bytes){text + 2, big16(text)};
}

static bytes read_class_name(class_reader *r) {
    uint32_t index = read16(r);
    return index ? text_at(r, big16(constant(r, index, CLASS))) : bytes_of_text("");
}

typedef VECTOR(library_member) member_vector;

static void read_members(class_reader *r, bool are_methods, member_vector *members) {
    for (uint32_t count = read16(r); count; count--) {
        uint32_t access = read16(r);
        bytes name = text_at(r, read16(r));
        bytes descriptor = text_at(r, read16(r));
        for (uint32_t attributes = read16(r); attributes; attributes--)
            cursor_take(&r->in, __builtin_bswap32(load32(cursor_take(&r->in, 6) + 2)));
        bool is_virtual = are_methods && !(access & SHAKE_STATIC) && !bytes_start_with(name, "<");
        if (!(access & SHAKE_PRIVATE))
            VECTOR_PUSH(&r->in.task->scratch, *members,
                        (library_member){shake_sign_text(name, descriptor), access, is_virtual});
    }
}

static bytes class_file_record(task *t, const char *name, bytes data) {
    class_reader r = {.in = cursor_open(t, name, data, 0, "the class file")};
    if (memcmp(cursor_take(&r.in, 8), "\xca\xfe\xba\xbe", 4) != 0)
        task_fail_at(t, name, 0, "not a class file: its magic number is wrong");
    read_constants(&r);
    library_class header = {.access = read16(&r)};
    bytes own = read_class_name(&r);
    bytes super = read_class_name(&r);
    header.interface_count = read16(&r);
    bytes *names = ARENA_ARRAY(&t->scratch, bytes, 2 + (size_t)header.interface_count);
    names[0] = own;
    names[1] = super;
    for (uint32_t i = 0; i < header.interface_count; i++)
        names[2 + i] = read_class_name(&r);
    member_vector members = {0};
    VECTOR_RESERVE(&t->scratch, members, 1);
    read_members(&r, false, &members);
    read_members(&r, true, &members);
    header.member_count = members.count;
    header.api_level =
        bytes_equal(own, bytes_of_text("android/os/Build$VERSION_CODES")) ? r.highest_integer : 0;
    return library_record(t, &header, members.items, names);
}

typedef struct {
    const zip_archive *jar;
    bytes *records; // by entry
} indexing;

static void read_class_files(task *t, void *context, uint32_t begin, uint32_t end) {
    const indexing *work = context;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t i = begin; i < end; i++) {
        const zip_entry *entry = &work->jar->entries.items[i];
        if (!text_ends_with(entry->name, ".class") || text_starts_with(entry->name, "META-INF/"))
            continue;
        const char *name = arena_format(&t->scratch, "%s!%s", work->jar->name, entry->name);
        work->records[i] =
            class_file_record(t, name, zip_content(t, work->jar, entry, &t->scratch));
        arena_rewind(&t->scratch, mark);
    }
}

bytes jar_index_library(task *t, const zip_archive *jar) {
    indexing work = {jar, ARENA_ZEROS(&t->scratch, bytes, jar->entries.count)};
    task_spread_ranges(t, jar->entries.count, ENTRIES_PER_CLAIM, read_class_files, &work);
    return library_build(t, work.records, jar->entries.count);
}

// Reads "-from-1.6.0" or "-upto-3.0", if it is next.
static unsigned long take_bound(const char **text, const char *word, unsigned long otherwise) {
    if (!text_starts_with(*text, word))
        return otherwise;
    char *end = NULL;
    unsigned long version = 1000 * strtoul(*text + strlen(word), &end, 10);
    version += *end == '.' ? strtoul(end + 1, &end, 10) : 0;
    *text = end + strspn(end, ".0123456789");
    return version;
}

static bool is_for_our_version(const char *name) {
    static const char FOLDER[] = "META-INF/com.android.tools/r8";
    if (!text_starts_with(name, FOLDER))
        return false;
    name += strlen(FOLDER);
    return take_bound(&name, "-from-", 0) <= CLAIMED_VERSION &&
           take_bound(&name, "-upto-", UINT32_MAX) > CLAIMED_VERSION && *name == '/';
}

index_vector jar_find_rules(task *t, const zip_archive *jar) {
    index_vector for_r8 = {0};
    index_vector for_proguard = {0};
    for (uint32_t i = 0; i < jar->entries.count; i++) {
        const char *name = jar->entries.items[i].name;
        if (text_ends_with(name, "/"))
            continue;
        if (is_for_our_version(name))
            VECTOR_PUSH(&t->scratch, for_r8, i);
        if (text_starts_with(name, "META-INF/proguard/"))
            VECTOR_PUSH(&t->scratch, for_proguard, i);
    }
    return for_r8.count ? for_r8 : for_proguard;
}
