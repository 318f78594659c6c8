// SHA-256, for content that is named or checked by it.
#pragma once

#include "base/bytes.h"

#include <sys/uio.h>

enum { SHA256_SIZE = 32 };

void sha256_of_pieces(const struct iovec *pieces, size_t count, uint8_t digest[SHA256_SIZE]);
