// Entries are only added, and a slot is filled last, so a process may be killed at any moment.
#include "cli/shared_store.h"

#include "protocol/content.h"

#include <sys/mman.h>

enum { MOST_ENTRIES = 1024, CAPACITY = 256 << 20 };

typedef struct {
    wire_digest key;
    size_t size;
    uint8_t content[];
} entry;

typedef struct {
    derived_store store;
    atomic_size_t slots_taken, bytes_taken;
    _Atomic(const entry *) slots[MOST_ENTRIES];
} shared_store;

static wire_digest key_of(const char *kind, const uint8_t *sha256) {
    const struct iovec pieces[] = {{(void *)sha256, WIRE_DIGEST_SIZE},
                                   {(void *)kind, strlen(kind)}};
    return wire_hash(pieces, COUNT_OF(pieces));
}

static bytes find(derived_store *self, const char *kind, const uint8_t *sha256) {
    const shared_store *shared = (const shared_store *)self;
    wire_digest key = key_of(kind, sha256);
    for (size_t i = 0; i < MOST_ENTRIES; i++) {
        const entry *found = shared->slots[i];
        if (found && memcmp(&found->key, &key, sizeof key) == 0)
            return (bytes){found->content, found->size};
    }
    return (bytes){NULL, 0};
}

static void offer(derived_store *self, const char *kind, const uint8_t *sha256, bytes derived) {
    shared_store *shared = (shared_store *)self;
    size_t size = align_up(sizeof(entry) + derived.size, 8);
    size_t slot = atomic_fetch_add(&shared->slots_taken, 1);
    size_t offset = atomic_fetch_add(&shared->bytes_taken, size);
    if (slot >= MOST_ENTRIES || offset + size > CAPACITY)
        return;
    entry *added = (entry *)((uint8_t *)shared + offset);
    added->key = key_of(kind, sha256);
    added->size = derived.size;
    memcpy(added->content, derived.data, derived.size);
    shared->slots[slot] = added;
}

derived_store *shared_store_create(void) {
    shared_store *shared = mmap(NULL, CAPACITY, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shared == MAP_FAILED)
        return NULL;
    shared->store = (derived_store){find, offer};
    shared->bytes_taken = sizeof *shared;
    return &shared->store;
}
