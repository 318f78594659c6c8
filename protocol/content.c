#include "protocol/content.h"

static const char DIGITS[16] = "0123456789abcdef";

wire_digest wire_hash(const struct iovec *pieces, size_t count) {
    wire_digest digest;
    sha256_of_pieces(pieces, count, digest.bytes);
    return digest;
}

bool wire_parse_digest(winnow_bytes given, wire_digest *out) {
    if (given.size == WIRE_DIGEST_SIZE)
        memcpy(out->bytes, given.data, WIRE_DIGEST_SIZE);
    if (given.size != WIRE_DIGEST_DIGITS)
        return given.size == WIRE_DIGEST_SIZE;
    *out = (wire_digest){{0}};
    for (size_t i = 0; i < WIRE_DIGEST_DIGITS; i++) {
        int letter = ((const uint8_t *)given.data)[i];
        const char *digit = memchr(DIGITS, letter >= 'A' ? letter | 0x20 : letter, sizeof DIGITS);
        if (!digit)
            return false;
        out->bytes[i / 2] = (uint8_t)(out->bytes[i / 2] << 4 | (digit - DIGITS));
    }
    return true;
}

void wire_format_digest(const wire_digest *digest, char out[WIRE_DIGEST_DIGITS + 1]) {
    for (size_t i = 0; i < WIRE_DIGEST_DIGITS; i++)
        out[i] = DIGITS[digest->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    out[WIRE_DIGEST_DIGITS] = '\0';
}

// Only counts while `out` has no items.
static bool visit(const wire_schema *schema, uint8_t *value, msgpack_zone *zone,
                  wire_file_slots *out) {
    for (const wire_field *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        uint8_t *at = value + field->offset;
        if (field->schema != &WIRE_FILE) {
            if (field->kind == WIRE_STRUCT && !visit(field->schema, at, zone, out))
                return false;
            continue;
        }
        wire_list list = {at, ((winnow_file *)at)->name != NULL};
        if (field->kind == WIRE_LIST)
            memcpy(&list, at, sizeof list);
        if (field->kind == WIRE_LIST && list.count && out->items) {
            void *copy = wire_allocate(zone, list.count * sizeof(winnow_file));
            if (!copy)
                return false;
            list.items = memcpy(copy, list.items, list.count * sizeof(winnow_file));
            memcpy(at, &list, sizeof list);
        }
        for (size_t i = 0; i < list.count && out->items; i++)
            out->items[out->count + i] =
                (wire_file_slot){(winnow_file *)list.items + i, strcmp(field->key, "libs") == 0};
        out->count += list.count;
    }
    return true;
}

bool wire_find_files(const wire_schema *schema, void *value, msgpack_zone *zone,
                     wire_file_slots *out) {
    wire_file_slots counted = {NULL, 0};
    visit(schema, value, zone, &counted);
    *out = (wire_file_slots){wire_allocate(zone, counted.count * sizeof(wire_file_slot)), 0};
    return out->items && visit(schema, value, zone, out);
}
