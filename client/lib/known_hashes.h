#pragma once

#include "protocol/content.h"

#include <winnow/winnow.h>

// The SHA-256 of `data`. If the hooks say that it is a file, that is remembered from run to run.
wire_digest hash_of_file(const winnow_hooks *hooks, winnow_bytes data);
