// Jars and AARs as libraries: the classes in them, and the keep rules that they carry.
#pragma once

#include "apk/zip.h"

// The index of the class files in an archive. Spread over the workers.
bytes jar_index_library(task *t, const zip_archive *jar);

// The entries with the rules that R8 would take from the archive.
index_vector jar_find_rules(task *t, const zip_archive *jar);
