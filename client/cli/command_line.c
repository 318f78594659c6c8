// The options, declared once for parsing and for --help.
#include "cli/command_line.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

typedef enum { FLAG, TEXT, TEXTS, COUNT } option_kind;

typedef struct {
    const char *name, *value;
    option_kind kind;
    size_t offset;
    unsigned commands;
    const char *help;
} option;

enum {
    OPTIMIZING = COMMAND_OPTIMIZE | COMMAND_WHY,
    JOBS = OPTIMIZING | COMMAND_INSPECT,
    TAKING_FILES = JOBS | COMMAND_LIST_RULES,
    ANY = TAKING_FILES | COMMAND_STATUS | COMMAND_STOP,
    LARGEST_COUNT = 1024,
};

#define AT(member) offsetof(command_line, member)

// clang-format off
static const option OPTIONS[] = {
    {"-o", "PATH", TEXT, AT(output), COMMAND_OPTIMIZE, "The output: a file for one input file, else a folder"},
    {"--output", "PATH", TEXT, AT(output), COMMAND_OPTIMIZE, NULL},
    {"--passes", "LIST", TEXT, AT(options.passes), OPTIMIZING, "From fold, unreachable, shake, address-modes; or none. Default: all"},
    {"--min-api", "N", COUNT, AT(options.min_api), OPTIMIZING, "Lowest Android API level. Default: the manifest's"},
    {"--pg-conf", "FILE", TEXTS, AT(rules), OPTIMIZING, "Keep rules, or a jar or AAR that has some; repeatable. Turns shake on"},
    {"--full-mode", NULL, FLAG, AT(options.full_mode), OPTIMIZING, "Read the rules as R8's full mode does. Default: as ProGuard does"},
    {"--used-by", "FILE", TEXTS, AT(used_by), OPTIMIZING, "Keep what this test APK or split uses; repeatable"},
    {"--input-map", "FILE", TEXTS, AT(input_map), OPTIMIZING, "The mapping file of input that R8 renamed"},
    {"--trust-lib", NULL, FLAG, AT(options.trust_lib), OPTIMIZING, "Take --lib as complete even where it looks older than the program"},
    {"--classpath", "PATH", TEXTS, AT(libs), OPTIMIZING, NULL},
    {"--release", NULL, FLAG, AT(ignored), OPTIMIZING, NULL},
    {"--pg-compat", NULL, FLAG, AT(ignored), OPTIMIZING, NULL},
    {"--lib", "PATH", TEXTS, AT(libs), OPTIMIZING, "Library classes or reference assemblies; repeatable"},
    {"--substitutions", "FILE", TEXTS, AT(substitutions), COMMAND_OPTIMIZE, ".NET: ILLink's substitution XML; repeatable"},
    {"--feature", "NAME=VALUE", TEXTS, AT(features), COMMAND_OPTIMIZE, ".NET: a feature switch; repeatable"},
    {"--fold-feature-guards", NULL, FLAG, AT(options.fold_feature_guards), OPTIMIZING, ".NET: fold FeatureGuard properties as for a trimmed app"},
    {"--strip-r2r", NULL, FLAG, AT(options.strip_r2r), OPTIMIZING, ".NET: rewrite ReadyToRun assemblies too, dropping native code"},
    {"--no-cache", NULL, FLAG, AT(options.no_cache), OPTIMIZING, "Do not answer from, or add to, a result cache"},
    {"--method-flags", NULL, FLAG, AT(method_flags), COMMAND_INSPECT, "inspect: list the methods that ART treats specially"},
    {"--timings", NULL, FLAG, AT(timings), JOBS, "Print the phase tree on standard error"},
    {"--report", "FILE", TEXT, AT(report), JOBS, "Write timings, counters and diagnostics as JSON"},
    {"--trace", "FILE", TEXT, AT(trace), COMMAND_OPTIMIZE, "Write a trace for Perfetto, one lane per worker"},
    {"--html", "FILE", TEXT, AT(html), COMMAND_OPTIMIZE, "Write a page that shows what is left, and why"},
    {"--depfile", "FILE", TEXT, AT(depfile), COMMAND_OPTIMIZE, "Write the files that were read, for Make or Ninja"},
    {"--msbuild", NULL, FLAG, AT(msbuild), JOBS, "Print errors and warnings in the form that MSBuild recognizes"},
    {"--server", "ADDRESS", TEXT, AT(settings.server), ANY, "Use this daemon or fail. Default: $WINNOW_SERVER, else your own"},
    {"--token-file", "FILE", TEXT, AT(token_file), ANY, "The token for a TCP or TLS server. Default: $WINNOW_TOKEN_FILE"},
    {"--prometheus", NULL, FLAG, AT(prometheus), COMMAND_STATUS, "status: print metrics for a scraper"},
    {"--in-process", NULL, FLAG, AT(settings.in_process), JOBS, "Use no daemon"},
    {"--workers", "N", COUNT, AT(settings.workers), JOBS, "With --in-process. Default: one for each processor"},
    {"--help", NULL, FLAG, AT(help), ANY, "Print this text"},
    {"-h", NULL, FLAG, AT(help), ANY, NULL},
    {"--version", NULL, FLAG, AT(version), ANY, "Print the version"},
};
// clang-format on

static const struct {
    const char *name;
    command_id id;
    const char *operands;
} COMMANDS[] = {
    {"optimize", COMMAND_OPTIMIZE, " INPUT... -o OUTPUT [options]"},
    {"inspect", COMMAND_INSPECT, " [--method-flags] INPUT..."},
    {"why", COMMAND_WHY, " NAME INPUT... --pg-conf FILE [options]"},
    {"list-rules", COMMAND_LIST_RULES, " FILE..."},
    {"status", COMMAND_STATUS, ""},
    {"stop", COMMAND_STOP, ""},
};

void print_usage(FILE *out) {
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(out, "%s winnow %s%s\n", i ? "      " : "Usage:", COMMANDS[i].name,
                COMMANDS[i].operands);
    fputs("       winnow --persistent_worker\n"
          "\nAn input is a dex file, a zip, jar or APK of them, an app bundle, a .NET assembly,\n"
          "Hexagon MIR, or a folder. @FILE stands for the lines of FILE, one argument each.\n\n",
          out);
    for (const option *o = OPTIONS; o < OPTIONS + COUNT_OF(OPTIONS); o++)
        if (o->help)
            fprintf(out, "  %s %-*s %s\n", o->name, 22 - (int)strlen(o->name),
                    o->value ? o->value : "", o->help);
    fputs("\nExit status: 0 done, 1 bad input, 2 bad usage, 3 server or system failure.\n", out);
}

#define FAIL_USAGE(t, format, ...) \
    task_fail(t, FAULT_USAGE, NULL, format "; see --help", __VA_ARGS__)

static command_id find_command(task *t, const char *name) {
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strcmp(COMMANDS[i].name, name) == 0)
            return COMMANDS[i].id;
    FAIL_USAGE(t, "unknown command '%s'", name);
}

static const option *find_option(task *t, const char *argument) {
    bytes name = {(const uint8_t *)argument, strcspn(argument, "=")};
    for (const option *o = OPTIONS; o < OPTIONS + COUNT_OF(OPTIONS); o++)
        if (bytes_equal(name, bytes_of_text(o->name)))
            return o;
    FAIL_USAGE(t, "unknown option '%s'", argument);
}

static void apply_option(task *t, command_line *line, const option *o, const char *value) {
    void *field = (char *)line + o->offset;
    if (o->kind == FLAG ? value != NULL : !value || !*value)
        FAIL_USAGE(t, "%s %s", o->name, o->kind == FLAG ? "takes no value" : "needs a value");
    if (o->kind == FLAG)
        *(bool *)field = true;
    else if (o->kind == TEXT)
        *(const char **)field = value;
    else if (o->kind == TEXTS)
        VECTOR_PUSH(&t->keep, *(text_vector *)field, value);
    else if (!text_to_count(value, LARGEST_COUNT, field))
        FAIL_USAGE(t, "%s takes a number from 1 to %d, not '%s'", o->name, LARGEST_COUNT, value);
}

static void check_complete(task *t, const command_line *line, const bool *given) {
    if (!line->command)
        FAIL_USAGE(t, "%s", "no command given");
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        if (given[i] && !(OPTIONS[i].commands & line->command))
            FAIL_USAGE(t, "%s does not apply to this command", OPTIONS[i].name);
    if (line->command & TAKING_FILES && !line->inputs.count)
        FAIL_USAGE(t, "%s", "no input given");
    if (!(line->command & TAKING_FILES) && line->inputs.count)
        FAIL_USAGE(t, "unexpected argument '%s'", line->inputs.items[0]);
    if (line->command == COMMAND_OPTIMIZE && !line->output)
        FAIL_USAGE(t, "%s", "no output given: add -o OUTPUT");
    if (line->settings.workers && !line->settings.in_process)
        FAIL_USAGE(t, "%s", "--workers needs --in-process, since a daemon has its own");
}

// One argument on each line, with no quoting and no nesting, as in R8.
static void add_argument_file(task *t, text_vector *arguments, const char *path) {
    FILE *file = fopen(path, "re");
    char *text = NULL;
    ssize_t size = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
    bool failed = !file || ferror(file);
    int cause = errno;
    if (file)
        fclose(file);
    char *rest = arena_format(&t->keep, "%s", size > 0 ? text : "");
    free(text);
    if (failed)
        task_fail(t, FAULT_USAGE, path, "cannot read the arguments: %s", strerror(cause));
    rest += byte_order_mark_size(bytes_of_text(rest));
    for (const char *argument; (argument = strsep(&rest, "\r\n"));)
        if (*argument)
            VECTOR_PUSH(&t->keep, *arguments, argument);
}

command_line parse_command_line(task *t, int given_count, const char *const *given_arguments) {
    command_line line = {0};
    text_vector expanded = {0};
    for (int i = 0; i < given_count; i++) {
        const char *argument = given_arguments[i];
        if (argument[0] != '@' || argument[1] == '@') {
            VECTOR_PUSH(&t->keep, expanded, argument + (argument[0] == '@'));
            continue;
        }
        VECTOR_PUSH(&t->keep, line.argument_files, argument + 1);
        add_argument_file(t, &expanded, argument + 1);
    }
    const char *const *arguments = expanded.items;
    int count = (int)expanded.count;
    bool given[COUNT_OF(OPTIONS)] = {false};
    bool only_operands = false;
    for (int i = 0; i < count; i++) {
        const char *argument = arguments[i];
        if (only_operands || argument[0] != '-' || !argument[1]) {
            if (line.command == COMMAND_WHY && !line.options.why)
                line.options.why = argument;
            else if (line.command)
                VECTOR_PUSH(&t->keep, line.inputs, argument);
            else
                line.command = find_command(t, argument);
        } else if (strcmp(argument, "--") == 0) {
            only_operands = true;
        } else {
            const option *o = find_option(t, argument);
            const char *value = strchr(argument, '=') ? strchr(argument, '=') + 1 : NULL;
            if (!value && o->kind != FLAG && i + 1 < count)
                value = arguments[++i];
            apply_option(t, &line, o, value);
            given[o - OPTIONS] = true;
        }
    }
    if (!line.help && !line.version)
        check_complete(t, &line, given);
    line.command = line.command == COMMAND_WHY ? COMMAND_OPTIMIZE : line.command;
    return line;
}
