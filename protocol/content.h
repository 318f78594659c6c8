// The files of a message, and naming their content by its SHA-256 instead of sending it.
#pragma once

#include "base/sha256.h"
#include "protocol/codec.h"

enum { WIRE_DIGEST_SIZE = SHA256_SIZE, WIRE_DIGEST_DIGITS = 2 * WIRE_DIGEST_SIZE };

// The error code for hashes whose content the daemon does not hold. After its first line, the
// message has a line for each such file, in the request's order: the hash in hex, a space, the
// name.
enum { WIRE_CONTENT_MISSING = 4 };

typedef struct {
    uint8_t bytes[WIRE_DIGEST_SIZE];
} wire_digest;

wire_digest wire_hash(const struct iovec *pieces, size_t count);

static inline wire_digest wire_hash_bytes(const void *data, size_t size) {
    return wire_hash(&(struct iovec){(void *)data, size}, 1);
}

// Reads 32 bytes, or 64 hex digits.
bool wire_parse_digest(winnow_bytes given, wire_digest *out);
void wire_format_digest(const wire_digest *digest, char out[WIRE_DIGEST_DIGITS + 1]);

typedef struct {
    winnow_file *file;
    bool is_library;
} wire_file_slot;

typedef struct {
    wire_file_slot *items;
    size_t count;
} wire_file_slots;

// Finds every file in `value`. Its lists of files are replaced by copies in `zone`, so that the
// files can be changed. False if memory runs out.
bool wire_find_files(const wire_schema *schema, void *value, msgpack_zone *zone,
                     wire_file_slots *out);
