#include "shake/library.h"

#include <stdlib.h>

// The records follow the slots.
typedef struct {
    uint32_t mask, api_level;
    uint32_t slots[]; // the offset of a record, or 0
} library_header;

static int compare_members(const void *left, const void *right) {
    shake_signature a = ((const library_member *)left)->signature;
    shake_signature b = ((const library_member *)right)->signature;
    return (a > b) - (a < b);
}

bytes library_record(task *t, const library_class *header, library_member *members,
                     const bytes *names) {
    size_t size = sizeof *header + header->member_count * sizeof *members;
    for (uint32_t i = 0; i < 2 + header->interface_count; i++)
        size += names[i].size + 1;
    size = align_up(size, 8);
    uint8_t *record = ARENA_ZEROS(&t->keep, uint8_t, size);
    qsort(members, header->member_count, sizeof *members, compare_members);
    uint8_t *at = mempcpy(mempcpy(record, header, sizeof *header), members,
                          header->member_count * sizeof *members);
    for (uint32_t i = 0; i < 2 + header->interface_count; i++)
        at = (uint8_t *)mempcpy(at, names[i].data, names[i].size) + 1;
    t->work += 1 + header->member_count;
    return (bytes){record, size};
}

static uint32_t find_slot(const library_header *header, bytes name) {
    for (uint32_t at = (uint32_t)hash_bytes(name);; at++) {
        uint32_t offset = header->slots[at & header->mask];
        const void *record = (const uint8_t *)header + offset;
        if (!offset || bytes_equal(bytes_of_text(library_names(record)), name))
            return at & header->mask;
    }
}

bytes library_build(task *t, const bytes *records, uint32_t count) {
    size_t slot_count = 2;
    while (slot_count <= 2 * (size_t)count)
        slot_count *= 2;
    size_t used = sizeof(library_header) + slot_count * sizeof(uint32_t);
    size_t size = used;
    for (uint32_t i = 0; i < count; i++)
        size += records[i].size;
    if (size > UINT32_MAX)
        task_fail(t, FAULT_INPUT, NULL, "a library has more classes than can be indexed");
    library_header *header = arena_take_filled(&t->keep, size, 1, 0);
    header->mask = (uint32_t)slot_count - 1;
    for (uint32_t i = 0; i < count; i++) {
        const library_class *class = (const library_class *)records[i].data;
        uint32_t slot = class ? find_slot(header, bytes_of_text(library_names(class))) : 0;
        if (!class || header->slots[slot])
            continue;
        header->slots[slot] = (uint32_t)used;
        header->api_level = MAXIMUM(header->api_level, class->api_level);
        memcpy((uint8_t *)header + used, class, records[i].size);
        used += records[i].size;
    }
    t->work += count;
    return (bytes){(const uint8_t *)header, used};
}

const library_class *library_find(bytes index, bytes name) {
    const library_header *header = (const library_header *)index.data;
    uint32_t offset = header->slots[find_slot(header, name)];
    return offset ? (const library_class *)(index.data + offset) : NULL;
}

const library_member *library_find_member(const library_class *class, shake_signature signature) {
    return bsearch(&(library_member){.signature = signature}, class->members, class->member_count,
                   sizeof(library_member), compare_members);
}

uint32_t library_api_level(bytes index) {
    return ((const library_header *)index.data)->api_level;
}
