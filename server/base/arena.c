#include "base/arena.h"

#include "base/block.h"
#include "base/job.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CHUNK = 16 << 10, LARGEST_STEP = 4 << 20 };

struct arena_chunk {
    arena_chunk *previous;
    block memory;
};

static uint8_t *chunk_start(arena_chunk *chunk) {
    return (uint8_t *)(chunk + 1);
}

static uint8_t *chunk_end(arena_chunk *chunk) {
    return chunk->memory.data + chunk->memory.capacity;
}

static void refund(arena *memory, size_t size) {
    atomic_fetch_sub(&memory->owner->job->memory_used, size);
    if (memory->budget)
        atomic_fetch_sub(&memory->budget->used, size);
}

static void free_chunk(arena *memory, arena_chunk **list) {
    block released = (*list)->memory;
    *list = (*list)->previous;
    memory->reserved -= released.capacity;
    refund(memory, released.capacity);
    ASAN_UNPOISON_MEMORY_REGION(released.data, released.capacity);
    block_free(&released);
}

static _Noreturn void fail_over_limit(task *t) {
    task_fail(t, FAULT_INPUT, NULL, "the job needs more than its limit of %zu MiB of memory",
              t->job->memory_limit >> 20);
}

static arena_chunk *new_chunk(arena *memory, size_t needed) {
    job *j = memory->owner->job;
    size_t step = MINIMUM(MAXIMUM(2 * memory->reserved, FIRST_CHUNK), LARGEST_STEP);
    size_t capacity = MAXIMUM(needed, step);
    capacity = align_up(capacity, capacity >= BLOCK_HUGE / 2 ? BLOCK_HUGE : 8);
    block fresh = {0};
    bool allowed = atomic_fetch_add(&j->memory_used, capacity) + capacity <= j->memory_limit;
    arena_budget *shared = memory->budget;
    bool is_free = !shared || atomic_fetch_add(&shared->used, capacity) + capacity <= shared->limit;
    if (!allowed || !is_free || !block_reserve(&fresh, capacity, 0)) {
        refund(memory, capacity);
        if (!allowed)
            fail_over_limit(memory->owner);
        task_fail_out_of_memory(memory->owner);
    }
    memory->reserved += capacity;
    arena_chunk *chunk = (arena_chunk *)fresh.data;
    chunk->memory = fresh;
    return chunk;
}

// A huge page is resident as a whole, so the room that is given up is lost.
static void prefer_roomier(arena *memory, uint8_t *next, uint8_t *end) {
    if (end - next <= memory->end - memory->next)
        return;
    memory->next = next;
    memory->end = end;
}

void *arena_take_from_new_chunk(arena *memory, size_t count, size_t size) {
    size_t wanted;
    if (__builtin_mul_overflow(count, size, &wanted) || wanted > memory->owner->job->memory_limit)
        fail_over_limit(memory->owner);
    size_t needed = sizeof(arena_chunk) + wanted + ARENA_GAP + 8;
    while (memory->spare && memory->spare->memory.capacity < needed)
        free_chunk(memory, &memory->spare);
    arena_chunk *chunk = memory->spare;
    if (chunk)
        memory->spare = chunk->previous;
    else
        chunk = new_chunk(memory, needed);
    chunk->previous = memory->chunk;
    memory->chunk = chunk;
    uint8_t *start = chunk_start(chunk);
    ASAN_POISON_MEMORY_REGION(start, (size_t)(chunk_end(chunk) - start));
    ASAN_UNPOISON_MEMORY_REGION(start, wanted);
    prefer_roomier(memory, start + align_up(wanted, 8) + ARENA_GAP, chunk_end(chunk));
    return start;
}

void arena_shorten(arena *memory, void *start, size_t size, size_t used) {
    uint8_t *taken_end = (uint8_t *)start + align_up(size, 8) + ARENA_GAP;
    ASAN_POISON_MEMORY_REGION((uint8_t *)start + used, size - used);
    prefer_roomier(memory, (uint8_t *)start + align_up(used, 8) + ARENA_GAP,
                   taken_end == memory->next ? memory->end : taken_end);
}

void *arena_copy(arena *memory, const void *source, size_t size) {
    void *copy = arena_take(memory, size, 1);
    return size ? memcpy(copy, source, size) : copy;
}

char *arena_format(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(memory, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_rewind_chunks(arena *memory, arena_chunk *newest) {
    while (memory->chunk && memory->chunk != newest) {
        arena_chunk *chunk = memory->chunk;
        memory->chunk = chunk->previous;
        chunk->previous = memory->spare;
        memory->spare = chunk;
    }
}

void arena_trim(arena *memory) {
    while (memory->spare)
        free_chunk(memory, &memory->spare);
}

void arena_free(arena *memory) {
    while (memory->chunk)
        free_chunk(memory, &memory->chunk);
    arena_trim(memory);
    memory->next = memory->end = NULL;
}
