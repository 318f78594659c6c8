#include "lib/exchange.h"

#include "jobs/engine.h"
#include "lib/known_hashes.h"
#include "lib/parts.h"

#include <unistd.h>

enum {
    SMALLEST_OFFERED = 4 << 10,
    SMALLEST_DIVERTED = 512 << 10,
    MOST_DIVERTED = 64,
    // Entries can be evicted between rounds, so the last round sends everything.
    LAST_ROUND = 3,
};

// The outputs that were written to the caller's files instead of into the reply.
typedef struct {
    struct {
        size_t offset;
        winnow_bytes content;
    } items[MOST_DIVERTED];
    size_t count;
    size_t declined_at; // the scan's size at the last file that stays in the reply
} diverted_files;

typedef struct {
    winnow_bytes data; // while it is held back
    wire_digest digest;
} offer;

void reply_free(reply *r) {
    msgpack_zone_free(r->zone);
    block_free(&r->frame.memory);
    r->zone = NULL;
}

static bool fail_out_of_memory(winnow_error *error) {
    return wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "out of memory");
}

static bool divert_if_wanted(channel *c, diverted_files *diverted, winnow_error *error) {
    winnow_bytes content = {NULL, wire_inbox_arriving_file(&c->inbox)};
    if (content.size < SMALLEST_DIVERTED || !c->hooks->create_output ||
        diverted->count == MOST_DIVERTED || diverted->declined_at == c->inbox.scan.size)
        return true;
    int file = c->hooks->create_output(c->hooks->context, content.size, &content.data);
    if (file < 0) {
        diverted->declined_at = c->inbox.scan.size;
        return true;
    }
    diverted->items[diverted->count].content = content;
    bytes arrived = wire_inbox_divert_file(&c->inbox, &diverted->items[diverted->count++].offset);
    return channel_receive_file(c, file, arrived, content.size, error);
}

static bool receive_frame(channel *c, wire_frame *frame, diverted_files *diverted,
                          winnow_error *error) {
    wire_progress progress;
    while ((progress = wire_inbox_take(&c->inbox, frame)) == WIRE_INCOMPLETE) {
        if (!divert_if_wanted(c, diverted, error))
            return false;
        size_t size = 0;
        uint8_t *into = wire_inbox_room(&c->inbox, &size);
        if (!size)
            return fail_out_of_memory(error);
        if (c->inbox.scan.size > c->inbox.end)
            channel_report(c, WINNOW_RECEIVING, c->inbox.end, c->inbox.scan.size);
        if (!(size = channel_receive(c, into, size, error)))
            return false;
        c->inbox.end += size;
    }
    if (progress == WIRE_REFUSED)
        return wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "bad reply: %s",
                         c->inbox.scan.refusal);
    wire_envelope envelope = wire_read_envelope(frame->message);
    return envelope.type == WIRE_NOTIFICATION ||
           (envelope.type == WIRE_RESPONSE && envelope.id == c->last_id) ||
           wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "the reply does not answer the request");
}

static bool restore_diverted(wire_method method, const diverted_files *diverted, reply *out,
                             winnow_error *error) {
    wire_file_slots files = {NULL, 0};
    if (diverted->count &&
        !wire_find_files(WIRE_METHODS[method].result, &out->result, out->zone, &files))
        return fail_out_of_memory(error);
    for (size_t i = 0; i < files.count; i++)
        for (size_t k = 0; k < diverted->count; k++)
            if (files.items[i].file->data.data ==
                out->frame.message.data + diverted->items[k].offset)
                files.items[i].file->data = diverted->items[k].content;
    return true;
}

static bool round_trip(channel *c, wire_method method, const void *params, reply *out,
                       winnow_error *error) {
    wire_message request = {.is_open = false};
    diverted_files diverted;
    diverted.count = diverted.declined_at = 0;
    bool is_answered = wire_encode_request(&request, ++c->last_id, method, params) ||
                       wire_fail(error, WINNOW_SYSTEM_FAILURE, NULL, "the request is too large");
    // A daemon that refuses a request midway says why before it hangs up, so always listen.
    bool is_sent = is_answered && channel_send(c, &request);
    if (is_answered && !is_sent)
        shutdown(c->descriptor, SHUT_WR);
    is_answered = is_answered && receive_frame(c, &out->frame, &diverted, error);
    wire_message_free(&request);
    if (!is_answered || wire_read_envelope(out->frame.message).type != WIRE_RESPONSE)
        channel_close(c);
    return is_answered &&
           wire_decode_result(out->frame.message, method, &out->zone, &out->result, error) &&
           restore_diverted(method, &diverted, out, error);
}

bool exchange_greeting(channel *c, const char *token, winnow_error *error) {
    reply answer = {.zone = NULL};
    bool is_accepted = round_trip(c, WIRE_HELLO, &(wire_hello_request){token}, &answer, error);
    reply_free(&answer);
    if (is_accepted)
        channel_wait_forever(c);
    else
        channel_close(c);
    return is_accepted;
}

static void hold_back(const channel *c, wire_file_slots files, bool offers_all, offer *offers) {
    for (size_t i = 0; i < files.count; i++) {
        winnow_file *file = files.items[i].file;
        if (file->data.size < SMALLEST_OFFERED || !(offers_all || files.items[i].is_library))
            continue;
        if (!wire_parse_digest(file->sha256, &offers[i].digest))
            offers[i].digest = hash_of_file(c->hooks, file->data);
        offers[i].data = file->data;
        file->data = (winnow_bytes){NULL, 0};
        file->sha256 = (winnow_bytes){&offers[i].digest, sizeof(wire_digest)};
    }
}

// Moves past the next line of `text`, and reads the hash that the line after it starts with.
static bool next_missing(bytes *text, wire_digest *out) {
    const uint8_t *end = text->size ? memchr(text->data, '\n', text->size) : NULL;
    if (!end)
        return false;
    *text = (bytes){end + 1, text->size - (size_t)(end + 1 - text->data)};
    return text->size >= WIRE_DIGEST_DIGITS &&
           wire_parse_digest((winnow_bytes){text->data, WIRE_DIGEST_DIGITS}, out);
}

// Returns false if there was nothing to add.
static bool add_missing(wire_file_slots files, offer *offers, bytes listed, bool adds_all) {
    wire_digest wanted;
    bool has_next = next_missing(&listed, &wanted);
    bool has_added = false;
    for (size_t i = 0; i < files.count; i++) {
        if (!offers[i].data.data)
            continue;
        bool is_listed = has_next && memcmp(&wanted, &offers[i].digest, sizeof wanted) == 0;
        if (is_listed)
            has_next = next_missing(&listed, &wanted);
        if (is_listed || adds_all) {
            files.items[i].file->data = offers[i].data;
            offers[i].data.data = NULL;
            has_added = true;
        }
    }
    return has_added;
}

// A build runs winnow because some input changed. If there is only one, then on a local socket,
// where sending costs less than hashing, an offer would be wasted.
static bool offers_every_file(const channel *c, wire_method method, const wire_params *params) {
    if (method != WIRE_OPTIMIZE)
        return c->is_remote;
    return !params->optimize.options.no_cache &&
           (c->is_remote || params->optimize.inputs.count > 1);
}

static bool offer_files(channel *c, wire_method method, wire_params params, msgpack_zone *zone,
                        reply *out, winnow_error *error) {
    wire_file_slots files;
    offer *offers = wire_find_files(WIRE_METHODS[method].params, &params, zone, &files)
                        ? wire_allocate(zone, files.count * sizeof(offer))
                        : NULL;
    if (!offers)
        return fail_out_of_memory(error);
    hold_back(c, files, offers_every_file(c, method, &params), offers);
    for (int round = 1; !round_trip(c, method, &params, out, error); round++) {
        if ((int)error->status != WIRE_CONTENT_MISSING)
            return false;
        // The caller may have given a hash and no data, which no other round can mend.
        error->status = WINNOW_BAD_USAGE;
        if (c->descriptor < 0 ||
            !add_missing(files, offers, wire_failure_text(out->frame.message, out->zone),
                         round >= LAST_ROUND - 1))
            return false;
        reply_free(out);
    }
    return true;
}

bool exchange_call(channel *c, wire_method method, const wire_params *params, reply *out,
                   winnow_error *error) {
    wire_params sent = *params;
    bool cuts = c->is_remote && method == WIRE_OPTIMIZE && offers_every_file(c, method, params);
    job *cutting = cuts ? job_create(NULL, ENGINE_MEMORY_LIMIT) : NULL;
    if (cutting)
        sent.optimize.inputs = cut_into_parts(cutting, sent.optimize.inputs);
    msgpack_zone *zone = msgpack_zone_new(1 << 10);
    bool succeeded =
        zone ? offer_files(c, method, sent, zone, out, error) : fail_out_of_memory(error);
    msgpack_zone_free(zone);
    job_destroy(cutting);
    return succeeded;
}
