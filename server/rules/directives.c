// The directives of a rule file. docs/keep-rules.md says what each does here.
#include "rules/reader.h"

#include "base/text.h"

#include <ctype.h>

const char *const LISTING_NAMES[LISTING_KINDS] = {"seeds", "usage", "configuration"};

// What follows a directive.
typedef enum {
    NOTHING,
    ARGUMENT,
    OPTIONAL_ARGUMENT,
    FILTER,
    CLASS_PATH,
    SPECIFICATION,
    OWN
} operand_kind;

typedef enum {
    IGNORE,
    WARN,   // ignored, though its author may count on it
    RENAME, // ignored, with one note
    KEEP,
    KEEP_NAMES,
    CONDITION,
    SPEC_RULE,
    LOG_LEVEL,
    ATTRIBUTES,
    DONT_WARN,
    SWITCH,
    LISTING,
    INCLUDE,
    BASE_DIRECTORY,
} action;

typedef struct {
    const char *names; // separated by spaces
    operand_kind operand;
    action action;
    size_t detail; // a rule_kind, a listing_kind, or the offset of a switch
} directive;

// clang-format off
static const directive DIRECTIVES[] = {
    {"keep", OWN, KEEP, RULE_KEEP},
    {"keepclassmembers", OWN, KEEP, RULE_KEEP_MEMBERS},
    {"keepclasseswithmembers", OWN, KEEP, RULE_KEEP_WITH_MEMBERS},
    {"keepnames", OWN, KEEP_NAMES, RULE_KEEP},
    {"keepclassmembernames", OWN, KEEP_NAMES, RULE_KEEP_MEMBERS},
    {"keepclasseswithmembernames", OWN, KEEP_NAMES, RULE_KEEP_WITH_MEMBERS},
    {"if", OWN, CONDITION, 0},
    {"assumevalues", OWN, SPEC_RULE, RULE_ASSUME_VALUES},
    {"assumenosideeffects", OWN, SPEC_RULE, RULE_ASSUME_NO_EFFECTS},
    {"checkdiscard", OWN, SPEC_RULE, RULE_CHECK_DISCARD},
    {"whyareyoukeeping", OWN, SPEC_RULE, RULE_WHY},
    {"maximumremovedandroidloglevel", OWN, LOG_LEVEL, RULE_LOG_LEVEL},
    {"keepattributes", OWN, ATTRIBUTES, 0},
    {"dontwarn", OWN, DONT_WARN, 0},
    {"dontshrink", NOTHING, SWITCH, offsetof(rule_set, dont_shrink)},
    {"dontoptimize", NOTHING, SWITCH, offsetof(rule_set, dont_optimize)},
    {"dontobfuscate", NOTHING, SWITCH, offsetof(rule_set, dont_obfuscate)},
    {"keepparameternames", NOTHING, SWITCH, offsetof(rule_set, keeps_parameter_names)},
    {"printseeds", OPTIONAL_ARGUMENT, LISTING, LISTING_SEEDS},
    {"printusage", OPTIONAL_ARGUMENT, LISTING, LISTING_USAGE},
    {"printconfiguration", OPTIONAL_ARGUMENT, LISTING, LISTING_CONFIGURATION},
    {"include", ARGUMENT, INCLUDE, 0},
    {"basedirectory", ARGUMENT, BASE_DIRECTORY, 0},
    {"dontrepackage", NOTHING, RENAME, 0},
    {"applymapping obfuscationdictionary classobfuscationdictionary packageobfuscationdictionary",
     ARGUMENT, RENAME, 0},
    {"repackageclasses flattenpackagehierarchy renamesourcefileattribute printmapping",
     OPTIONAL_ARGUMENT, RENAME, 0},
    {"keeppackagenames adaptclassstrings adaptresourcefilenames adaptresourcefilecontents",
     FILTER, RENAME, 0},
    {"identifiernamestring whyareyounotobfuscating", SPECIFICATION, RENAME, 0},
    {"injars libraryjars outjars", CLASS_PATH, WARN, 0},
    {"addconfigurationdebugging useuniqueclassmembernames", NOTHING, WARN, 0},
    {"ar_flag floggerInjectedLogSiteObfuscation floggerForInjectedClassNameObfuscation "
     "inlinestaticmethodsthatloadclass inlinesyntheticaccessor", ARGUMENT, WARN, 0},
    {"dump", OPTIONAL_ARGUMENT, WARN, 0},
    {"assumenoexternalsideeffects assumenoescapingparameters assumenoexternalreturnvalues trace "
     "checkenumunboxed checkkotlinmetadatadiscarded", SPECIFICATION, WARN, 0},
    {"allowaccessmodification ignorewarnings keepkotlinmetadata shrinkunusedprotofields "
     "forceprocessing dontpreverify experimentalshrinkunusedprotofields "
     "filterlibraryjarswithorginalprogramjars dontskipnonpubliclibraryclasses "
     "dontskipnonpubliclibraryclassmembers invokebasemethod overloadaggressively "
     "mergeinterfacesaggressively android allowruntypeandignoreoptimizationpasses "
     "dontshrinkduringoptimization convert_proto_enum_to_string adaptkotlinmetadata verbose "
     "dontusemixedcaseclassnames", NOTHING, IGNORE, 0},
    {"protomapping target maximuminlinedcodelength optimizationpasses", ARGUMENT, IGNORE, 0},
    {"runtype laststageoutput processkotlinnullchecks", OPTIONAL_ARGUMENT, IGNORE, 0},
    {"dontnote keepdirectories optimizations", FILTER, IGNORE, 0},
    {"alwaysinline convertchecknotnull whyareyounotinlining checkenumstringsdiscarded "
     "isclassnamestring whyarenotsimple", SPECIFICATION, IGNORE, 0},
};

static const char MODIFIERS[] =
    "allowshrinking allowoptimization includedescriptorclasses allowobfuscation "
    "allowaccessmodification allowfinalmodification allowrepackage allowpermittedsubclassesremoval "
    "disallowaccessmodification disallowfinalmodification disallowcodereplacement includecode";
// clang-format on

typedef struct {
    rule_reader reader;
    rule_set *set;
    rules_origin origin;
    const char *folder; // that file names are relative to; empty or ending in a slash
} parser;

enum { LONGEST_NAME = 48 };

static uint32_t edit_distance(bytes a, bytes b) {
    uint32_t row[LONGEST_NAME + 1];
    a.size = MINIMUM(a.size, LONGEST_NAME);
    for (uint32_t i = 0; i <= a.size; i++)
        row[i] = i;
    for (size_t k = 0; k < b.size; k++) {
        uint32_t diagonal = row[0]++;
        for (size_t i = 1; i <= a.size; i++) {
            uint32_t replaced = diagonal + (a.data[i - 1] != b.data[k]);
            diagonal = row[i];
            row[i] = MINIMUM(replaced, MINIMUM(row[i], row[i - 1]) + 1);
        }
    }
    return row[a.size];
}

static bytes next_name(const char **names) {
    bytes name = {(const uint8_t *)*names, strcspn(*names, " ")};
    *names += name.size + ((*names)[name.size] != '\0');
    return name;
}

static bool is_among(bytes word, const char *names) {
    while (*names)
        if (bytes_equal(next_name(&names), word))
            return true;
    return false;
}

static bytes nearest_among(bytes word, const char *names, bytes best) {
    while (*names) {
        bytes name = next_name(&names);
        if (!best.size || edit_distance(word, name) < edit_distance(word, best))
            best = name;
    }
    return best;
}

static bytes read_name(rule_reader *r) {
    const uint8_t *start = r->at;
    while (r->at < r->end && (isalnum(*r->at) || *r->at == '_'))
        r->token_end = ++r->at;
    return (bytes){start, (size_t)(r->at - start)};
}

static const directive *read_directive_name(rule_reader *r) {
    if (!reader_take(r, '-'))
        reader_fail_expecting(r, "a directive such as -keep");
    bytes name = read_name(r);
    for (size_t i = 0; i < COUNT_OF(DIRECTIVES); i++)
        if (is_among(name, DIRECTIVES[i].names))
            return &DIRECTIVES[i];
    bytes nearest = {NULL, 0};
    for (size_t i = 0; i < COUNT_OF(DIRECTIVES); i++)
        nearest = nearest_among(name, DIRECTIVES[i].names, nearest);
    READER_FAIL(r, name.data - 1, "unknown directive -%.*s; the nearest known is -%.*s",
                (int)MINIMUM(name.size, LONGEST_NAME), (const char *)name.data, (int)nearest.size,
                (const char *)nearest.data);
}

static void read_keep(rule_reader *r, const directive *d) {
    rule *made = r->rule;
    made->kind = (rule_kind)d->detail;
    made->allows_shrinking = d->action == KEEP_NAMES;
    while (reader_take(r, ',')) {
        reader_peek(r);
        bytes name = read_name(r);
        if (!is_among(name, MODIFIERS)) {
            bytes nearest = nearest_among(name, MODIFIERS, (bytes){NULL, 0});
            READER_FAIL(r, name.data, "unknown modifier '%.*s'; the nearest known is %.*s",
                        (int)MINIMUM(name.size, LONGEST_NAME), (const char *)name.data,
                        (int)nearest.size, (const char *)nearest.data);
        }
        made->allows_shrinking |= is_among(name, "allowshrinking");
        made->allows_optimization |= is_among(name, "allowoptimization");
        made->includes_descriptors |= is_among(name, "includedescriptorclasses");
    }
    made->spec = reader_class_spec(r);
    // R8 takes a rule that names no member to mean the plain constructor, in full mode too.
    if (!made->spec.members.count && made->kind != RULE_KEEP_WITH_MEMBERS) {
        member_spec plain = {.methods = true,
                             .has_parameters = true,
                             .name = rules_literal(r->task, bytes_of_text("<init>"))};
        VECTOR_PUSH(&r->task->keep, made->spec.members, plain);
    }
}

static void read_conditional(rule_reader *r) {
    class_spec condition = reader_class_spec(r);
    r->rule->condition = arena_copy(&r->task->keep, &condition, sizeof condition);
    r->rule->condition_captures = r->rule->capture_count;
    if (reader_peek(r) != '-')
        reader_fail_expecting(r, "a -keep rule after -if");
    const uint8_t *start = r->at;
    const directive *d = read_directive_name(r);
    if (d->action != KEEP && d->action != KEEP_NAMES)
        READER_FAIL(r, start, "a -keep rule must follow -if");
    read_keep(r, d);
}

static bool directive_is_next(rule_reader *r) {
    uint8_t next = reader_peek(r);
    return !next || next == '-';
}

static void read_log_level(rule_reader *r) {
    static const char *const LEVELS[] = {"NONE", "VERBOSE", "DEBUG", "INFO",
                                         "WARN", "ERROR",   "ASSERT"};
    reader_peek(r);
    const uint8_t *start = r->at;
    bytes word = reader_word(r);
    const char *text = arena_format(&r->task->scratch, "%.*s", (int)MINIMUM(word.size, 20),
                                    (const char *)word.data);
    uint32_t level = 0;
    while (level < COUNT_OF(LEVELS) && strcmp(text, LEVELS[level]) != 0)
        level++;
    if (level++ == COUNT_OF(LEVELS) && !text_to_count(text, INT32_MAX, &level))
        READER_FAIL(r, start, "expected a log level: a number from 1, or a name such as DEBUG");
    r->rule->kind = RULE_LOG_LEVEL;
    r->rule->log_level = MINIMUM(level, COUNT_OF(LEVELS));
    if (!directive_is_next(r))
        r->rule->spec = reader_class_spec(r);
}

// Returns an argument, if that is what the directive takes.
static bytes read_operand(rule_reader *r, operand_kind operand) {
    bytes argument = {r->at, 0};
    if (operand == SPECIFICATION) {
        r->rule->kind = RULE_ASSUME_VALUES; // the most lenient
        reader_class_spec(r);
    } else if (operand == FILTER && !directive_is_next(r) && reader_peek(r) != '@') {
        do {
            reader_take(r, '!');
            reader_word(r);
        } while (reader_take(r, ','));
    } else if (operand == ARGUMENT || operand == OPTIONAL_ARGUMENT || operand == CLASS_PATH) {
        const uint8_t *before = r->token_end;
        argument = reader_argument(r);
        if (operand != OPTIONAL_ARGUMENT && r->token_end == before)
            reader_fail_expecting(r, "an argument");
        while (operand == CLASS_PATH && reader_argument(r).size)
            continue;
    }
    return argument;
}

const char *rules_normal_path(task *t, const char *path) {
    buffer out = {&t->keep, {0}};
    buffer_text(&out, *path == '/' ? "/" : "");
    index_vector starts = {0}; // of the parts that ".." can take back
    while (*(path += strspn(path, "/"))) {
        bytes part = {(const uint8_t *)path, strcspn(path, "/")};
        path += part.size;
        bool is_up = bytes_equal(part, bytes_of_text(".."));
        if (is_up && starts.count) {
            out.content.count = VECTOR_POP(starts);
        } else if (!bytes_equal(part, bytes_of_text("."))) {
            if (!is_up)
                VECTOR_PUSH(&t->scratch, starts, out.content.count);
            buffer_put(&out, part.data, part.size);
            buffer_text(&out, *path ? "/" : "");
        }
    }
    return buffer_terminated(&out);
}

static const char *resolve_path(const parser *p, bytes path) {
    return arena_format(&p->reader.task->keep, "%s%.*s",
                        bytes_start_with(path, "/") ? "" : p->folder, (int)path.size,
                        (const char *)path.data);
}

static void apply_file_directive(parser *p, const directive *d, bytes argument, text_position at) {
    task *t = p->reader.task;
    if (p->origin != RULES_OF_USER && d->action == INCLUDE)
        task_fail_in_text(t, at, "rules inside a library cannot include files");
    if (p->origin != RULES_OF_USER)
        return;
    const char *path = resolve_path(p, argument);
    if (d->action == LISTING)
        p->set->listings[d->detail] = argument.size ? path : "";
    else if (d->action == BASE_DIRECTORY)
        p->folder = arena_format(&t->keep, "%s/", path);
    else
        VECTOR_PUSH(&t->keep, p->set->includes,
                    (rule_include){path, rules_normal_path(t, path), at});
}

// Returns whether the directive made a rule.
static bool read_directive(parser *p, text_position at) {
    static const directive AT_SIGN = {"", ARGUMENT, INCLUDE, 0};
    rule_reader *r = &p->reader;
    rule_set *set = p->set;
    const uint8_t *start = r->at;
    const directive *d = reader_take(r, '@') ? &AT_SIGN : read_directive_name(r);
    int length = (int)(r->at - start);
    bytes argument = read_operand(r, d->operand);
    pattern_list filter = {0};
    switch (d->action) {
    case KEEP:
    case KEEP_NAMES:
        read_keep(r, d);
        return true;
    case CONDITION:
        read_conditional(r);
        return true;
    case SPEC_RULE:
        r->rule->kind = (rule_kind)d->detail;
        r->rule->spec = reader_class_spec(r);
        return true;
    case LOG_LEVEL:
        read_log_level(r);
        return true;
    case ATTRIBUTES:
    case DONT_WARN:
        if (!directive_is_next(r) && reader_peek(r) != '@')
            filter = reader_name_list(r);
        if (d->action == ATTRIBUTES)
            VECTOR_PUSH(&r->task->keep, set->attributes, filter);
        else
            VECTOR_PUSH(&r->task->keep, set->dont_warn, filter);
        break;
    case SWITCH:
        *((bool *)set + d->detail) = true;
        break;
    case RENAME:
        if (!set->renaming_was_noted)
            task_diagnose_in_text(
                r->task, SEVERITY_NOTE, at,
                "winnow does not rename, so %.*s and other directives about names have no effect",
                length, (const char *)start);
        set->renaming_was_noted = true;
        break;
    case WARN:
        task_diagnose_in_text(
            r->task, SEVERITY_WARNING, at, "%.*s is ignored%s", length, (const char *)start,
            d->operand == CLASS_PATH ? "; name inputs, --lib and -o in the command" : "");
        break;
    case IGNORE:
        break;
    default:
        apply_file_directive(p, d, argument, at);
        break;
    }
    return false;
}

void rules_parse(task *t, rule_set *set, const char *name, bytes text, rules_origin origin) {
    const char *folder = arena_format(&t->keep, "%.*s", (int)(basename(name) - name), name);
    parser p = {
        {t, text.data, text.data + text.size, {name, 1, 1}, text.data, text.data, NULL, {false}},
        set,
        origin,
        folder};
    rule_reader *r = &p.reader;
    const uint8_t *zero = text.size ? memchr(text.data, 0, text.size) : NULL;
    if (zero)
        READER_FAIL(r, zero, "this is not UTF-8 text; save the rules as UTF-8");
    r->counted += byte_order_mark_size(text);
    while (reader_peek(r)) {
        const uint8_t *start = r->at;
        rule made = {.position = reader_position(r, start),
                     .is_built_in = origin == RULES_BUILT_IN};
        r->rule = &made;
        if (!read_directive(&p, made.position))
            continue;
        made.text = (bytes){start, (size_t)(r->token_end - start)};
        VECTOR_PUSH(&t->keep, set->rules, made);
    }
    t->work += text.size / 16;
}
