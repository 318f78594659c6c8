// The `value` of a substitution, read as ILLink reads it.
#include "cil/signature.h"
#include "cil/stubs.h"
#include "cil/substitution_xml.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

// expat has checked that the text is UTF-8, and no byte of that takes more than one unit.
static bytes to_utf16(task *t, const char *text) {
    size_t left = strlen(text);
    size_t room = 2 * left;
    char *start = ARENA_ARRAY(&t->keep, char, room);
    char *end = start;
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    if ((intptr_t)converter == -1)
        task_fail(t, FAULT_SYSTEM, NULL, "cannot convert text to UTF-16: %s", strerror(errno));
    iconv(converter, (char **)&text, &left, &end, &room);
    iconv_close(converter);
    return (bytes){(const uint8_t *)start, (size_t)(end - start)};
}

// From ELEMENT_I1 to ELEMENT_U8, sizes double in pairs, the signed one first.
static bool parse_integer(const char *text, cil_element element, int64_t *value) {
    unsigned bits = 8U << (element - ELEMENT_I1) / 2;
    bool is_signed = (element - ELEMENT_I1) % 2 == 0;
    char *end;
    errno = 0;
    uint64_t read = is_signed ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
    bool fits = is_signed ? (uint64_t)sign_extend(read, bits) == read
                          : !strchr(text, '-') && read >> (bits - 1) <= 1;
    *value = sign_extend(read, MAXIMUM(bits, 32));
    return fits && !errno && end != text && !*end;
}

static bool parse_float(const char *text, cil_element element, int64_t *bits) {
    char *end;
    if (element == ELEMENT_R4) {
        float value = strtof(text, &end);
        *bits = load32((const uint8_t *)&value);
    } else {
        double value = strtod(text, &end);
        memcpy(bits, &value, sizeof value);
    }
    return end != text && !*end;
}

static bool parse_primitive(task *t, cil_element element, const char *text, cil_literal *value) {
    bool truth;
    switch (element) {
    case ELEMENT_BOOLEAN:
        if (!cil_parse_boolean(text, &truth))
            return false;
        value->bits = truth;
        return true;
    case ELEMENT_CHAR: {
        bytes units = to_utf16(t, text);
        value->bits = units.size == 2 ? load16(units.data) : 0;
        return units.size == 2;
    }
    case ELEMENT_STRING:
        value->text = to_utf16(t, text);
        return true;
    case ELEMENT_R4:
    case ELEMENT_R8:
        return parse_float(text, element, &value->bits);
    default:
        return element >= ELEMENT_I1 && element <= ELEMENT_U8 &&
               parse_integer(text, element, &value->bits);
    }
}

static bool read_enum_member(task *t, const cil_metadata *md, uint32_t field, cil_literal *value) {
    uint32_t parent = cil_encode_index(CIL_HAS_CONSTANT, cil_token(CIL_FIELD, field));
    uint32_t row = cil_search(md, CIL_CONSTANT, CONSTANT_PARENT, parent);
    if (row > md->rows[CIL_CONSTANT] || cil_cell(md, CIL_CONSTANT, row, CONSTANT_PARENT) != parent)
        return false;
    cursor in = cil_blob(t, md, CIL_CONSTANT, row, CONSTANT_VALUE);
    uint64_t bits = 0;
    memcpy(&bits, in.at, MINIMUM(cursor_left(&in), sizeof bits));
    value->bits = sign_extend(bits, value->storage == CIL_I1   ? 8
                                    : value->storage == CIL_I2 ? 16
                                    : value->storage == CIL_I8 ? 64
                                                               : 32);
    return true;
}

// By the name of a member, or by number.
static bool parse_enum(task *t, const cil_type *type, const char *text, cil_literal *value) {
    const cil_metadata *md = &type->home->md;
    cil_rows fields = cil_list(md, CIL_TYPE_DEF, type->row, TYPE_FIELDS);
    for (uint32_t row = fields.begin; row < fields.end; row++) {
        t->work++;
        if (cil_cell(md, CIL_FIELD, row, FIELD_FLAGS) & CIL_STATIC) {
            if (strcmp(cil_text(md, CIL_FIELD, row, FIELD_NAME), text) == 0)
                return read_enum_member(t, md, row, value);
            continue;
        }
        cursor in = cil_blob(t, md, CIL_FIELD, row, FIELD_SIGNATURE);
        cursor_u8(&in);
        if (parse_primitive(t, cil_read_element(&in), text, value))
            return true;
    }
    return false;
}

const char *cil_parse_value(task *t, const cil_assembly *assembly, cursor type, const char *text,
                            cil_literal *value) {
    *value = (cil_literal){cil_peek_storage(assembly, type)};
    cil_element element = cil_read_element(&type);
    if (element != ELEMENT_VALUE_TYPE)
        return parse_primitive(t, element, text, value) ? NULL
                                                        : "it does not fit the member's type";
    const cil_type *named = cil_type_of(assembly, cil_read_type_token(&type));
    if (!named || !named->home)
        return "the member's type is defined elsewhere; give its assembly with --lib";
    if (value->storage == CIL_OTHER)
        return "the member's type is a struct";
    return parse_enum(t, named, text, value) ? NULL : "it is not a value of the member's enum";
}
