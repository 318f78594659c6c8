#include "rules/reader.h"

#include "base/text.h"

#include <ctype.h>

text_position reader_position(rule_reader *r, const uint8_t *at) {
    for (; r->counted < at; r->counted++) {
        uint8_t character = *r->counted;
        bool ends_line = character == '\n' ||
                         (character == '\r' && (r->counted + 1 == r->end || r->counted[1] != '\n'));
        r->position.line += ends_line;
        r->position.column = ends_line ? 1 : r->position.column + ((character & 0xc0) != 0x80);
    }
    return r->position;
}

// Editors and web pages leave no-break spaces, and joined files leave byte-order marks.
static size_t space_at(const rule_reader *r, const uint8_t *at) {
    bytes rest = {at, (size_t)(r->end - at)};
    if (*at < 0x80)
        return isspace(*at) != 0;
    return bytes_start_with(rest, "\xc2\xa0") ? 2 : byte_order_mark_size(rest);
}

uint8_t reader_peek(rule_reader *r) {
    while (r->at < r->end) {
        size_t space = space_at(r, r->at);
        if (!space && *r->at != '#')
            return *r->at;
        r->at += space;
        while (!space && r->at < r->end && *r->at != '\n' && *r->at != '\r')
            r->at++;
    }
    return 0;
}

static bytes take_until(rule_reader *r, const uint8_t *end) {
    bytes taken = {r->at, (size_t)(end - r->at)};
    r->token_end = taken.size ? end : r->token_end;
    r->at = end;
    return taken;
}

bool reader_take(rule_reader *r, uint8_t character) {
    return reader_peek(r) == character && take_until(r, r->at + 1).size;
}

void reader_fail_expecting(rule_reader *r, const char *what) {
    if (!reader_peek(r))
        READER_FAIL(r, r->token_end, "expected %s, but the file ends", what);
    int length = 1;
    while (r->at + length < r->end && length < 40 && !isspace(r->at[length]))
        length++;
    READER_FAIL(r, r->at, "expected %s, but found '%.*s'", what, length, (const char *)r->at);
}

void reader_expect(rule_reader *r, uint8_t character) {
    if (!reader_take(r, character))
        reader_fail_expecting(r, (const char[]){'\'', (char)character, '\'', '\0'});
}

static bytes take_quoted(rule_reader *r) {
    const uint8_t *close = memchr(r->at + 1, *r->at, (size_t)(r->end - r->at - 1));
    if (!close)
        READER_FAIL(r, r->at, "this quotation is never closed");
    bytes quoted = take_until(r, close + 1);
    return (bytes){quoted.data + 1, quoted.size - 2};
}

bytes reader_word(rule_reader *r) {
    uint8_t first = reader_peek(r);
    if (first == '"' || first == '\'')
        return take_quoted(r);
    const uint8_t *end = r->at;
    // A hyphen may be part of a name, but at the start it begins the next directive.
    while (first != '-' && end < r->end && !space_at(r, end) &&
           (isalnum(*end) || *end >= 0x80 || (*end && strchr("_$./*?%[]<>-", *end))))
        end++;
    return take_until(r, end);
}

bool reader_take_word(rule_reader *r, const char *word) {
    const uint8_t *start = r->at;
    const uint8_t *token_end = r->token_end;
    if (reader_peek(r) == (uint8_t)word[0] && bytes_equal(reader_word(r), bytes_of_text(word)))
        return true;
    r->at = start;
    r->token_end = token_end;
    return false;
}

bytes reader_argument(rule_reader *r) {
    uint8_t first = reader_peek(r);
    if (first == '"' || first == '\'')
        return take_quoted(r);
    const uint8_t *end = r->at;
    while (first != '-' && first != '@' && end < r->end && !space_at(r, end))
        end++;
    return take_until(r, end);
}

// Dex writes a character beyond 16 bits as two halves of three bytes each.
static void put_halves(buffer *out, const uint8_t *at) {
    uint32_t point =
        ((at[0] & 7U) << 18 | (at[1] & 0x3fU) << 12 | (at[2] & 0x3fU) << 6 | (at[3] & 0x3fU)) -
        0x10000;
    buffer_utf16_unit(out, 0xd800 | (point >> 10 & 0x3ff));
    buffer_utf16_unit(out, 0xdc00 | (point & 0x3ff));
}

static size_t read_reference(rule_reader *r, bytes rest, pattern_part *part) {
    size_t length = 1;
    uint32_t number = 0;
    for (; length < rest.size && length < 6 && isdigit(rest.data[length]); length++)
        number = number * 10 + rest.data[length] - '0';
    if (length == 1 || length == rest.size || rest.data[length] != '>')
        return 0;
    if (!number || number > r->rule->capture_count)
        READER_FAIL(r, rest.data, "<%u> refers to no wildcard: %u come before it", number,
                    r->rule->capture_count);
    if (r->unusable[number - 1])
        READER_FAIL(r, rest.data, "<%u> refers to '...' or to a negated name, which gives no text",
                    number);
    *part = (pattern_part){PART_REFERENCE, number - 1, {NULL, 0}};
    r->rule->referenced[(number - 1) / 64] |= UINT64_C(1) << (number - 1) % 64;
    return length + 1;
}

// Returns how many characters the wildcard or reference at the start of `rest` takes; 0 for none.
static size_t read_wildcard(rule_reader *r, bytes rest, pattern_use use, pattern_part *part) {
    static const struct {
        const char *text;
        part_kind kind;
    } WILDCARDS[] = {{"...", PART_ARGUMENTS}, {"***", PART_TYPE},  {"%", PART_PRIMITIVE},
                     {"**", PART_PATH},       {"*", PART_SEGMENT}, {"?", PART_CHARACTER}};
    static const size_t FIRST_FOR[] = {[AS_TYPE] = 0, [AS_CLASS] = 1, [AS_MEMBER] = 4};
    if (rest.data[0] == '<')
        return read_reference(r, rest, part);
    for (size_t i = FIRST_FOR[use]; i < COUNT_OF(WILDCARDS) && !isalnum(rest.data[0]); i++) {
        if (!bytes_start_with(rest, WILDCARDS[i].text) ||
            (WILDCARDS[i].kind == PART_TYPE && bytes_start_with(rest, "****")))
            continue;
        if (r->rule->capture_count == RULES_MOST_WILDCARDS)
            READER_FAIL(r, rest.data, "a rule can have at most %d wildcards", RULES_MOST_WILDCARDS);
        *part = (pattern_part){WILDCARDS[i].kind, r->rule->capture_count++, {NULL, 0}};
        return strlen(WILDCARDS[i].text);
    }
    return 0;
}

pattern reader_pattern(rule_reader *r, bytes word, pattern_use use, bool negated) {
    arena *memory = &r->task->keep;
    if (!word.size)
        reader_fail_expecting(r, use == AS_CLASS  ? "a class name"
                                 : use == AS_TYPE ? "a type"
                                                  : "a member name");
    pattern p = {.negated = negated};
    buffer text = {memory, {0}};
    for (size_t at = 0; at <= word.size;) {
        pattern_part part;
        size_t length = at < word.size
                            ? read_wildcard(r, (bytes){word.data + at, word.size - at}, use, &part)
                            : 0;
        if ((length || at == word.size) && text.content.count) {
            VECTOR_PUSH(memory, p.parts, (pattern_part){PART_TEXT, 0, buffer_bytes(&text)});
            text = (buffer){memory, {0}};
        }
        if (length) {
            if (p.parts.count > 2 * RULES_MOST_WILDCARDS)
                READER_FAIL(r, word.data + at, "this name has too many parts");
            VECTOR_PUSH(memory, p.parts, part);
            if (part.kind != PART_REFERENCE)
                r->unusable[part.capture] = negated || part.kind == PART_ARGUMENTS;
        } else if (at + 4 <= word.size && word.data[at] >= 0xf0) {
            put_halves(&text, word.data + at);
            length = 4;
        } else if (at < word.size) {
            buffer_u8(&text, word.data[at] == '.' ? '/' : word.data[at]);
        }
        at += MAXIMUM(length, 1);
    }
    pattern_part *first = p.parts.items;
    if (p.parts.count == 1 && use != AS_MEMBER &&
        (first->kind == PART_SEGMENT || first->kind == PART_PATH))
        first->kind = use == AS_TYPE ? PART_CLASS : PART_TYPE;
    return p;
}

pattern_list reader_name_list(rule_reader *r) {
    pattern_list list = {0};
    do {
        bool negated = reader_take(r, '!');
        bytes word = reader_word(r);
        if (bytes_start_with(word, "!")) { // inside quotes
            word = (bytes){word.data + 1, word.size - 1};
            negated = true;
        }
        pattern name = reader_pattern(r, word, AS_CLASS, negated);
        VECTOR_PUSH(&r->task->keep, list, name);
    } while (reader_take(r, ','));
    return list;
}
