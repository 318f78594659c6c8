// The hashes are in one file of fixed size in the user's private folder, each in the slot that its
// inode picks. Nothing is locked: a record that two clients tore fails its check.
#include "lib/known_hashes.h"

#include "protocol/address.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// A file could change again without its times moving, for as long as they take to tick: two seconds
// on the coarsest file system. So a hash is remembered only if the file was older than that.
enum { SLOT_COUNT = 16381, SETTLED_SECONDS = 3 };

typedef struct {
    uint64_t device, inode, size;
    struct timespec modified, changed;
} file_identity;

typedef struct {
    file_identity identity;
    wire_digest digest;
    wire_digest check; // of the two above
} record;

static bool identify(int source, file_identity *out) {
    struct stat status;
    if (source < 0 || fstat(source, &status) < 0)
        return false;
    *out = (file_identity){status.st_dev, status.st_ino, (uint64_t)status.st_size, status.st_mtim,
                           status.st_ctim};
    return true;
}

static bool same_file(const file_identity *a, const file_identity *b) {
    return bytes_equal((bytes){(const uint8_t *)a, sizeof *a},
                       (bytes){(const uint8_t *)b, sizeof *b});
}

static wire_digest check_of(const record *r) {
    return wire_hash_bytes(r, offsetof(record, check));
}

static int open_records(void) {
    char path[PATH_MAX];
    winnow_error error;
    if (!wire_private_folder(path, &error))
        return -1;
    size_t length = strlen(path);
    snprintf(path + length, sizeof path - length, "/hashes");
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static off_t place_of(const file_identity *identity) {
    return (off_t)((identity->inode + identity->device * 8191) % SLOT_COUNT * sizeof(record));
}

static bool recall(int records, record *wanted) {
    record found;
    if (pread(records, &found, sizeof found, place_of(&wanted->identity)) != sizeof found)
        return false;
    wanted->digest = found.digest;
    wanted->check = check_of(wanted);
    return memcmp(&wanted->check, &found.check, sizeof found.check) == 0;
}

// Returns whether the hash was remembered.
static bool hash_and_remember(int records, int source, winnow_bytes data, record *r) {
    bool is_settled = r->identity.changed.tv_sec + SETTLED_SECONDS <= time(NULL);
    r->digest = wire_hash_bytes(data.data, data.size);
    r->check = check_of(r);
    file_identity after;
    return is_settled && identify(source, &after) && same_file(&r->identity, &after) &&
           pwrite(records, r, sizeof *r, place_of(&after)) == sizeof *r;
}

static wire_digest hash_of_source(int source, winnow_bytes data) {
    record r;
    int records =
        identify(source, &r.identity) && r.identity.size == data.size ? open_records() : -1;
    if (records < 0)
        return wire_hash_bytes(data.data, data.size);
    if (!recall(records, &r))
        hash_and_remember(records, source, data, &r);
    close(records);
    return r.digest;
}

wire_digest hash_of_file(const winnow_hooks *hooks, winnow_bytes data) {
    int source = hooks->open_source ? hooks->open_source(hooks->context, data) : -1;
    wire_digest digest = hash_of_source(source, data);
    if (source >= 0)
        close(source);
    return digest;
}
