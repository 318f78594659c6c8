#include "hexagon/source.h"

#include "base/text.h"

#include <stdio.h>

enum { LARGEST_TEXT = 1 << 30, LONGEST_QUOTE = 80, MODULE_HEAD = 256 };

// Skips what YAML allows before a document: blank lines, comments and directives.
static bytes from_first_document(bytes text) {
    for (bytes rest = text = without_byte_order_mark(text); rest.size; text = rest) {
        bytes line = mir_trimmed(mir_take_line(&rest));
        if (line.size && *line.data != '#' && !bytes_start_with(line, "%YAML"))
            break;
    }
    return text;
}

// The module is the one document that is a block of text: "--- |".
static bool starts_with_module(bytes text) {
    if (!mir_is_marker(text, "---"))
        return false;
    return bytes_start_with(mir_trimmed(bytes_between(text.data + 3, bytes_end(text))), "|");
}

bool mir_is_recognized(bytes text) {
    text = from_first_document(text);
    if (!mir_is_marker(text, "---") && !bytes_start_with(text, "name:"))
        return false;
    if (starts_with_module(text) &&
        bytes_find((bytes){text.data, MINIMUM(text.size, MODULE_HEAD)}, "; ModuleID"))
        return true;
    const uint8_t *body = bytes_find(text, "body:");
    return body && bytes_find(bytes_between(body, bytes_end(text)), "bb.");
}

text_position mir_position(const mir_source *source, const uint8_t *at) {
    text_position position = {source->name, 1, 1};
    for (const uint8_t *c = without_byte_order_mark(source->text).data; c < at; c++) {
        position.line += *c == '\n';
        position.column = *c == '\n' ? 1 : position.column + ((*c & 0xc0) != 0x80);
    }
    return position;
}

static bytes take_document(bytes *rest) {
    const uint8_t *end = bytes_end(*rest);
    const uint8_t *next = rest->data;
    do {
        next = bytes_find(bytes_between(next, end), "\n---");
        next = next ? next + 1 : end;
    } while (next < end && !mir_is_marker(bytes_between(next, end), "---"));
    bytes document = bytes_between(rest->data, next);
    *rest = bytes_between(next, end);
    return document;
}

// The next string that `opening` starts. IR escapes the quotes inside strings, so no data matches.
static bool take_string(bytes *rest, const char *opening, bytes *found) {
    const uint8_t *at = bytes_find(*rest, opening);
    if (!at)
        return false;
    *rest = bytes_between(at + strlen(opening), bytes_end(*rest));
    const uint8_t *quote = bytes_find(*rest, "\"");
    *found = bytes_between(rest->data, quote ? quote : bytes_end(*rest));
    *rest = bytes_between(bytes_end(*found), bytes_end(*rest));
    return true;
}

static void check_target(task *t, mir_source *source, bytes module) {
    bytes triple;
    if (!take_string(&module, "target triple = \"", &triple) || !triple.size)
        return;
    if (!bytes_are(triple, "hexagon") && !bytes_start_with(triple, "hexagon-"))
        MIR_FAIL(t, source, triple.data, "this is MIR for the target '%.*s', not for Hexagon",
                 (int)MINIMUM(triple.size, LONGEST_QUOTE), (const char *)triple.data);
    source->names_target = true;
}

static register_set reserved_by(bytes features) {
    register_set reserved = 0;
    if (!bytes_find(features, "+reserved-r"))
        return 0;
    for (register_set rest = RESERVABLE_REGISTERS; rest; rest &= rest - 1) {
        char feature[sizeof "+reserved-r255"];
        snprintf(feature, sizeof feature, "+reserved-r%u", lowest_register(rest));
        if (bytes_find(features, feature))
            reserved |= register_bit(lowest_register(rest));
    }
    return reserved;
}

static void read_features(mir_source *source, bytes module) {
    bool narrow = false;
    bool wide = false;
    for (bytes features; take_string(&module, "\"target-features\"=\"", &features);) {
        narrow |= bytes_find(features, "+hvx-length64b") != NULL;
        wide |= bytes_find(features, "+hvx-length128b") != NULL;
        source->reserved |= reserved_by(features);
    }
    if (narrow != wide)
        source->vector_size = wide ? 128 : 64;
}

mir_source mir_open(task *t, const char *name, bytes text) {
    mir_source source = {name, text};
    if (text.size > LARGEST_TEXT)
        task_fail(t, FAULT_INPUT, name, "MIR of more than 1 GiB is not read");
    bytes rest = text;
    const uint8_t *bare = text.size ? bytes_find(mir_trimmed(mir_take_line(&rest)), "\r") : NULL;
    if (bare)
        MIR_FAIL(t, &source, bare,
                 "lines end in a bare carriage return; save them with LF or CRLF");
    rest = from_first_document(text);
    if (!rest.size)
        MIR_FAIL(t, &source, text.data, "there is no MIR here: expected '---'");
    if (starts_with_module(rest)) {
        bytes module = take_document(&rest);
        check_target(t, &source, module);
        read_features(&source, module);
    }
    while (rest.size) {
        bytes function = take_document(&rest);
        VECTOR_PUSH(&t->keep, source.functions, function);
    }
    t->work += source.functions.count + text.size / 1024;
    return source;
}
