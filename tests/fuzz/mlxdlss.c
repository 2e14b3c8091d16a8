/* The first byte chooses the stream, its version, its mode and the output's size. */
#include "base/util.h"
#include "clients/cli/mlxdlss_input.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static ssize_t read_file(void *file, void *buffer, size_t bytes)
{
    return (ssize_t)fread(buffer, 1, NR_MIN(bytes, 7), file);
}

static void require_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        require(isfinite(values[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const bool is_bare = data[0] & 16;
    nr_input bytes = {read_file, fmemopen((void *)(data + 1), size - 1, "r")};
    nr_mlx_input input = {&bytes, 1 + data[0] % 4, data[0] & 4, {2, 1}, {data[0] & 8 ? 1 : 2, 1}};
    nr_error error = {""};
    require(bytes.source && !nr_mlx_input_open(&input, &error));
    int status;
    while ((status = is_bare ? nr_mlx_read_bare_frame(&input, NR_F32, &error)
                             : nr_mlx_read_frame(&input, &error)) > 0) {
        require_finite(input.colour, 3 * nr_size_area(input.size));
        if (!is_bare)
            require_finite(input.source, 3 * nr_size_area(input.output_size));
        if (!is_bare && input.temporal)
            require_finite(input.motion, 2 * nr_size_area(input.size));
    }
    if (status < 0)
        require_one_sentence(&error);
    nr_mlx_input_close(&input);
    fclose(bytes.source);
    return 0;
}
