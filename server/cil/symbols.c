// The debug directory, which ties an image to its PDB by an id and a checksum.
//
// New code always gets a new id. A PDB that we did not rewrite then stops matching, so a stack
// trace has no lines rather than wrong ones.
#include "base/sha256.h"
#include "base/text.h"
#include "cil/pdb.h"
#include "cil/write.h"

#include <libdeflate.h>

enum {
    CODE_VIEW_GUID_AT = 4,
    CODE_VIEW_PATH_AT = 24,
    EMBEDDED_HEADER_SIZE = 8,
    DEFLATE_LEVEL = 6,
    BEST_RATIO = 1032
};

typedef struct {
    bytes file;
    uint8_t id[CIL_PDB_ID_SIZE];
    uint8_t digest[SHA256_SIZE];
} new_pdb;

static const char *code_view_path(const pe_debug_entry *entry) {
    bytes data = entry->data;
    bool is_sound = pe_debug_type(entry) == DEBUG_CODE_VIEW && data.size > CODE_VIEW_PATH_AT &&
                    bytes_start_with(data, "RSDS") && !data.data[data.size - 1];
    return is_sound ? (const char *)data.data + CODE_VIEW_PATH_AT : NULL;
}

static bool describes_native_code(const cil_image *image, const pe_debug_entry *entry) {
    const char *path = code_view_path(entry);
    return image->is_ready_to_run &&
           (pe_debug_type(entry) == DEBUG_PERF_MAP || (path && text_ends_with(path, ".ni.pdb")));
}

static const pe_debug_entry *find_entry(const cil_image *image, uint32_t type) {
    for (uint32_t i = 0; i < image->debug.count; i++)
        if (pe_debug_type(&image->debug.items[i]) == type &&
            !describes_native_code(image, &image->debug.items[i]))
            return &image->debug.items[i];
    return NULL;
}

const char *cil_wanted_pdb(const cil_image *image) {
    const pe_debug_entry *entry = find_entry(image, DEBUG_CODE_VIEW);
    const char *path = entry ? code_view_path(entry) : NULL;
    for (const char *slash; path && (slash = strpbrk(path, "/\\"));)
        path = slash + 1;
    return path;
}

static bytes inflate_pdb(task *t, const cil_image *image, bytes data) {
    cursor in = cil_open(t, image->name, image->file, data, "the embedded PDB");
    uint32_t size = load32(cursor_take(&in, EMBEDDED_HEADER_SIZE) + 4);
    if (!bytes_start_with(data, "MPDB") || size / BEST_RATIO > data.size)
        CURSOR_FAIL(&in, "the embedded PDB has a bad header");
    uint8_t *file = ARENA_ARRAY(&t->scratch, uint8_t, size);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        task_fail_out_of_memory(t);
    enum libdeflate_result result =
        libdeflate_deflate_decompress(decompressor, in.at, cursor_left(&in), file, size, NULL);
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS)
        CURSOR_FAIL(&in, "the embedded PDB does not decompress");
    return (bytes){file, size};
}

static bytes deflate_pdb(task *t, bytes file) {
    size_t room = libdeflate_deflate_compress_bound(NULL, file.size);
    uint8_t *data = ARENA_ARRAY(&t->scratch, uint8_t, EMBEDDED_HEADER_SIZE + room);
    store32(data, load32((const uint8_t *)"MPDB"));
    store32(data + 4, (uint32_t)file.size);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!compressor)
        task_fail_out_of_memory(t);
    size_t size = libdeflate_deflate_compress(compressor, file.data, file.size,
                                              data + EMBEDDED_HEADER_SIZE, room);
    libdeflate_free_compressor(compressor);
    return (bytes){data, EMBEDDED_HEADER_SIZE + size};
}

// The checksum is of the PDB with its id blank, and the id is the start of the checksum. Returns
// false if the PDB belongs to another build.
static bool rewrite(task *t, const cil_assembly *assembly, cil_source old, new_pdb *made) {
    cil_metadata pdb;
    cil_read_metadata(t, &pdb, old.name, old.data, old.data);
    if (!pdb.pdb.data || pdb.is_editable_form)
        task_fail_at(t, old.name, 0, "this is not a portable PDB");
    const pe_debug_entry *code_view = find_entry(&assembly->image, DEBUG_CODE_VIEW);
    if (code_view && code_view_path(code_view) &&
        memcmp(code_view->data.data + CODE_VIEW_GUID_AT, pdb.pdb.data, CIL_GUID_SIZE) != 0)
        return false;
    buffer out = {&t->keep, {0}};
    VECTOR_RESERVE(out.memory, out.content, old.data.size + old.data.size / 8);
    uint32_t id_at = cil_rewrite_pdb(t, assembly, &pdb, &out);
    sha256_of_pieces(&(struct iovec){out.content.items, out.content.count}, 1, made->digest);
    memcpy(made->id, made->digest, CIL_PDB_ID_SIZE);
    cil_mark_guid(made->id);
    made->id[CIL_PDB_ID_SIZE - 1] |= 0x80; // marks the stamp as no time
    memcpy(out.content.items + id_at, made->id, CIL_PDB_ID_SIZE);
    made->file = buffer_bytes(&out);
    return true;
}

static new_pdb rewrite_pdbs(task *t, cil_assembly *assembly) {
    const cil_image *image = &assembly->image;
    new_pdb made = {0};
    const pe_debug_entry *embedded = find_entry(image, DEBUG_EMBEDDED_PDB);
    if (embedded)
        rewrite(t, assembly,
                (cil_source){arena_format(&t->scratch, "%s!PDB", image->name),
                             inflate_pdb(t, image, embedded->data)},
                &made);
    if (!assembly->pdb.data)
        return made;
    if (cil_is_windows_pdb(assembly->pdb))
        task_diagnose(t, SEVERITY_WARNING, assembly->pdb_name,
                      "only portable PDBs are rewritten, so this one no longer matches %s",
                      image->name);
    else if (rewrite(t, assembly, (cil_source){assembly->pdb_name, assembly->pdb}, &made))
        assembly->pdb = made.file;
    else
        task_diagnose(t, SEVERITY_WARNING, assembly->pdb_name,
                      "this is not the PDB of %s, so it is copied as it is", image->name);
    return made;
}

// Returns false if the entry is to go.
static bool update_entry(task *t, pe_debug_entry *entry, const new_pdb *pdb, const uint8_t *mvid) {
    if (code_view_path(entry)) {
        uint8_t *data = arena_copy(&t->scratch, entry->data.data, entry->data.size);
        memcpy(data + CODE_VIEW_GUID_AT, pdb->file.data ? pdb->id : mvid, CIL_GUID_SIZE);
        if (pdb->file.data)
            store32(entry->header + DEBUG_STAMP, load32(pdb->id + CIL_GUID_SIZE));
        entry->data.data = data;
        return true;
    }
    if (pe_debug_type(entry) != DEBUG_PDB_CHECKSUM && pe_debug_type(entry) != DEBUG_EMBEDDED_PDB)
        return true;
    if (!pdb->file.data)
        return false;
    buffer checksum = {&t->scratch, {0}};
    buffer_put(&checksum, "SHA256", sizeof "SHA256");
    buffer_put(&checksum, pdb->digest, sizeof pdb->digest);
    entry->data = pe_debug_type(entry) == DEBUG_EMBEDDED_PDB ? deflate_pdb(t, pdb->file)
                                                             : buffer_bytes(&checksum);
    return true;
}

pe_debug_entries cil_update_symbols(task *t, cil_assembly *assembly, const uint8_t *mvid) {
    const cil_image *image = &assembly->image;
    new_pdb pdb = assembly->has_new_code ? rewrite_pdbs(t, assembly) : (new_pdb){0};
    pe_debug_entries entries = {0};
    for (uint32_t i = 0; i < image->debug.count; i++) {
        pe_debug_entry entry = image->debug.items[i];
        if (!describes_native_code(image, &entry) &&
            (!assembly->has_new_code || update_entry(t, &entry, &pdb, mvid)))
            VECTOR_PUSH(&t->scratch, entries, entry);
    }
    return entries;
}
