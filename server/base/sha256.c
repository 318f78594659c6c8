#include "base/sha256.h"

// The plain functions spare a short run the two milliseconds that loading OpenSSL's providers
// takes, and let the command start without loading libcrypto at all.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

void sha256_of_pieces(const struct iovec *pieces, size_t count, uint8_t digest[SHA256_SIZE]) {
    SHA256_CTX state;
    SHA256_Init(&state);
    for (size_t i = 0; i < count; i++)
        SHA256_Update(&state, pieces[i].iov_base, pieces[i].iov_len);
    SHA256_Final(digest, &state);
}
