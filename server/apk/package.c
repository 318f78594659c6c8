#include "apk/package.h"

#include "base/text.h"

#include <stdlib.h>

enum {
    MIN_SDK_VERSION = 0x0101020c,
    COMPILE_SDK_VERSION = 0x01010572,
    START_OF_1981 = 0x02210000,
    WORD_ALIGNMENT = 4,
    PAGE_ALIGNMENT = 16 << 10
};

uint32_t package_dex_number(const char *file_name) {
    if (!text_starts_with(file_name, "classes"))
        return 0;
    const char *digits = file_name + strlen("classes");
    size_t length = strspn(digits, "0123456789");
    if (strcmp(digits + length, ".dex") != 0 || length > 6 || digits[0] == '0')
        return 0;
    uint32_t number = (uint32_t)strtoul(digits, NULL, 10);
    return length ? number * (number > 1) : 1;
}

const char *package_entry_name(task *t, const package *p, const zip_entry *entry) {
    return arena_format(&t->keep, "%s!%s", p->zip.name, entry->name);
}

bool package_is_manifest(const package *p, const char *entry_name) {
    const char *slash = strchr(entry_name, '/');
    if (p->kind == PACKAGE_BUNDLE)
        return slash && strcmp(slash, "/manifest/AndroidManifest.xml") == 0;
    return strcmp(entry_name, "AndroidManifest.xml") == 0;
}

void package_visit_xml(task *t, const package *p, const zip_entry *entry, bytes content,
                       xml_visitor *visit, void *context) {
    const char *name = package_entry_name(t, p, entry);
    (p->kind == PACKAGE_BUNDLE ? proto_xml_visit : binary_xml_visit)(t, name, content, visit,
                                                                     context);
}

// A code name or a resource reference leaves a level unknown.
static void note_manifest_element(task *t, void *context, const xml_element *element) {
    package *p = context;
    p->is_test |= bytes_equal(element->name, bytes_of_text("instrumentation"));
    for (uint32_t i = 0; i < element->attribute_count; i++) {
        xml_attribute attribute = element->attributes[i];
        uint32_t level =
            attribute.is_number && attribute.number <= INT32_MAX ? attribute.number : 0;
        if (attribute.resource_id == MIN_SDK_VERSION)
            p->min_api = MINIMUM(p->min_api, level);
        if (attribute.resource_id == COMPILE_SDK_VERSION)
            p->compile_api = MAXIMUM(p->compile_api, level);
        if (!p->application_id && attribute.text.size &&
            bytes_equal(attribute.name, bytes_of_text("package")))
            p->application_id = arena_format(&t->keep, "%.*s", (int)attribute.text.size,
                                             (const char *)attribute.text.data);
    }
}

// The name of the entry that would come after those that the module has.
static const char *dex_entry_name(task *t, const package_module *module) {
    uint32_t count = module->dex_entries.count;
    return count ? arena_format(&t->keep, "%sclasses%u.dex", module->dex_folder, count + 1)
                 : arena_format(&t->keep, "%sclasses.dex", module->dex_folder);
}

// A device loads classes.dex, classes2.dex and so on until one is missing. In a plain archive,
// every other dex file at the top counts too; in an APK those are the app's own data.
static void add_module(task *t, package *p, const char *dex_folder) {
    package_module module = {dex_folder, {0}};
    for (;;) {
        uint32_t found = table_find(&p->zip.numbers, bytes_of_text(dex_entry_name(t, &module)));
        if (found == NO_INDEX)
            break;
        VECTOR_PUSH(&t->keep, module.dex_entries, found);
    }
    uint32_t loaded = module.dex_entries.count;
    for (uint32_t i = 0; i < p->zip.entries.count && p->kind == PACKAGE_PLAIN; i++) {
        const char *name = p->zip.entries.items[i].name;
        uint32_t number = package_dex_number(name);
        if (text_ends_with(name, ".dex") && !strchr(name, '/') && (!number || number > loaded))
            VECTOR_PUSH(&t->keep, module.dex_entries, i);
    }
    VECTOR_PUSH(&t->keep, p->modules, module);
}

static void add_bundle_modules(task *t, package *p, bool is_base) {
    for (const zip_entry *entry = p->zip.entries.items;
         entry < p->zip.entries.items + p->zip.entries.count; entry++) {
        if (!package_is_manifest(p, entry->name) ||
            text_starts_with(entry->name, "base/") != is_base)
            continue;
        // A feature may ask for a later Android than the base, but never runs on an earlier one.
        package manifest = *p;
        package_visit_xml(t, p, entry, zip_content(t, &p->zip, entry, &t->scratch),
                          note_manifest_element, is_base ? p : &manifest);
        add_module(
            t, p, arena_format(&t->keep, "%.*s/dex/", (int)strcspn(entry->name, "/"), entry->name));
    }
}

package package_open(task *t, const char *name, bytes data) {
    package p = {.zip = zip_open(t, name, data), .min_api = UINT32_MAX};
    zip_check_names_are_distinct(t, &p.zip);
    const zip_entry *manifest = zip_find(&p.zip, "AndroidManifest.xml");
    bytes content = manifest ? zip_content(t, &p.zip, manifest, &t->scratch) : (bytes){NULL, 0};
    if (manifest && binary_xml_has_magic(content)) {
        p.kind = PACKAGE_APK;
        package_visit_xml(t, &p, manifest, content, note_manifest_element, &p);
    } else if (zip_find(&p.zip, "BundleConfig.pb")) {
        p.kind = PACKAGE_BUNDLE;
        add_bundle_modules(t, &p, true);
        add_bundle_modules(t, &p, false);
    }
    if (p.kind != PACKAGE_BUNDLE)
        add_module(t, &p, "");
    p.min_api = p.min_api == UINT32_MAX ? 0 : p.min_api;
    return p;
}

void package_resize_module(task *t, package *p, package_module *module, uint32_t count) {
    zip_entry_vector *entries = &p->zip.entries;
    while (module->dex_entries.count > count)
        entries->items[VECTOR_POP(module->dex_entries)].is_dropped = true;
    while (module->dex_entries.count < count) {
        zip_entry added = entries->items[module->dex_entries.items[0]];
        added.name = dex_entry_name(t, module);
        if (zip_find(&p->zip, added.name))
            task_fail(t, FAULT_INPUT, p->zip.name,
                      "the code needs a file %s, but that name is taken", added.name);
        VECTOR_PUSH(&t->keep, module->dex_entries, entries->count);
        VECTOR_PUSH(&t->keep, *entries, added);
    }
}

static bool is_signature_entry(const char *name) {
    if (strcmp(name, "stamp-cert-sha256") == 0)
        return true;
    if (!text_starts_with(name, "META-INF/") || strchr(name + strlen("META-INF/"), '/'))
        return false;
    return text_starts_with(name, "META-INF/SIG-") || text_ends_with(name, ".SF") ||
           text_ends_with(name, ".RSA") || text_ends_with(name, ".DSA") ||
           text_ends_with(name, ".EC");
}

static bool is_signed(const zip_archive *zip) {
    static const char MAGIC[] = "APK Sig Block 42";
    size_t end = zip->directory_offset;
    if (end >= strlen(MAGIC) && end <= zip->data.size &&
        memcmp(zip->data.data + end - strlen(MAGIC), MAGIC, strlen(MAGIC)) == 0)
        return true;
    for (uint32_t i = 0; i < zip->entries.count; i++)
        if (is_signature_entry(zip->entries.items[i].name))
            return true;
    return false;
}

// A device maps stored entries straight from the archive, and will not install an APK whose
// resource table is compressed.
static void prepare_entry(task *t, const package *p, zip_entry *entry) {
    if (p->kind == PACKAGE_APK && entry->method != ZIP_STORED &&
        strcmp(entry->name, "resources.arsc") == 0) {
        entry->raw = zip_content(t, &p->zip, entry, &t->keep);
        entry->method = ZIP_STORED;
    }
    if (entry->method == ZIP_STORED && p->kind != PACKAGE_BUNDLE)
        entry->alignment = text_ends_with(entry->name, ".so") ? PAGE_ALIGNMENT : WORD_ALIGNMENT;
    entry->time = START_OF_1981;
}

bytes package_write(task *t, const package *p) {
    if (!p->changed)
        return p->zip.data;
    bool was_signed = is_signed(&p->zip);
    if (was_signed)
        task_diagnose(t, SEVERITY_WARNING, p->zip.name,
                      "dropped the signature, which no longer matches");
    zip_entry_vector kept = {0};
    for (uint32_t i = 0; i < p->zip.entries.count; i++) {
        zip_entry entry = p->zip.entries.items[i];
        // A jar's manifest says more than digests; an app's does not.
        bool lists_digests = was_signed && p->kind != PACKAGE_PLAIN &&
                             strcmp(entry.name, "META-INF/MANIFEST.MF") == 0;
        if (entry.is_dropped || lists_digests || is_signature_entry(entry.name))
            continue;
        prepare_entry(t, p, &entry);
        VECTOR_PUSH(&t->scratch, kept, entry);
    }
    return zip_write(t, p->zip.name, kept.items, kept.count);
}
