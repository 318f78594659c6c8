#include "cli/rule_files.h"

#include "apk/zip.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

// Only a file that can name other files is parsed here; the engine parses all of them.
static bool may_name_files(bytes text) {
    static const char *const SIGNS[] = {"-include", "-print", "@"};
    for (size_t i = 0; i < COUNT_OF(SIGNS) && text.size && !zip_has_magic(text); i++)
        if (memmem(text.data, text.size, SIGNS[i], strlen(SIGNS[i])))
            return true;
    return false;
}

rule_files read_rule_files(invocation *run, text_vector paths) {
    task *t = run->task;
    rule_set set = {0};
    VECTOR(winnow_file) files = {0};
    hash_table seen = table_create(&t->keep, paths.count);
    for (uint32_t i = 0; i < paths.count; i++)
        VECTOR_PUSH(&t->keep, set.includes,
                    (rule_include){paths.items[i], rules_normal_path(t, paths.items[i]), {0}});
    for (uint32_t i = 0; i < set.includes.count; i++) {
        rule_include next = set.includes.items[i];
        if (table_intern(&seen, bytes_of_text(next.name), i) != i)
            continue;
        if (next.position.file && access(next.path, R_OK) < 0)
            task_fail_in_text(t, next.position, "cannot read %s: %s", next.path, strerror(errno));
        bytes text = read_file(run, next.path);
        VECTOR_PUSH(&t->keep, files,
                    (winnow_file){.name = next.path, .data = {text.data, text.size}});
        if (may_name_files(text))
            rules_parse(t, &set, next.path, text, RULES_OF_USER);
    }
    rule_files found = {{files.items, files.count}, {NULL}};
    memcpy(found.listings, set.listings, sizeof found.listings);
    return found;
}

void run_list_rules_command(invocation *run) {
    winnow_files files = read_rule_files(run, run->line.inputs).files;
    for (size_t i = 0; i < files.count; i++)
        fprintf(stdout, "%s\n", files.items[i].name);
}

const char *find_android_jar(task *t) {
    const char *home = getenv("ANDROID_HOME");
    if (!home || !*home)
        return NULL;
    buffer search = {&t->keep, {0}};
    for (; *home; home++)
        buffer_text(&search, (const char[]){'\\', *home, '\0'} + !strchr("*?[\\", *home));
    buffer_text(&search, "/platforms/android-[0-9]*/android.jar");
    char *newest = ARENA_ZEROS(&t->keep, char, PATH_MAX);
    glob_t found = {0};
    glob(buffer_terminated(&search), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (strverscmp(found.gl_pathv[i], newest) > 0)
            snprintf(newest, PATH_MAX, "%s", found.gl_pathv[i]);
    globfree(&found);
    return *newest ? newest : NULL;
}
