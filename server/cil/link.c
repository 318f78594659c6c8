// Says what each method, field and call-site token of the input stands for.
#include "cil/program.h"
#include "cil/signature.h"

// A reference to a method with more overloads than this stays unresolved.
enum { MOST_OVERLOADS = 64 };

static cil_builtin builtin_of(const cil_type *type, const char *name, bytes signature) {
    static const struct {
        const char *type, *name;
        uint8_t size, signature[5];
        cil_builtin builtin;
    } KNOWN[] = {
        {"System.String",
         "op_Equality",
         5,
         {0, 2, ELEMENT_BOOLEAN, ELEMENT_STRING, ELEMENT_STRING},
         BUILTIN_STRINGS_EQUAL},
        {"System.String",
         "Equals",
         5,
         {0, 2, ELEMENT_BOOLEAN, ELEMENT_STRING, ELEMENT_STRING},
         BUILTIN_STRINGS_EQUAL},
        {"System.String",
         "op_Inequality",
         5,
         {0, 2, ELEMENT_BOOLEAN, ELEMENT_STRING, ELEMENT_STRING},
         BUILTIN_STRINGS_DIFFER},
        {"System.String",
         "Concat",
         5,
         {0, 2, ELEMENT_STRING, ELEMENT_STRING, ELEMENT_STRING},
         BUILTIN_CONCAT},
        {"System.IntPtr", "get_Size", 3, {0, 0, ELEMENT_I4}, BUILTIN_POINTER_SIZE},
        {"System.UIntPtr", "get_Size", 3, {0, 0, ELEMENT_I4}, BUILTIN_POINTER_SIZE},
    };
    for (size_t i = 0; type->is_core && i < COUNT_OF(KNOWN); i++)
        if (bytes_equal(signature, (bytes){KNOWN[i].signature, KNOWN[i].size}) &&
            strcmp(name, KNOWN[i].name) == 0 && strcmp(type->name, KNOWN[i].type) == 0)
            return KNOWN[i].builtin;
    return BUILTIN_NONE;
}

static bool is_worth_knowing(const cil_member *method) {
    return method->flags & MEMBER_SUBSTITUTED || !(method->flags & MEMBER_OPAQUE);
}

// The only overload with the reference's signature, or 0.
static uint32_t find_overload(task *t, const cil_assembly *assembly, cursor signature,
                              const cil_type *type, bytes name) {
    const cil_assembly *home = type->home;
    bytes wanted = {NULL, 0};
    uint32_t found = 0;
    uint32_t tried = 0;
    for (uint32_t row = cil_first_named(home, CIL_METHOD, type->row, name); row;
         row = cil_next_named(home, CIL_METHOD, row, name)) {
        if (++tried > MOST_OVERLOADS)
            return 0;
        cursor other = cil_blob(t, &home->md, CIL_METHOD, row, METHOD_SIGNATURE);
        if (cursor_left(&other) < 3 || memcmp(other.at, signature.at, 3) != 0)
            continue;
        if (!wanted.data)
            wanted = cil_signature_text(assembly, signature, 0);
        if (!bytes_equal(wanted, cil_signature_text(home, other, 0)))
            continue;
        if (found)
            return 0;
        found = row;
    }
    t->work += tried;
    return found;
}

static uint32_t resolve(task *t, const cil_assembly *assembly, uint32_t reference,
                        const cil_type *type, const cil_use *use) {
    const cil_assembly *home = type->home;
    if (!home || !home->is_input)
        return NO_INDEX;
    bytes name = bytes_of_text(cil_text(&assembly->md, CIL_MEMBER_REF, reference, MEMBER_NAME));
    if (use->is_field) {
        uint32_t row =
            home->next_overload[1] ? cil_first_named(home, CIL_FIELD, type->row, name) : 0;
        return row && !cil_next_named(home, CIL_FIELD, row, name)
                   ? cil_member_number(home, CIL_FIELD, row)
                   : NO_INDEX;
    }
    if (!cil_may_be_constant(use->result))
        return NO_INDEX;
    uint32_t row = find_overload(
        t, assembly, cil_blob(t, &assembly->md, CIL_MEMBER_REF, reference, MEMBER_SIGNATURE), type,
        name);
    return row && is_worth_knowing(cil_member_at(home, CIL_METHOD, row))
               ? cil_member_number(home, CIL_METHOD, row)
               : NO_INDEX;
}

static void link_references(task *t, cil_assembly *assembly) {
    const cil_metadata *md = &assembly->md;
    arena_mark mark = arena_here(&t->scratch);
    for (uint32_t row = 1; row <= md->rows[CIL_MEMBER_REF]; row++) {
        cil_use *use = &assembly->uses[CIL_MEMBER_REF][row];
        const cil_type *type = cil_generic_definition(
            t, assembly, cil_reference(md, CIL_MEMBER_REF, row, MEMBER_PARENT));
        if (!type || use->result == CIL_VOID)
            continue;
        cursor signature = cil_blob(t, md, CIL_MEMBER_REF, row, MEMBER_SIGNATURE);
        use->builtin = (uint8_t)builtin_of(type, cil_text(md, CIL_MEMBER_REF, row, MEMBER_NAME),
                                           cil_rest(&signature));
        use->member = resolve(t, assembly, row, type, use);
        arena_rewind(&t->scratch, mark);
    }
}

static void link_definitions(task *t, cil_assembly *assembly) {
    const cil_metadata *md = &assembly->md;
    for (uint32_t row = 1; row <= md->rows[CIL_METHOD]; row++) {
        cil_use *use = &assembly->uses[CIL_METHOD][row];
        const cil_member *method = cil_member_at(assembly, CIL_METHOD, row);
        if (use->is_field)
            task_fail_at(
                t, md->name,
                (size_t)(cil_cell_at(md, CIL_METHOD, row, METHOD_SIGNATURE) - md->file.data),
                "a method has a signature of the wrong kind");
        if (!cil_may_be_constant(use->result))
            continue;
        if (is_worth_knowing(method))
            use->member = cil_member_number(assembly, CIL_METHOD, row);
        cursor signature = cil_blob(t, md, CIL_METHOD, row, METHOD_SIGNATURE);
        use->builtin =
            (uint8_t)builtin_of(&assembly->types[method->owner],
                                cil_text(md, CIL_METHOD, row, METHOD_NAME), cil_rest(&signature));
    }
    for (uint32_t row = 1; row <= md->rows[CIL_FIELD]; row++) {
        assembly->uses[CIL_FIELD][row].member = cil_member_number(assembly, CIL_FIELD, row);
        assembly->uses[CIL_FIELD][row].is_field = true;
    }
}

static cil_use *allocate_uses(task *t, cil_assembly *assembly, cil_table table) {
    cil_use *uses = assembly->uses[table] =
        ARENA_ARRAY(&t->keep, cil_use, (size_t)assembly->md.rows[table] + 1);
    uses[0] = (cil_use){NO_INDEX, .result = CIL_OTHER, .is_field = true};
    t->work += assembly->md.rows[table];
    return uses;
}

static void read_signatures(task *t, cil_assembly *assembly, cil_table table, uint32_t column) {
    cil_use *uses = allocate_uses(t, assembly, table);
    for (uint32_t row = 1; row <= assembly->md.rows[table]; row++) {
        cursor in = cil_blob(t, &assembly->md, table, row, column);
        // Debuggers keep other things among the stand-alone signatures.
        bool is_usable = table != CIL_SIGNATURE || cursor_left(&in) >= 3;
        uses[row] = is_usable ? cil_read_use(assembly, &in) : uses[0];
    }
}

// Mono runs an image that asks for 32 bits in a 64-bit process all the same.
static uint32_t pointer_size_of(const cil_assembly *assembly) {
    if (assembly->image.is_64_bit)
        return 8;
    bool is_32_bit = (assembly->image.cli_flags & (CLI_NEEDS_32_BITS | CLI_PREFERS_32_BITS)) ==
                     CLI_NEEDS_32_BITS;
    for (uint32_t row = 1; is_32_bit && row <= assembly->md.rows[CIL_ASSEMBLY_REF]; row++)
        if (strcmp(cil_text(&assembly->md, CIL_ASSEMBLY_REF, row, ASSEMBLY_REF_NAME),
                   "System.Runtime") == 0)
            return 4;
    return 0;
}

static void link_members(task *t, cil_assembly *assembly) {
    const cil_metadata *md = &assembly->md;
    const cil_assembly *core =
        cil_find_assembly(t, assembly->program, bytes_of_text("System.Private.CoreLib"));
    assembly->scope.pointer_size =
        pointer_size_of(core && core->is_input && !core->is_ambiguous ? core : assembly);
    read_signatures(t, assembly, CIL_METHOD, METHOD_SIGNATURE);
    read_signatures(t, assembly, CIL_FIELD, FIELD_SIGNATURE);
    read_signatures(t, assembly, CIL_MEMBER_REF, MEMBER_SIGNATURE);
    read_signatures(t, assembly, CIL_SIGNATURE, 0);
    for (uint32_t row = 1; row <= md->rows[CIL_TYPE_SPEC]; row++) // only to check it
        cil_peek_storage(NULL, cil_blob(t, md, CIL_TYPE_SPEC, row, 0));
    link_definitions(t, assembly);
    link_references(t, assembly);
    cil_use *instances = allocate_uses(t, assembly, CIL_METHOD_SPEC);
    for (uint32_t row = 1; row <= md->rows[CIL_METHOD_SPEC]; row++)
        instances[row] = *cil_use_of(&assembly->scope, cil_reference(md, CIL_METHOD_SPEC, row, 0));
}

void cil_link_members(task *t, cil_program *program) {
    cil_each_assembly(t, program, true, link_members);
}
