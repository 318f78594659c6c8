#include "daemon/cache.h"

#include "base/spread.h"
#include "base/text.h"
#include "protocol/address.h"

#include <stdio.h>
#include <stdlib.h>

static const char FILE_LABEL[] = "/file", INDEXED_LABEL[] = "/indexed", RESULT_LABEL[] = "/result";

struct cache_file {
    wire_digest digest;
    bool has_digest; // verified, or the name of something that the store may hold
    bool was_sent, is_missing;
    // Of the first slot with a library's hash.
    bool is_hollow; // the engine has only the hash
    atomic_bool index_found, index_lacking, index_added;
};

struct cache_hold {
    store_entry *entry;
    cache_hold *next;
};

static wire_digest key_of(const job_cache *cache, const char *label, const uint8_t *sha256) {
    return store_key(cache->store, cache->owner, label, sha256);
}

// The bytes last until the cache is released. `data` is NULL if there are none.
static bytes hold(job_cache *cache, const wire_digest *key) {
    cache_hold *held = malloc(sizeof *held);
    if (!held || !(held->entry = store_find(cache->store, key))) {
        free(held);
        return (bytes){NULL, 0};
    }
    held->next = atomic_exchange(&cache->holds, held);
    return store_content(held->entry);
}

static bytes hold_labelled(job_cache *cache, const char *label, const uint8_t *sha256) {
    wire_digest key = key_of(cache, label, sha256);
    return hold(cache, &key);
}

static bool add_labelled(job_cache *cache, store_kind kind, const char *label,
                         const uint8_t *sha256, const void *data, size_t size) {
    wire_digest key = key_of(cache, label, sha256);
    return store_add(cache->store, kind, &key, &(struct iovec){(void *)data, size}, 1);
}

void cache_release(job_cache *cache) {
    for (cache_hold *held = cache->holds, *next; held; held = next) {
        next = held->next;
        store_release(cache->store, held->entry);
        free(held);
    }
    if (cache->message)
        store_release(cache->store, cache->message);
    cache->message = NULL;
    msgpack_zone_free(cache->cached_zone);
    cache->holds = NULL;
    cache->cached_zone = NULL;
}

static cache_file *library_with(const job_cache *cache, const uint8_t *sha256) {
    uint32_t slot = table_find(&cache->libraries, (bytes){sha256, WIRE_DIGEST_SIZE});
    return slot == NO_INDEX ? NULL : &cache->files[slot];
}

static bytes find_index(derived_store *self, const char *kind, const uint8_t *sha256) {
    job_cache *cache = (job_cache *)self;
    bytes index = hold_labelled(cache, kind, sha256);
    store_count_lookup(cache->store, STORE_INDEXES, index.data != NULL);
    cache_file *library = library_with(cache, sha256);
    if (library && index.data) {
        library->index_found = true;
    } else if (library && library->is_hollow) {
        library->index_lacking = true;
        cache->job->cancelled = true;
    }
    return index;
}

static void offer_index(derived_store *self, const char *kind, const uint8_t *sha256, bytes index) {
    job_cache *cache = (job_cache *)self;
    cache_file *library = library_with(cache, sha256);
    if (library && library->is_hollow)
        return;
    if (add_labelled(cache, STORE_INDEXES, kind, sha256, index.data, index.size) && library)
        library->index_added = add_labelled(cache, STORE_INDEXES, INDEXED_LABEL, sha256, "", 0);
}

static bool needs_digest(const job_cache *cache, wire_file_slot slot) {
    return cache->keeps_result || slot.is_library || slot.file->sha256.data;
}

static void identify_file(task *t, void *context, size_t item) {
    const job_cache *cache = context;
    winnow_file *file = cache->slots.items[item].file;
    cache_file *state = &cache->files[item];
    wire_digest claimed;
    state->was_sent = file->data.data != NULL;
    if (!state->was_sent && !file->sha256.data)
        task_fail(t, FAULT_USAGE, file->name, "'data' is missing");
    if (!needs_digest(cache, cache->slots.items[item]))
        return;
    if (file->sha256.data && !wire_parse_digest(file->sha256, &claimed))
        task_fail(t, FAULT_USAGE, file->name, "'sha256' must be 32 bytes, or 64 hex digits");
    state->digest = state->was_sent ? wire_hash_bytes(file->data.data, file->data.size) : claimed;
    t->work += file->data.size / 64;
    if (file->sha256.data && memcmp(&claimed, &state->digest, sizeof claimed) != 0)
        task_fail(t, FAULT_INPUT, file->name, "the data does not have the SHA-256 given for it");
    state->has_digest = true;
    file->sha256 = (winnow_bytes){&state->digest, sizeof state->digest};
}

// The request as it would be with every file named by its hash, and this build.
static wire_digest key_of_result(task *t, job_cache *cache, wire_params params) {
    winnow_bytes *data = ARENA_ARRAY(&t->scratch, winnow_bytes, cache->slots.count);
    for (size_t i = 0; i < cache->slots.count; i++) {
        data[i] = cache->slots.items[i].file->data;
        cache->slots.items[i].file->data = (winnow_bytes){NULL, 0};
    }
    params.optimize.options.trace = false;
    wire_message message = {.is_open = false};
    bool is_encoded = wire_encode_request(&message, 0, WIRE_OPTIMIZE, &params);
    wire_digest digest =
        wire_hash(message.pieces.array, is_encoded ? wire_piece_count(&message) : 0);
    wire_message_free(&message);
    for (size_t i = 0; i < cache->slots.count; i++)
        cache->slots.items[i].file->data = data[i];
    if (!is_encoded)
        task_fail_out_of_memory(t);
    return key_of(cache, arena_format(&t->scratch, "%s %s", RESULT_LABEL, WINNOW_BUILD),
                  digest.bytes);
}

static bool recall_result(job_cache *cache, wire_result *result) {
    bytes reply = hold(cache, &cache->result_key);
    winnow_error error;
    cache->was_hit =
        reply.data && wire_decode_result(reply, WIRE_OPTIMIZE, &cache->cached_zone, result, &error);
    store_count_lookup(cache->store, STORE_RESULTS, cache->was_hit);
    return cache->was_hit;
}

// Returns false if some file has to be sent.
static bool supply_files(task *t, job_cache *cache) {
    bool is_complete = true;
    for (uint32_t i = 0; i < cache->slots.count; i++) {
        wire_file_slot slot = cache->slots.items[i];
        cache_file *state = &cache->files[i];
        const uint8_t *sha256 = state->digest.bytes;
        uint32_t first = slot.is_library
                             ? table_intern(&cache->libraries, (bytes){sha256, WIRE_DIGEST_SIZE}, i)
                             : i;
        if (state->was_sent)
            continue;
        bytes content = hold_labelled(cache, FILE_LABEL, sha256);
        if (!content.data && slot.is_library) {
            content = hold_labelled(cache, INDEXED_LABEL, sha256);
            cache->files[first].is_hollow |= content.data != NULL;
        }
        slot.file->data = (winnow_bytes){content.data, content.size};
        state->is_missing = !content.data;
        is_complete &= !state->is_missing;
        store_count_lookup(cache->store, STORE_FILES, !state->is_missing);
        t->work++;
    }
    return is_complete;
}

static bool prepare(task *t, engine_exchange *exchange, wire_params *params, wire_result *result) {
    job_cache *cache = exchange->context;
    if (!wire_find_files(WIRE_METHODS[exchange->method].params, params, exchange->zone,
                         &cache->slots))
        task_fail_out_of_memory(t);
    cache->keeps_result = exchange->method == WIRE_OPTIMIZE && !params->optimize.options.no_cache;
    bool has_work = false;
    for (size_t i = 0; i < cache->slots.count; i++)
        has_work |= needs_digest(cache, cache->slots.items[i]);
    if (!has_work)
        return false;
    phase_begin(t, "cache");
    cache->files = ARENA_ZEROS(&t->keep, cache_file, cache->slots.count);
    cache->libraries = table_create(&t->keep, 0);
    task_spread(t, cache->slots.count, identify_file, cache);
    if (cache->keeps_result)
        cache->result_key = key_of_result(t, cache, *params);
    cache->is_prepared = true;
    if (!(cache->keeps_result && recall_result(cache, result)) && !supply_files(t, cache))
        task_fail(t, FAULT_USAGE, NULL, "some content is missing");
    phase_end(t);
    t->job->store = &cache->indexes;
    return cache->was_hit;
}

// `has_run` says that the engine was given the files.
static bool find_missing(job_cache *cache, bool has_run) {
    bool any = false;
    for (size_t i = 0; i < cache->slots.count; i++) {
        cache_file *state = &cache->files[i];
        const cache_file *library = library_with(cache, state->digest.bytes);
        state->is_missing |= has_run && !state->was_sent && library && library->is_hollow &&
                             (library->index_lacking || !library->index_found);
        any |= state->is_missing;
    }
    return any;
}

static bool encode_missing(const job_cache *cache, engine_exchange *exchange) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return false;
    fputs("winnow: error: the daemon does not hold these files; send their data:", out);
    for (size_t i = 0; i < cache->slots.count; i++) {
        if (!cache->files[i].is_missing)
            continue;
        char digits[WIRE_DIGEST_DIGITS + 1];
        char name[256];
        wire_format_digest(&cache->files[i].digest, digits);
        text_make_printable(name, sizeof name, cache->slots.items[i].file->name);
        fprintf(out, "\n%s %s", digits, name);
    }
    bool is_encoded = fclose(out) == 0 && wire_encode_failure(&exchange->reply, exchange->id,
                                                              WIRE_CONTENT_MISSING, text);
    free(text);
    return is_encoded;
}

// A message that is little more than one large file becomes that file's entry.
static bool adopt_message(job_cache *cache, block *message, const uint8_t *sha256,
                          winnow_bytes data) {
    if (!message || cache->message || data.size < BLOCK_HUGE ||
        message->capacity > data.size + 2 * BLOCK_HUGE)
        return false;
    wire_digest key = key_of(cache, FILE_LABEL, sha256);
    cache->message =
        store_adopt(cache->store, STORE_FILES, &key, message, (bytes){data.data, data.size});
    return cache->message != NULL;
}

static void keep_files(job_cache *cache, block *message) {
    for (size_t i = 0; i < cache->slots.count; i++) {
        const cache_file *state = &cache->files[i];
        wire_file_slot slot = cache->slots.items[i];
        winnow_bytes data = slot.file->data;
        if (state->was_sent && state->has_digest && !(slot.is_library && state->index_added) &&
            !adopt_message(cache, message, state->digest.bytes, data))
            add_labelled(cache, STORE_FILES, FILE_LABEL, state->digest.bytes, data.data, data.size);
    }
}

uint32_t cache_answer(job_cache *cache, store *s, uint64_t owner, job *j, uint32_t lane,
                      engine_exchange *exchange, block *message) {
    *cache = (job_cache){{find_index, offer_index}, s, owner, j};
    exchange->prepare = exchange->method == WIRE_OPTIMIZE_METHODS ? NULL : prepare;
    exchange->context = cache;
    winnow_status status = engine_answer(j, lane, exchange);
    if (!cache->is_prepared)
        return status;
    job_trim_scratch(j);
    // A job that has failed may be run again from its message.
    if (!cache->was_hit)
        keep_files(cache, status == WINNOW_OK ? message : NULL);
    if (find_missing(cache, j->store != NULL)) {
        if (!encode_missing(cache, exchange))
            wire_message_free(&exchange->reply);
        return WIRE_CONTENT_MISSING;
    }
    if (status == WINNOW_OK && cache->keeps_result && !cache->was_hit)
        store_add(s, STORE_RESULTS, &cache->result_key, exchange->reply.pieces.array,
                  wire_piece_count(&exchange->reply));
    return status;
}
