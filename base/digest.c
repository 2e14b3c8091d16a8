#include "base/digest.h"

#include <openssl/sha.h>
#include <stdio.h>

nr_sha256 nr_sha256_of(const void *data, size_t bytes)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    SHA256(data, bytes, digest);
    nr_sha256 result;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(result.hex + 2 * i, 3, "%02x", digest[i]);
    return result;
}
