#include "clients/common/mask_answers.h"
#include "clients/common/mask_finder.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static ssize_t read_file(void *file, void *buffer, size_t bytes)
{
    return (ssize_t)fread(buffer, 1, bytes, file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    nr_input input = {read_file, fmemopen((void *)data, size, "r")};
    nr_error error = {""};
    nr_mask_greeting greeting = {0};
    uint8_t mask[6];
    require(input.source);
    int status = nr_read_mask_greeting(&input, &greeting, &error);
    require(status ||
            (greeting.earlier_frames <= NR_MOST_EARLIER_FRAMES && strlen(greeting.digest.hex) == 64));
    while (!status)
        status = nr_read_mask(&input, mask, sizeof mask, &error);
    require(!strchr(error.message, '\n'));
    fclose(input.source);
    return 0;
}
