// The PE file around an assembly (ECMA-335 II.25).
#pragma once

#include "cil/metadata.h"

// clang-format off
typedef enum {
    PE_EXPORTS, PE_IMPORTS, PE_RESOURCES, PE_CERTIFICATE = 4, PE_RELOCATIONS, PE_DEBUG, PE_TLS = 9,
    PE_IMPORT_ADDRESSES = 12, PE_CLI = 14, PE_DIRECTORY_COUNT = 16
} pe_directory;

// Offsets in the CLI header, and its flags.
enum {
    CLI_METADATA = 8, CLI_FLAGS = 16, CLI_RESOURCES = 24, CLI_STRONG_NAME = 32,
    CLI_VTABLE_FIXUPS = 48, CLI_NATIVE_HEADER = 64, CLI_HEADER_SIZE = 72
};
enum {
    CLI_IL_ONLY = 1, CLI_NEEDS_32_BITS = 2, CLI_IL_LIBRARY = 4, CLI_SIGNED = 8,
    CLI_NATIVE_ENTRY = 0x10, CLI_PREFERS_32_BITS = 0x20000
};

// Offsets in an entry of the debug directory, and its types.
enum {
    DEBUG_STAMP = 4, DEBUG_TYPE = 12, DEBUG_DATA_SIZE = 16, DEBUG_RVA = 20, DEBUG_FILE_OFFSET = 24,
    DEBUG_ENTRY_SIZE = 28
};
enum { DEBUG_CODE_VIEW = 2, DEBUG_EMBEDDED_PDB = 17, DEBUG_PDB_CHECKSUM = 19, DEBUG_PERF_MAP = 21 };
// clang-format on

enum { PE_I386 = 0x14c, PE_AMD64 = 0x8664, PE_FILE_HEADER_SIZE = 24, PE_SECTION_HEADER_SIZE = 40 };

typedef struct {
    uint32_t rva, size;
} pe_range;

typedef struct {
    uint8_t header[DEBUG_ENTRY_SIZE];
    bytes data;
} pe_debug_entry;

typedef VECTOR(pe_debug_entry) pe_debug_entries;

typedef struct {
    const char *name;
    bytes file;
    const uint8_t *header; // from the PE signature on
    const uint8_t *sections;
    uint32_t section_count;
    bool is_64_bit;
    uint16_t machine; // without the mark of an operating system that ReadyToRun adds
    pe_range directories[PE_DIRECTORY_COUNT];
    const uint8_t *cli; // NULL for a native library or program
    uint32_t cli_flags;
    bool is_ready_to_run, is_composite_part, is_mixed;
    bytes bound_mvids; // of the assemblies that its native code was compiled with
    pe_debug_entries debug;
} cil_image;

// Where the data directories start in the optional header.
static inline uint32_t pe_directories_at(bool is_64_bit) {
    return is_64_bit ? 112 : 96;
}

static inline pe_range pe_range_at(const uint8_t *at) {
    return (pe_range){load32(at), load32(at + 4)};
}

static inline uint32_t pe_debug_type(const pe_debug_entry *entry) {
    return load32(entry->header + DEBUG_TYPE);
}

// Whether the file starts like a PE file, and whether its headers then say that it is managed.
bool pe_has_magic(bytes file);
bool pe_is_managed(bytes file);

void cil_read_image(task *t, cil_image *image, const char *name, bytes file);

// A cursor from an address to the end of its section's data.
cursor cil_open_rva(task *t, const cil_image *image, uint32_t rva, const char *subject);
bytes cil_range_bytes(task *t, const cil_image *image, pe_range range, const char *subject);

// The header of the section that holds the address, or NULL.
const uint8_t *pe_section_of(const cil_image *image, uint32_t rva);

// The content of the managed resource at this offset.
bytes cil_resource_at(task *t, const cil_image *image, uint32_t offset);
