// One run of the command. Like the engine, it works inside a task: memory comes from the task's
// arenas and failure unwinds. What else it holds is listed here and released at the end.
#pragma once

#include "base/table.h"
#include "cli/command_line.h"
#include "cli/progress.h"

#include <sys/types.h>

// A file that has been written, and has no name until all the others have been too.
typedef struct {
    const char *path;
    const char *temporary; // NULL while it has no name at all
    int descriptor;
} staged_file;

typedef struct {
    bytes content;
    const char *path;
    dev_t device;
    ino_t inode;
} mapped_file;

// A large output, written into a nameless file while it arrived.
typedef struct {
    bytes content;
    int descriptor; // -1 once it has been staged
    dev_t device;
    ino_t folder;
} received_file;

enum { MOST_RECEIVED_FILES = 64 };

typedef struct {
    task *task;
    derived_store *indexes; // of libraries, for a job in process; may be NULL
    command_line line;
    winnow_client *client;
    const void *result;
    progress_meter progress;
    VECTOR(mapped_file *) mappings;
    hash_table mapping_numbers; // by `content`, the address and the size
    received_file received[MOST_RECEIVED_FILES];
    uint32_t received_count;
    VECTOR(staged_file) staged;
    text_vector created_folders; // removed again unless the outputs are published
} invocation;

// Runs one command, given without the program's name, and returns its exit status.
int invocation_run(int count, const char *const *arguments, derived_store *indexes);

// Connects as the command line says, and keeps the client in `run`.
bool open_client(invocation *run, winnow_error *error);
_Noreturn void fail_with(task *t, const winnow_error *error);

void run_optimize_command(invocation *run);
void run_inspect_command(invocation *run);
void run_list_rules_command(invocation *run);
void run_status_command(invocation *run);
void run_stop_command(invocation *run);

// Fails with the system's message for errno.
_Noreturn void fail_on_file(task *t, fault_kind kind, const char *path, const char *action);

typedef struct {
    winnow_files files;        // each named by its path, which is what messages should show
    const char **output_names; // by file: its place in an output folder
    bool has_folder;
    uint32_t named_count; // the files after these were found beside them
} input_files;

// The bytes last as long as the invocation.
bytes read_file(invocation *run, const char *path);

// The hooks of libwinnow. `context` is the invocation.
int reopen_input(void *context, winnow_bytes data);
int create_received_file(void *context, size_t size, const void **mapping);

// Folders are read whole. `with_symbols` adds the .pdb file beside each assembly that is named.
input_files read_inputs(invocation *run, text_vector paths, bool with_symbols);

// `extension` includes its dot.
const char *with_extension(task *t, const char *path, const char *extension);

// Outputs appear whole or not at all: each is staged, and then all are published.
// `executable` holds execute permissions to add.
void stage_output(invocation *run, const char *path, winnow_bytes data, mode_t executable);
void publish_outputs(invocation *run);
void discard_outputs(invocation *run);
