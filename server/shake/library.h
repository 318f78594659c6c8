// The index of a library: its classes, their supertypes, and the signatures of their members. It
// is one block of bytes without pointers, so that a daemon can keep it from one job to the next.
#pragma once

#include "base/job.h"
#include "shake/signature.h"

typedef struct {
    shake_signature signature;
    uint32_t access;
    uint32_t is_virtual;
} library_member;

typedef struct {
    uint32_t access;
    uint32_t member_count, interface_count;
    uint32_t api_level; // the highest that the class names, if it is the platform's list of them
    // Sorted by signature. After them, each ended by a NUL: the class's name, its superclass's
    // (empty for none), and those of its interfaces. Names are like "java/lang/Object".
    library_member members[];
} library_class;

// A class for library_build(), in lasting memory. `names` are as above; `members` get sorted.
bytes library_record(task *t, const library_class *header, library_member *members,
                     const bytes *names);

// Of two classes with one name, the first counts. Empty records are passed over.
bytes library_build(task *t, const bytes *records, uint32_t count);

// NULL if there is none.
const library_class *library_find(bytes index, bytes name);
const library_member *library_find_member(const library_class *class, shake_signature signature);

// The Android API level that the library describes, or 0.
uint32_t library_api_level(bytes index);

static inline const char *library_names(const library_class *class) {
    return (const char *)(class->members + class->member_count);
}
