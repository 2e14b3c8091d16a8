#include "base/util.h"
#include "media/video.h"
#include "tests/fuzz/fuzz.h"

enum { LARGEST_FRAME = 1 << 20 };

typedef struct memory {
    const uint8_t *data;
    size_t left, step;
} memory;

static ssize_t read_memory(void *source, void *buffer, size_t bytes)
{
    memory *from = source;
    size_t count = NR_MIN(NR_MIN(bytes, from->step), from->left);
    memcpy(buffer, from->data, count);
    from->data += count;
    from->left -= count;
    return (ssize_t)count;
}

static void check_written_header(const nr_video *video)
{
    nr_y4m_line line = nr_video_header(video);
    size_t length = strlen(line.text) - 1;
    require(length <= NR_Y4M_MAX_WRITTEN_LINE && line.text[length] == '\n');
    line.text[length] = '\0';

    nr_y4m_header again;
    require(nr_y4m_parse_header(line.text, &again, NULL) == 0);
    require(nr_size_equal(again.size, video->header.size));
    require(nr_format_equal(&again.format, &video->header.format));
    require(nr_format_check(&again.format, NULL) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    memory source = {data, size, 1 + size % 97};
    nr_input input = {.read = read_memory, .source = &source};
    nr_error error = {""};
    nr_video video;
    if (nr_video_open_y4m(&video, &input, &error)) {
        require_one_sentence(&error);
        return 0;
    }
    check_written_header(&video);
    if (video.frame_bytes > LARGEST_FRAME)
        return 0;

    uint8_t *pixels = malloc(video.frame_bytes);
    require(pixels);
    nr_y4m_line prefix;
    int status;
    while ((status = nr_video_read(&video, pixels, &prefix, &error)) > 0)
        require(video.frames_read * video.frame_bytes < size);
    if (status < 0)
        require_one_sentence(&error);
    free(pixels);
    return 0;
}
