#include "protocol/compression.h"

#include <zstd.h>
#include <zstd_errors.h>

/* Higher levels gain little on pictures, and cost more time than they save on a network. */
enum { LEVEL = 1 };

size_t nr_compression_bound(size_t bytes)
{
    return ZSTD_compressBound(bytes);
}

int nr_compress(void *out, size_t *out_bytes, const void *data, size_t bytes, nr_error *error)
{
    *out_bytes = ZSTD_compress(out, nr_compression_bound(bytes), data, bytes, LEVEL);
    return ZSTD_isError(*out_bytes) ? nr_fail_memory(error, "compressing a plane") : 0;
}

int nr_decompress(void *out, size_t out_bytes, const void *data, size_t bytes, nr_error *error)
{
    size_t result = ZSTD_decompress(out, out_bytes, data, bytes);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return nr_fail_memory(error, "decompressing a plane");
    if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall)
        return nr_fail(error, -EINVAL, "a plane's zstd data holds more than its %zu bytes", out_bytes);
    if (ZSTD_isError(result))
        return nr_fail(error, -EINVAL, "a plane's zstd data is damaged (%s)", ZSTD_getErrorName(result));
    if (result != out_bytes)
        return nr_fail(error, -EINVAL, "a plane's zstd data holds %zu of its %zu bytes", result, out_bytes);
    return 0;
}
