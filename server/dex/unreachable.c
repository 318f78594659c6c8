// Pass `unreachable`: removes code, handlers and payloads that control cannot reach, and in a
// method that changed, threads jumps to jumps and drops jumps to the next instruction.
//
// A handler is reached from each remaining instruction in its range that can throw, so the
// catch-all around a held monitor stays for as long as ART requires it. Each step is one sweep.
#include "dex/passes.h"

// An if has a 16-bit offset. The margin is for the nops that assembling may add.
enum { FARTHEST_THREADED_IF = 30000 };

typedef struct {
    bool *reached; // instructions, the end, then handler lists
    uint32_t *pending;
    uint32_t pending_count;
} search;

static void reach(search *s, uint32_t place) {
    if (!s->reached[place])
        s->pending[s->pending_count++] = place;
    s->reached[place] = true;
}

static void follow_instruction(search *s, const dex_body *body, uint32_t i) {
    const dex_instruction *instruction = &body->instructions[i];
    bool kept = instruction->fate == DEX_KEPT;
    dex_targets targets = dex_targets_of(body, i);
    for (uint32_t k = 0; k < targets.count; k++)
        reach(s, targets.items[k]);
    if (kept && instruction->list != NO_INDEX)
        reach(s, body->count + 1 + instruction->list);
    if (dex_goes_on(instruction))
        reach(s, i + 1);
}

const bool *dex_find_reached(task *t, const dex_body *body) {
    const dex_catches *catches = &body->catches;
    size_t places = (size_t)body->count + 1 + catches->first_handler.count;
    search s = {ARENA_ZEROS(&t->scratch, bool, places), ARENA_ARRAY(&t->scratch, uint32_t, places),
                0};
    reach(&s, 0);
    while (s.pending_count) {
        uint32_t place = s.pending[--s.pending_count];
        if (place < body->count)
            follow_instruction(&s, body, place);
        if (place <= body->count)
            continue;
        const uint32_t *first = &catches->first_handler.items[place - body->count - 1];
        for (uint32_t i = first[0]; i < first[1]; i++)
            reach(&s, catches->handlers.items[i].target);
    }
    t->work += places + body->cases.count + catches->handlers.count;
    return s.reached;
}

static bool has_dead_code(task *t, const dex_body *body) {
    const bool *reached = dex_find_reached(t, body);
    bool *is_used_payload = ARENA_ZEROS(&t->scratch, bool, body->count);
    int64_t unused_payloads = 0;
    for (uint32_t i = 0; i < body->count; i++) {
        dex_role role = dex_opcode_at(body, i)->role;
        if (!reached[i] && role != DEX_NOP)
            return true;
        unused_payloads += dex_is_payload(dex_word_of(body, i));
        if (role == DEX_FILL_ARRAY && is_used_payload[body->instructions[i].target])
            continue;
        if (role == DEX_FILL_ARRAY)
            is_used_payload[body->instructions[i].target] = true;
        unused_payloads -= role == DEX_FILL_ARRAY || role == DEX_SWITCH;
    }
    return unused_payloads > 0;
}

// Where control goes from an instruction that does nothing else, or NO_INDEX.
static uint32_t passes_on_to(const dex_body *body, uint32_t i) {
    const dex_instruction *instruction = &body->instructions[i];
    if (dex_is_removed(instruction) && i < body->count)
        return i + 1;
    return dex_role_now(instruction) == DEX_GOTO ? instruction->target : NO_INDEX;
}

// The first instruction that does something, on the way from `start`. An endless loop of jumps
// lands on one of its own.
static uint32_t find_landing(const dex_body *body, uint32_t *landings, uint32_t *path,
                             uint32_t start) {
    uint32_t length = 0;
    uint32_t at = start;
    while (landings[at] == NO_INDEX) {
        landings[at] = at;
        path[length++] = at;
        if (passes_on_to(body, at) != NO_INDEX)
            at = passes_on_to(body, at);
    }
    while (length)
        landings[path[--length]] = landings[at];
    return landings[start];
}

static void thread_jumps(task *t, dex_body *body) {
    uint32_t *landings = arena_no_indices(&t->scratch, (size_t)body->count + 1);
    uint32_t *path = ARENA_ARRAY(&t->scratch, uint32_t, (size_t)body->count + 1);
    for (uint32_t i = 0; i < body->count; i++) {
        dex_targets targets = dex_targets_of(body, i);
        for (uint32_t k = 0; k < targets.count; k++) {
            uint32_t landing = find_landing(body, landings, path, targets.items[k]);
            int64_t distance = (int64_t)body->instructions[landing].pc - body->instructions[i].pc;
            if (dex_role_now(&body->instructions[i]) == DEX_IF &&
                (distance > FARTHEST_THREADED_IF || distance < -FARTHEST_THREADED_IF))
                continue;
            t->counters[COUNTER_JUMPS_THREADED] +=
                dex_role_now(&body->instructions[targets.items[k]]) == DEX_GOTO &&
                landing != targets.items[k];
            targets.items[k] = landing;
        }
    }
    t->work += body->count + body->cases.count;
}

static void drop_jumps_to_next(task *t, dex_body *body) {
    uint32_t next_kept = body->count;
    for (uint32_t i = body->count; i-- > 0;) {
        dex_instruction *instruction = &body->instructions[i];
        dex_targets targets = dex_targets_of(body, i);
        bool goes_nowhere = targets.count > 0;
        for (uint32_t k = 0; k < targets.count; k++)
            goes_nowhere &= targets.items[k] > i && targets.items[k] <= next_kept;
        if (goes_nowhere)
            instruction->fate = DEX_SKIPPED;
        if (!dex_is_removed(instruction))
            next_kept = i;
    }
    t->work += body->count + body->cases.count;
}

void dex_remove_unreachable(task *t, dex_code *code) {
    if (!code->body) {
        if ((code->traits & (DEX_MAY_HAVE_DEAD_CODE | DEX_FROZEN)) != DEX_MAY_HAVE_DEAD_CODE)
            return;
        dex_body decoded = dex_decode(t, code);
        if (!has_dead_code(t, &decoded) || !dex_begin_edit(t, code, &decoded))
            return;
    }
    dex_body *body = code->body;
    thread_jumps(t, body);
    const bool *reached = dex_find_reached(t, body);
    for (uint32_t i = 0; i < body->count; i++)
        if (!reached[i])
            body->instructions[i].fate = DEX_DEAD;
    drop_jumps_to_next(t, body);
}
