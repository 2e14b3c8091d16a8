#include "protocol/source.h"

#include "base/util.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_file(nr_plane_file *file, const nr_guide_options *given, nr_size size, uint32_t channels,
                     int stop, nr_error *error)
{
    size = given->size.width ? given->size : size;
    size_t stride = (size_t)size.width * channels * sizeof(float);
    if (nr_rect_check(given->rect, size, "plane", error))
        return -EINVAL;
    int fd = open(given->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return nr_fail_errno(error, "cannot open the file");
    *file = (nr_plane_file){
        .path = given->path,
        .descriptor = {fd, stop},
        .plane = {.type = NR_F32, .channels = channels, .size = size, .rect = given->rect, .stride = stride},
        .bytes = stride * size.height};

    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size % file->bytes != 0)
        return nr_fail(error, -EINVAL,
                       "its %jd bytes are not a whole number of %ux%u planes with %u f32 channels",
                       (intmax_t)status.st_size, size.width, size.height, channels);
    return 0;
}

static int open_files(nr_source *source, int stop, nr_error *error)
{
    const nr_guide_options jitter = {.path = source->options->jitter, .size = {1, 1}};
    for (int i = 0; i < NR_PLANE_FILES; i++) {
        const nr_guide_options *given = i == NR_JITTER_FILE ? &jitter : &source->options->guides[i];
        nr_plane_file *file = &source->files[i];
        if (!given->path)
            continue;
        uint32_t channels = i == NR_JITTER_FILE ? 2 : nr_guide_channels((nr_guide)i);
        int status = open_file(file, given, source->video.header.size, channels, stop, error);
        if (status) {
            nr_error_prefix(error, "%s", given->path);
            return status;
        }
        if ((i == NR_MASK || i == NR_CONFIDENCE) && !(file->first = malloc(file->bytes)))
            return nr_fail_memory(error, given->path);
        source->buffer_bytes += file->bytes;
    }
    return 0;
}

int nr_source_open(nr_source *source, const nr_stream_options *options, nr_input *input, int stop,
                   nr_error *error)
{
    *source = (nr_source){.options = options};
    nr_format raw = nr_stream_raw_format(options);
    int status = options->raw ? nr_video_open_raw(&source->video, input, &raw, options->size, error)
                              : nr_video_open_y4m(&source->video, input, error);
    if (status)
        return status;

    nr_format *format = &source->format;
    *format = source->video.header.format;
    format->premultiplied = options->premultiplied;
    if (options->matrix != NR_NOT_GIVEN)
        format->matrix = (nr_matrix)options->matrix;
    if (options->range != NR_NOT_GIVEN)
        format->range = (nr_range)options->range;
    source->buffer_bytes = source->video.frame_bytes;
    return nr_format_check(format, error) ? -EINVAL : open_files(source, stop, error);
}

void nr_source_close(nr_source *source)
{
    for (nr_plane_file *file = source->files; file < source->files + NR_PLANE_FILES; file++) {
        if (file->path)
            close(file->descriptor.fd);
        free(file->first);
    }
}

/* Reads the plane of frame `number` into `buffer`, unless it is the first one again. */
static int read_plane(nr_plane_file *file, uint64_t number, uint8_t *buffer, nr_plane *plane, nr_error *error)
{
    nr_input input = {.read = nr_read_descriptor, .source = &file->descriptor};
    ssize_t count = file->repeating ? 0 : nr_input_read(&input, buffer, file->bytes, error);
    if (count < 0) {
        nr_error_prefix(error, "%s", file->path);
        return (int)count;
    }
    file->repeating |= file->first && number == 1 && count == 0;
    if (!file->repeating && (size_t)count < file->bytes)
        return nr_fail(error, -EINVAL, "%s ends after %" PRIu64 " frames, before the video does", file->path,
                       number);
    if (file->first && number == 0)
        memcpy(file->first, buffer, file->bytes);
    *plane = file->plane;
    plane->data = file->repeating ? file->first : buffer;
    return 0;
}

int nr_source_read(nr_source *source, uint8_t *buffer, nr_frame *frame, nr_y4m_line *prefix, nr_error *error)
{
    uint64_t number = source->video.frames_read;
    int status = nr_video_read(&source->video, buffer, prefix, error);
    if (status <= 0)
        return status;
    *frame = (nr_frame){.index = source->options->first_index + (uint32_t)number,
                        .controls = nr_stream_controls(source->options),
                        .reprojection = source->options->reprojection,
                        .colour = nr_picture_packed(&source->format, source->video.header.size, buffer)};
    buffer += source->video.frame_bytes;

    nr_plane jitter = {0};
    for (int i = 0; i < NR_PLANE_FILES; buffer += source->files[i++].bytes) {
        nr_plane *plane = i == NR_JITTER_FILE ? &jitter : &frame->guides[i];
        if (source->files[i].path && (status = read_plane(&source->files[i], number, buffer, plane, error)))
            return status;
    }
    if (jitter.data)
        memcpy(frame->reprojection.jitter, jitter.data, sizeof frame->reprojection.jitter);
    return 1;
}
