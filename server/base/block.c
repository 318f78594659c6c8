#include "base/block.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

// Freed huge pages wait here to be moved into new blocks, which costs a page-table entry each. A
// fresh page has to be cleared, and in a virtual machine often fetched from the host as well.
// Like malloc's free lists, this belongs to the whole process.
static struct {
    pthread_mutex_t lock;
    size_t limit, size;
    uint8_t *first; // each page begins with the address of the next
} spare = {PTHREAD_MUTEX_INITIALIZER, 256 << 20};

void block_limit_spare(size_t size) {
    spare.limit = size;
}

static uint8_t *take_spare_page(void) {
    pthread_mutex_lock(&spare.lock);
    uint8_t *page = spare.first;
    if (page) {
        spare.first = *(uint8_t **)page;
        spare.size -= BLOCK_HUGE;
    }
    pthread_mutex_unlock(&spare.lock);
    return page;
}

// A page that was never touched saves nothing, and would be used while touched ones lay idle.
static void release_page(uint8_t *page) {
    unsigned char state = 0;
    bool is_resident = mincore(page, 1, &state) == 0 && state & 1;
    pthread_mutex_lock(&spare.lock);
    bool kept = is_resident && spare.size < spare.limit;
    if (kept) {
        *(uint8_t **)page = spare.first;
        spare.first = page;
        spare.size += BLOCK_HUGE;
    }
    pthread_mutex_unlock(&spare.lock);
    if (!kept)
        munmap(page, BLOCK_HUGE);
}

void block_release_spare(void) {
    for (uint8_t *page; (page = take_spare_page());)
        munmap(page, BLOCK_HUGE);
}

static void move_page(uint8_t *from, uint8_t *to) {
    if (mremap(from, BLOCK_HUGE, BLOCK_HUGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED)
        return;
    memcpy(to, from, BLOCK_HUGE);
    munmap(from, BLOCK_HUGE);
}

// The kernel backs only aligned ranges with huge pages, so map extra and trim both ends.
static uint8_t *map_aligned(size_t size) {
    uint8_t *mapped =
        mmap(NULL, size + BLOCK_HUGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t lead = align_up((uintptr_t)mapped, BLOCK_HUGE) - (uintptr_t)mapped;
    if (lead)
        munmap(mapped, lead);
    munmap(mapped + lead + size, BLOCK_HUGE - lead);
    madvise(mapped + lead, size, MADV_HUGEPAGE);
    return mapped + lead;
}

static bool reserve_huge(block *memory, size_t capacity, size_t used) {
    capacity = align_up(capacity, BLOCK_HUGE);
    uint8_t *data = map_aligned(capacity);
    if (!data)
        return false;
    size_t filled = 0;
    for (; memory->capacity >= BLOCK_HUGE && filled < memory->capacity; filled += BLOCK_HUGE)
        move_page(memory->data + filled, data + filled);
    for (uint8_t *page; filled < capacity && (page = take_spare_page()); filled += BLOCK_HUGE)
        move_page(page, data + filled);
    if (memory->capacity < BLOCK_HUGE) {
        if (used)
            memcpy(data, memory->data, used);
        free(memory->data);
    }
    *memory = (block){data, capacity};
    return true;
}

bool block_reserve(block *memory, size_t capacity, size_t used) {
    if (capacity <= memory->capacity)
        return true;
    if (capacity >= BLOCK_HUGE)
        return reserve_huge(memory, capacity, used);
    uint8_t *data = realloc(memory->data, capacity);
    if (!data)
        return false;
    *memory = (block){data, capacity};
    return true;
}

void block_free(block *memory) {
    if (memory->capacity < BLOCK_HUGE)
        free(memory->data);
    else // the first pages, which were surely touched, will be the first to be used again
        for (size_t end = memory->capacity; end; end -= BLOCK_HUGE)
            release_page(memory->data + end - BLOCK_HUGE);
    *memory = (block){0};
}
