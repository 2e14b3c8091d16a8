#include "clients/video/input/truncation.h"
#include "base/util.h"
#include "tests/fuzz/fuzz.h"

typedef struct memory_file {
    const uint8_t *data;
    int64_t size, position;
} memory_file;

static int read_bytes(void *context, uint8_t *to, int wanted)
{
    memory_file *file = context;
    int64_t bytes = NR_MIN(wanted, file->size - file->position);
    if (bytes <= 0)
        return AVERROR_EOF;
    memcpy(to, file->data + file->position, (size_t)bytes);
    file->position += bytes;
    return (int)bytes;
}

static int64_t seek(void *context, int64_t position, int from)
{
    memory_file *file = context;
    return from == AVSEEK_SIZE ? file->size : position < 0 ? -EINVAL : (file->position = position);
}

/* The first byte chooses the format, and the second where its last packet began. The search must end. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"asf", "avi",   "dv",   "flv", "gif",
                                          "ivf", "mjpeg", "mpeg", "nut", "ogg"};
    if (size < 2)
        return 0;
    memory_file memory = {data + 2, (int64_t)size - 2};
    AVIOContext *io = avio_alloc_context(av_malloc(256), 256, false, &memory, read_bytes, NULL, seek);
    const AVFormatContext file = {.iformat = av_find_input_format(formats[data[0] % NR_COUNT(formats)]),
                                  .pb = io};
    nr_is_truncated(&file, &(nr_read_extent){data[1], data[1] + 8});
    av_free(io->buffer);
    avio_context_free(&io);
    return 0;
}
