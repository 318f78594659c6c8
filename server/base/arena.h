// Bump allocation, released all at once. An arena belongs to one task and is charged to that
// task's job; running out fails the task, so callers never see NULL.
#pragma once

#include "base/bytes.h"

#include <sanitizer/asan_interface.h>
#include <stdatomic.h>

typedef struct task task;
typedef struct arena_chunk arena_chunk;

// A cap on the arenas of many jobs together.
typedef struct {
    atomic_size_t used;
    size_t limit;
} arena_budget;

typedef struct {
    uint8_t *next, *end; // the room left in one of the chunks
    arena_chunk *chunk;  // the newest in use, linked to those before it
    arena_chunk *spare;  // rewound, waiting to be used again
    size_t reserved;
    task *owner;
    arena_budget *budget; // may be NULL
} arena;

typedef struct {
    arena_chunk *chunk;
    uint8_t *next, *end;
} arena_mark;

// Under AddressSanitizer each allocation is followed by a gap that traps.
#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
enum { ARENA_GAP = 16 };
#else
enum { ARENA_GAP = 0 };
#endif

void *arena_take_from_new_chunk(arena *memory, size_t count, size_t size);

// Room for `count` items of `size` bytes, aligned to 8 and not cleared.
static inline void *arena_take(arena *memory, size_t count, size_t size) {
    size_t wanted;
    if (UNLIKELY(__builtin_mul_overflow(count, size, &wanted) || wanted > SIZE_MAX / 2 ||
                 wanted + ARENA_GAP >= (size_t)(memory->end - memory->next)))
        return arena_take_from_new_chunk(memory, count, size);
    void *start = memory->next;
    memory->next += align_up(wanted, 8) + ARENA_GAP;
    ASAN_UNPOISON_MEMORY_REGION(start, wanted);
    return start;
}

static inline void *arena_take_filled(arena *memory, size_t count, size_t size, int byte) {
    void *start = arena_take(memory, count, size);
    return memset(start, byte, count * size);
}

#define ARENA_ARRAY(memory, type, count) ((type *)arena_take(memory, count, sizeof(type)))
#define ARENA_ZEROS(memory, type, count) ((type *)arena_take_filled(memory, count, sizeof(type), 0))

// An array of NO_INDEX.
static inline uint32_t *arena_no_indices(arena *memory, size_t count) {
    return arena_take_filled(memory, count, sizeof(uint32_t), 0xff);
}

// Gives back all but the first `used` of the `size` bytes that were taken at `start`,
// since which no mark may have been made.
void arena_shorten(arena *memory, void *start, size_t size, size_t used);

void *arena_copy(arena *memory, const void *source, size_t size);
PRINTF_LIKE(2) char *arena_format(arena *memory, const char *format, ...);

static inline arena_mark arena_here(const arena *memory) {
    return (arena_mark){memory->chunk, memory->next, memory->end};
}

void arena_rewind_chunks(arena *memory, arena_chunk *newest);

// Releases all that was taken since the mark.
static inline void arena_rewind(arena *memory, arena_mark mark) {
    uint8_t *used_end = memory->end == mark.end ? memory->next : mark.end;
    if (UNLIKELY(memory->chunk != mark.chunk))
        arena_rewind_chunks(memory, mark.chunk);
    memory->next = mark.next;
    memory->end = mark.end;
    ASAN_POISON_MEMORY_REGION(mark.next, (size_t)(used_end - mark.next));
}

// Gives up the chunks that rewinding has left unused.
void arena_trim(arena *memory);
void arena_free(arena *memory);
