// Raw memory. Large blocks are mapped on huge pages: faulting an app in 4 KiB at a time takes
// longer than optimizing it.
#pragma once

#include "base/bytes.h"

enum { BLOCK_HUGE = 2 << 20 };

typedef struct {
    uint8_t *data;
    size_t capacity;
} block;

// Makes room for `capacity` bytes and keeps the first `used`. On failure the block is unchanged.
bool block_reserve(block *memory, size_t capacity, size_t used);
void block_free(block *memory);

// Returns to the system the pages that were being kept for the next job.
void block_release_spare(void);

// How much freed memory may wait to be used again. Call it before there are other threads.
void block_limit_spare(size_t size);
