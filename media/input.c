#include "media/input.h"

#include "base/util.h"

static ssize_t read_some(nr_input *input, void *buffer, size_t bytes, nr_error *error)
{
    ssize_t count = input->read(input->source, buffer, bytes);
    return count < 0 ? nr_fail(error, count, "cannot read the input: %s", strerror((int)-count)) : count;
}

ssize_t nr_input_peek(nr_input *input, size_t bytes, const uint8_t **data, nr_error *error)
{
    *data = input->buffer;
    while (input->end - input->start < bytes) {
        memmove(input->buffer, input->buffer + input->start, input->end - input->start);
        input->end -= input->start;
        input->start = 0;
        ssize_t count =
            read_some(input, input->buffer + input->end, sizeof input->buffer - input->end, error);
        if (count < 0)
            return count;
        if (count == 0)
            break;
        input->end += (size_t)count;
    }
    *data = input->buffer + input->start;
    return (ssize_t)NR_MIN(bytes, input->end - input->start);
}

ssize_t nr_input_read(nr_input *input, void *buffer, size_t bytes, nr_error *error)
{
    size_t done = NR_MIN(bytes, input->end - input->start);
    memcpy(buffer, input->buffer + input->start, done);
    input->start += done;
    while (done < bytes) {
        ssize_t count = read_some(input, (uint8_t *)buffer + done, bytes - done, error);
        if (count < 0)
            return count;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}
