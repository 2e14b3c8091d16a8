/* The input is the start of a library, and its bytes 4 to 11 say where its anchor lies and where it ends. */
#include "base/util.h"
#include "engine/families/generation/layers.h"
#include "tests/fuzz/fuzz.h"

enum { HEADER_BYTES = 12, ANCHOR_BYTES = 256, LARGEST = 2200000, WHOLE_EVERY = 256 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER_BYTES + ANCHOR_BYTES)
        return 0;
    /* A whole library is slow to read, so few inputs grow into one. */
    size_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += data[i];
    const size_t bytes = sum % WHOLE_EVERY ? size : size + nr_load_le(data + 8, 4) % LARGEST;
    const size_t anchor_at = nr_load_le(data + 4, 4) % (bytes - ANCHOR_BYTES + 1);
    uint8_t *file = calloc(bytes, 1);
    require(file);
    memcpy(file, data, size);

    nr_error error = {""};
    nr_model *model = NULL;
    if (nr_generation_read_library(file, bytes, nr_sha256_of(file + anchor_at, ANCHOR_BYTES).hex, &model,
                                   &error))
        require_one_sentence(&error);
    else
        require(model->mapping.bytes == 2 * (size_t)NR_GENERATION_VALUES);
    nr_model_close(model);
    free(file);
    return 0;
}
