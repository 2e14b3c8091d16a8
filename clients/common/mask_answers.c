#include "clients/common/mask_answers.h"

#include "clients/common/mask_finder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct answer {
    char text[1024];
} answer;

int nr_fail_masks_gone(nr_error *error)
{
    return nr_fail(error, -EIO, "nr-masks has ended unexpectedly");
}

/* Gives the words after "ok". */
static int read_answer(nr_input *input, answer *words, nr_error *error)
{
    answer line = {""};
    for (size_t length = 0;;) {
        char next;
        if (nr_input_read(input, &next, 1, NULL) != 1)
            return nr_fail_masks_gone(error);
        if (next == '\n')
            break;
        if (length + 1 < sizeof line.text)
            line.text[length++] = next;
    }
    if (strncmp(line.text, "ok", 2) == 0) {
        snprintf(words->text, sizeof words->text, "%s", line.text + 2);
        return 0;
    }
    return strncmp(line.text, "error ", 6) == 0 ? nr_fail(error, -ENOTSUP, "%s", line.text + 6)
                                                : nr_fail(error, -EPROTO, "nr-masks gave a wrong answer");
}

int nr_read_mask_greeting(nr_input *input, nr_mask_greeting *greeting, nr_error *error)
{
    answer words = {""};
    int status = read_answer(input, &words, error);
    if (status)
        return status;
    char *digest;
    unsigned long count = strtoul(words.text, &digest, 10);
    if (count > NR_MOST_EARLIER_FRAMES || *digest++ != ' ' ||
        strlen(digest) + 1 != sizeof greeting->digest.hex)
        return nr_fail(error, -EPROTO, "nr-masks gave a wrong answer");
    greeting->earlier_frames = (uint32_t)count;
    memcpy(greeting->digest.hex, digest, sizeof greeting->digest.hex);
    return 0;
}

int nr_read_mask(nr_input *input, uint8_t *mask, size_t bytes, nr_error *error)
{
    int status = read_answer(input, &(answer){""}, error);
    if (status)
        return status;
    return nr_input_read(input, mask, bytes, NULL) == (ssize_t)bytes ? 0 : nr_fail_masks_gone(error);
}
