#include "cil/signature.h"

enum { DEEPEST_TYPE = 200, MOST_DIMENSIONS = 32 };

static const struct {
    cil_storage storage;
    const char *name;
} ELEMENTS[] = {
    [ELEMENT_VOID] = {CIL_VOID, "System.Void"},
    [ELEMENT_BOOLEAN] = {CIL_U1, "System.Boolean"},
    [ELEMENT_CHAR] = {CIL_U2, "System.Char"},
    [ELEMENT_I1] = {CIL_I1, "System.SByte"},
    [ELEMENT_U1] = {CIL_U1, "System.Byte"},
    [ELEMENT_I2] = {CIL_I2, "System.Int16"},
    [ELEMENT_U2] = {CIL_U2, "System.UInt16"},
    [ELEMENT_I4] = {CIL_I4, "System.Int32"},
    [ELEMENT_U4] = {CIL_I4, "System.UInt32"},
    [ELEMENT_I8] = {CIL_I8, "System.Int64"},
    [ELEMENT_U8] = {CIL_I8, "System.UInt64"},
    [ELEMENT_R4] = {CIL_R4, "System.Single"},
    [ELEMENT_R8] = {CIL_R8, "System.Double"},
    [ELEMENT_STRING] = {CIL_OBJECT, "System.String"},
    [ELEMENT_TYPED_REFERENCE] = {CIL_OTHER, "System.TypedReference"},
    [ELEMENT_NATIVE_INT] = {CIL_NATIVE, "System.IntPtr"},
    [ELEMENT_NATIVE_UINT] = {CIL_NATIVE, "System.UIntPtr"},
    [ELEMENT_OBJECT] = {CIL_OBJECT, "System.Object"},
};

static bool is_primitive(cil_element element) {
    return element < COUNT_OF(ELEMENTS) && ELEMENTS[element].name;
}

uint32_t cil_read_type_token(cursor *in) {
    return cil_decode_index(CIL_TYPE_DEF_OR_REF, cil_read_number(in));
}

cil_element cil_read_element(cursor *in) {
    for (;;) {
        cil_element element = cursor_u8(in);
        if (element != ELEMENT_REQUIRED && element != ELEMENT_OPTIONAL)
            return element;
        cil_read_number(in);
    }
}

cil_storage cil_peek_storage(const cil_assembly *assembly, cursor in) {
    cil_element element = cil_read_element(&in);
    if (is_primitive(element))
        return ELEMENTS[element].storage;
    if (element == ELEMENT_GENERIC)
        element = cursor_u8(&in);
    switch (element) {
    case ELEMENT_VALUE_TYPE: {
        const cil_type *type = assembly ? cil_type_of(assembly, cil_read_type_token(&in)) : NULL;
        return type ? type->storage : CIL_OTHER;
    }
    case ELEMENT_CLASS:
    case ELEMENT_ARRAY:
    case ELEMENT_VECTOR:
        return CIL_OBJECT;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
    case ELEMENT_FUNCTION:
        return CIL_NATIVE;
    case ELEMENT_PINNED:
        return CIL_PINNED;
    default:
        return CIL_OTHER;
    }
}

cil_use cil_read_use(const cil_assembly *assembly, cursor *in) {
    uint32_t convention = cursor_u8(in);
    uint32_t kind = convention & SIGNATURE_KIND_MASK;
    cil_use use = {NO_INDEX, .result = CIL_OTHER,
                   .is_field = kind == SIGNATURE_FIELD || kind == SIGNATURE_LOCALS};
    if (kind == SIGNATURE_LOCALS)
        return use;
    if (!use.is_field) {
        if (convention & SIGNATURE_GENERIC)
            cil_read_number(in);
        use.has_this =
            (convention & (SIGNATURE_HAS_THIS | SIGNATURE_EXPLICIT_THIS)) == SIGNATURE_HAS_THIS;
        use.pops = cil_read_number(in) + use.has_this;
    }
    use.result = (uint8_t)cil_peek_storage(assembly, *in);
    if (use.is_field && use.result == CIL_VOID)
        use.result = CIL_OTHER;
    return use;
}

const cil_type *cil_generic_definition(task *t, const cil_assembly *assembly, uint32_t token) {
    if (cil_row_in(CIL_TYPE_SPEC, token)) {
        cursor in = cil_blob(t, &assembly->md, CIL_TYPE_SPEC, cil_row_of(token), 0);
        if (cursor_u8(&in) != ELEMENT_GENERIC)
            return NULL;
        cursor_u8(&in);
        token = cil_read_type_token(&in);
    }
    return cil_type_of(assembly, token);
}

typedef struct {
    cursor *in;
    buffer *out; // NULL to skip
    const cil_assembly *assembly;
    uint32_t method;
    uint32_t depth;
} printer;

static void print_type(printer *p);

static void print(const printer *p, const char *text) {
    if (p->out)
        buffer_text(p->out, text);
}

static void print_number(const printer *p, const char *prefix, uint32_t number) {
    print(p, prefix);
    if (p->out)
        buffer_decimal(p->out, number);
}

static void print_token(const printer *p, uint32_t token) {
    const cil_type *type = p->out ? cil_type_of(p->assembly, token) : NULL;
    if (type)
        print(p, type->name);
    else
        print_number(p, "#", token);
}

static void print_list(printer *p, uint32_t count, const char *open, const char *close) {
    print(p, open);
    for (uint32_t i = 0; i < count; i++) {
        print(p, i ? "," : "");
        print_type(p);
    }
    print(p, close);
}

static void print_parameter(const printer *p, bool of_method) {
    uint32_t number = cil_read_number(p->in);
    if (p->method) {
        const cil_metadata *md = &p->assembly->md;
        uint32_t owner = cil_encode_index(
            CIL_TYPE_OR_METHOD,
            of_method ? cil_token(CIL_METHOD, p->method)
                      : cil_token(CIL_TYPE_DEF,
                                  cil_member_at(p->assembly, CIL_METHOD, p->method)->owner));
        uint32_t row = cil_search(md, CIL_GENERIC_PARAM, GENERIC_OWNER, owner) + number;
        if (row <= md->rows[CIL_GENERIC_PARAM] &&
            cil_cell(md, CIL_GENERIC_PARAM, row, GENERIC_OWNER) == owner) {
            print(p, cil_text(md, CIL_GENERIC_PARAM, row, GENERIC_NAME));
            return;
        }
    }
    print_number(p, of_method ? "!!" : "!", number);
}

// Compilers write only lower bounds of 0, so others are shown as they are encoded.
static void print_array_shape(const printer *p) {
    uint32_t numbers[2][MOST_DIMENSIONS];
    uint32_t counts[2];
    uint32_t rank = cil_read_number(p->in);
    for (int list = 0; list < 2; list++) {
        counts[list] = cil_read_number(p->in);
        if (MAXIMUM(counts[list], rank) > MOST_DIMENSIONS)
            CURSOR_FAIL(p->in, "an array type has more than %d dimensions", MOST_DIMENSIONS);
        for (uint32_t i = 0; i < counts[list]; i++)
            numbers[list][i] = cil_read_number(p->in);
    }
    print(p, rank == 1 && !counts[1] ? "[*" : "[");
    for (uint32_t i = 0; i < rank; i++) {
        print(p, i ? "," : "");
        if (i < counts[1]) {
            print_number(p, "", numbers[1][i]);
            print(p, "...");
        }
        if (i < counts[0])
            print_number(p, "", numbers[0][i] - 1);
    }
    print(p, "]");
}

static void print_method(printer *p, const char *name) {
    uint32_t convention = cursor_u8(p->in);
    uint32_t generic_count = convention & SIGNATURE_GENERIC ? cil_read_number(p->in) : 0;
    uint32_t count = cil_read_number(p->in);
    print_type(p);
    print(p, " ");
    print(p, name);
    if (!p->method)
        print_number(p, "", convention);
    if (generic_count)
        print_number(p, "`", generic_count);
    print_list(p, count, "(", ")");
}

static void print_compound(printer *p, cil_element element) {
    switch (element) {
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
        print_token(p, cil_read_type_token(p->in));
        break;
    case ELEMENT_TYPE_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
        print_parameter(p, element == ELEMENT_METHOD_PARAMETER);
        break;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
    case ELEMENT_VECTOR:
        print_type(p);
        print(p, element == ELEMENT_VECTOR ? "[]" : element == ELEMENT_POINTER ? "*" : "&");
        break;
    case ELEMENT_PINNED:
    case ELEMENT_SENTINEL:
        print_type(p);
        break;
    case ELEMENT_ARRAY:
        print_type(p);
        print_array_shape(p);
        break;
    case ELEMENT_GENERIC:
        print_type(p);
        print_list(p, cil_read_number(p->in), "<", ">");
        break;
    case ELEMENT_FUNCTION:
        print(p, "method ");
        print_method(p, "*");
        break;
    case ELEMENT_REQUIRED:
    case ELEMENT_OPTIONAL: {
        uint32_t modifier = cil_read_type_token(p->in);
        print_type(p);
        print(p, element == ELEMENT_REQUIRED ? " modreq(" : " modopt(");
        print_token(p, modifier);
        print(p, ")");
        break;
    }
    default:
        CURSOR_FAIL(p->in, "a signature has the unknown element 0x%02x", element);
    }
}

static void print_type(printer *p) {
    if (++p->depth > DEEPEST_TYPE)
        CURSOR_FAIL(p->in, "a signature nests types more than %d deep", DEEPEST_TYPE);
    p->in->task->work++;
    cil_element element = cursor_u8(p->in);
    if (is_primitive(element))
        print(p, ELEMENTS[element].name);
    else
        print_compound(p, element);
    p->depth--;
}

bytes cil_skip_type(cursor *in) {
    const uint8_t *start = in->at;
    print_type(&(printer){in});
    return (bytes){start, (size_t)(in->at - start)};
}

bytes cil_signature_text(const cil_assembly *assembly, cursor in, uint32_t method) {
    buffer out = {&in.task->scratch, {0}};
    VECTOR_RESERVE(out.memory, out.content, 256);
    print_method(&(printer){&in, &out, assembly, method},
                 method ? cil_text(&assembly->md, CIL_METHOD, method, METHOD_NAME) : "");
    return buffer_bytes(&out);
}
