#include "cil/substitution_xml.h"

#include "base/text.h"

#include <expat.h>
#include <limits.h>
#include <strings.h>

bool cil_parse_boolean(const char *text, bool *value) {
    *value = strcasecmp(text, "true") == 0;
    return *value || strcasecmp(text, "false") == 0;
}

cil_features cil_parse_features(task *t, const char *list) {
    cil_features features = {.by_name = table_create(&t->keep, 0)};
    char *rest = list && *list ? arena_copy(&t->keep, list, strlen(list) + 1) : NULL;
    for (char *item; (item = strsep(&rest, ","));) {
        char *equals = strchr(item, '=');
        cil_feature feature = {item};
        if (!equals || equals == item || !cil_parse_boolean(equals + 1, &feature.value))
            task_fail(t, FAULT_USAGE, NULL,
                      "the feature switch '%s' is not NAME=true or NAME=false", item);
        *equals = '\0';
        uint32_t number = table_intern(&features.by_name, bytes_of_text(item), features.all.count);
        if (number == features.all.count)
            VECTOR_PUSH(&t->keep, features.all, feature);
        features.all.items[number] = feature;
    }
    return features;
}

const cil_feature *cil_find_feature(const cil_features *features, bytes name) {
    uint32_t number = table_find(&features->by_name, name);
    if (number == NO_INDEX)
        return NULL;
    features->all.items[number].is_mentioned = true;
    return &features->all.items[number];
}

typedef struct {
    task *task;
    XML_Parser parser;
    const char *name;
    const cil_features *features;
    cil_entries entries;
    uint32_t open;                     // the innermost entry
    uint32_t skipped;                  // how deep we are inside an element that does not apply
    const char *element, **attributes; // the element in hand
    fault failure;                     // of kind FAULT_NONE until there is one
} reader;

static text_position position(const reader *r) {
    return (text_position){r->name, (uint32_t)XML_GetCurrentLineNumber(r->parser),
                           (uint32_t)XML_GetCurrentColumnNumber(r->parser) + 1};
}

static const char *attribute(const reader *r, const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0 && *attributes[1])
            return arena_copy(&r->task->scratch, attributes[1], strlen(attributes[1]) + 1);
    return NULL;
}

static const char *required(const reader *r, const char **attributes, const char *name) {
    const char *value = attribute(r, attributes, name);
    if (!value)
        task_fail_in_text(r->task, position(r), "the attribute '%s' is missing", name);
    return value;
}

static bool boolean(const reader *r, const char *name, const char *text) {
    bool value = false;
    if (text && !cil_parse_boolean(text, &value))
        task_fail_in_text(r->task, position(r), "'%s' must be true or false, not '%s'", name, text);
    return value;
}

static bool is_selected(const reader *r, const char **attributes) {
    const char *name = attribute(r, attributes, "feature");
    if (!name)
        return true;
    bool wanted = boolean(r, "featurevalue", required(r, attributes, "featurevalue"));
    bool is_default = boolean(r, "featuredefault", attribute(r, attributes, "featuredefault"));
    const cil_feature *feature = cil_find_feature(r->features, bytes_of_text(name));
    return feature ? feature->value == wanted : is_default;
}

// False if the element has no meaning in this place.
static bool find_kind(const reader *r, const char *element, cil_entry_kind *kind) {
    static const struct {
        const char *name;
        unsigned parents;
    } KINDS[] = {
        [ENTRY_LINKER] = {"linker", 0},
        [ENTRY_ASSEMBLY] = {"assembly", 1 << ENTRY_LINKER},
        [ENTRY_TYPE] = {"type", 1 << ENTRY_LINKER | 1 << ENTRY_ASSEMBLY | 1 << ENTRY_TYPE},
        [ENTRY_METHOD] = {"method", 1 << ENTRY_TYPE},
        [ENTRY_FIELD] = {"field", 1 << ENTRY_TYPE},
        [ENTRY_RESOURCE] = {"resource", 1 << ENTRY_LINKER | 1 << ENTRY_ASSEMBLY},
    };
    for (*kind = 0; *kind < COUNT_OF(KINDS); ++*kind)
        if (strcmp(element, KINDS[*kind].name) == 0)
            return r->open == NO_INDEX ? *kind == ENTRY_LINKER
                                       : KINDS[*kind].parents >> r->entries.items[r->open].kind & 1;
    return false;
}

static void read_entry(const reader *r, cil_entry *entry, const char **attributes) {
    entry->value = attribute(r, attributes, "value");
    if (entry->kind == ENTRY_METHOD) {
        entry->name = required(r, attributes, "signature");
        const char *body = required(r, attributes, "body");
        entry->removes = strcmp(body, "remove") == 0;
        if (!entry->removes && strcmp(body, "stub") != 0)
            task_fail_in_text(r->task, entry->at, "'body' must be stub or remove, not '%s'", body);
    } else if (entry->kind == ENTRY_FIELD) {
        entry->name = required(r, attributes, "name");
        entry->value = required(r, attributes, "value");
        entry->initializes = boolean(r, "initialize", attribute(r, attributes, "initialize"));
    } else if (entry->kind == ENTRY_RESOURCE) {
        entry->name = required(r, attributes, "name");
        if (strcmp(required(r, attributes, "action"), "remove") != 0)
            task_fail_in_text(r->task, entry->at, "the only 'action' for a resource is remove");
    } else if (entry->kind != ENTRY_LINKER) {
        entry->name = required(r, attributes,
                               r->entries.items[r->open].kind == ENTRY_TYPE ? "name" : "fullname");
    }
}

static void read_element(task *t, void *context) {
    reader *r = context;
    const char *element = r->element;
    t->work++;
    cil_entry entry = {.parent = r->open, .at = position(r)};
    if (!r->skipped && !find_kind(r, element, &entry.kind)) {
        if (r->open == NO_INDEX)
            task_fail_in_text(r->task, entry.at, "the root element must be <linker>, not <%s>",
                              element);
        task_diagnose_in_text(r->task, SEVERITY_WARNING, entry.at,
                              "<%s> means nothing here, and is ignored", element);
        r->skipped++;
    } else if (r->skipped || !is_selected(r, r->attributes)) {
        r->skipped++;
    } else {
        read_entry(r, &entry, r->attributes);
        r->open = r->entries.count;
        VECTOR_PUSH(&r->task->scratch, r->entries, entry);
    }
}

// A failure must not jump over expat's frames: it would then refuse to free the parser.
static void attempt(reader *r, void (*step)(task *, void *)) {
    if (!r->failure.kind && !task_try(r->task, step, r, &r->failure))
        XML_StopParser(r->parser, false);
}

static void start_element(void *context, const char *element, const char **attributes) {
    reader *r = context;
    r->element = element;
    r->attributes = attributes;
    attempt(r, read_element);
}

static void end_element(void *context, const char *element) {
    (void)element;
    reader *r = context;
    if (r->skipped) {
        r->skipped--;
    } else if (!r->failure.kind) {
        r->entries.items[r->open].end = r->entries.count;
        r->open = r->entries.items[r->open].parent;
    }
}

static void refuse_definitions(task *t, void *context) {
    task_fail_in_text(t, position(context),
                      "substitutions cannot have a DOCTYPE that defines anything");
}

// Entities could make a small file expand without bound.
static void start_doctype(void *context, const char *name, const char *system_id,
                          const char *public_id, int has_definitions) {
    (void)name, (void)system_id, (void)public_id;
    if (has_definitions)
        attempt(context, refuse_definitions);
}

static void report_syntax(task *t, void *context) {
    const reader *r = context;
    task_fail_in_text(t, position(r), "%s", XML_ErrorString(XML_GetErrorCode(r->parser)));
}

cil_entries cil_parse_substitutions(task *t, const char *name, bytes text,
                                    const cil_features *features) {
    if (text.size > INT_MAX / 2)
        task_fail(t, FAULT_INPUT, name, "the file is larger than 1 GiB");
    text = without_byte_order_mark(text); // expat would count it as a column
    reader r = {t, XML_ParserCreate(NULL), name, features, .open = NO_INDEX};
    if (!r.parser)
        task_fail_out_of_memory(t);
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, start_element, end_element);
    XML_SetStartDoctypeDeclHandler(r.parser, start_doctype);
    if (XML_Parse(r.parser, (const char *)text.data, (int)text.size, true) != XML_STATUS_OK)
        attempt(&r, report_syntax);
    XML_ParserFree(r.parser);
    if (r.failure.kind)
        task_rethrow(t, &r.failure);
    return r.entries;
}
