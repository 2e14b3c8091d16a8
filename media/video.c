#include "media/video.h"

#include "base/util.h"

#include <inttypes.h>

#define DECODE_HINT "ffmpeg -i FILE -f yuv4mpegpipe - | ..."

/* Reads a line, less its newline, into NR_INPUT_LOOKAHEAD bytes. Returns 1, or 0 if the input ends first. */
static int read_line(nr_input *input, char *line, const char *what, nr_error *error)
{
    for (size_t length = 1; length <= NR_INPUT_LOOKAHEAD; length++) {
        const uint8_t *data;
        ssize_t count = nr_input_peek(input, length, &data, error);
        if (count < (ssize_t)length)
            return count < 0 ? (int)count : 0;
        if (data[length - 1] == '\n') {
            nr_input_read(input, line, length, error);
            line[length - 1] = '\0';
            return 1;
        }
    }
    return nr_fail(error, -EINVAL, "%s does not end within %d bytes", what, NR_INPUT_LOOKAHEAD);
}

static const char *name_other_kind(const uint8_t *start, size_t bytes)
{
    static const struct {
        size_t offset;
        const char *signature, *name;
    } kinds[] = {
        {4, "ftyp", "an MP4 or MOV file"},  {0, "\x1a\x45\xdf\xa3", "a Matroska or WebM file"},
        {0, "RIFF", "an AVI or WebP file"}, {0, "\x89PNG", "a PNG file"},
        {0, "\xff\xd8\xff", "a JPEG file"}, {0, "nut/", "a NUT stream"},
    };
    for (size_t i = 0; i < NR_COUNT(kinds); i++) {
        size_t length = strlen(kinds[i].signature);
        if (bytes >= kinds[i].offset + length && !memcmp(start + kinds[i].offset, kinds[i].signature, length))
            return kinds[i].name;
    }
    return NULL;
}

static int check_magic(nr_input *input, nr_error *error)
{
    const uint8_t *start;
    ssize_t count = nr_input_peek(input, strlen(NR_Y4M_MAGIC), &start, error);
    if (count < 0)
        return (int)count;
    if (count == 0)
        return nr_fail(error, -EINVAL, "the input is empty; pipe a video in, as in " DECODE_HINT);
    if (memcmp(start, NR_Y4M_MAGIC, (size_t)count) == 0)
        return 0;
    const char *kind = name_other_kind(start, (size_t)count);
    if (kind)
        return nr_fail(error, -EINVAL, "the input is %s, not Y4M; decode it first, as in " DECODE_HINT, kind);
    return nr_fail(
        error, -EINVAL,
        "the input is not Y4M; give --raw and --size for raw frames, or decode it as in " DECODE_HINT);
}

int nr_video_open_y4m(nr_video *video, nr_input *input, nr_error *error)
{
    *video = (nr_video){.input = input, .is_y4m = true};
    int status = check_magic(input, error);
    if (status)
        return status;

    char line[NR_INPUT_LOOKAHEAD];
    status = read_line(input, line, "the Y4M header", error);
    if (status <= 0)
        return status ? status : nr_fail(error, -EINVAL, "the input ends inside its Y4M header");
    if (nr_y4m_parse_header(line, &video->header, error))
        return -EINVAL;
    video->frame_bytes = nr_picture_packed_bytes(&video->header.format, video->header.size);
    return 0;
}

int nr_video_open_raw(nr_video *video, nr_input *input, const nr_format *format, nr_size size,
                      nr_error *error)
{
    *video = (nr_video){.input = input, .header = {.size = size, .format = *format}};
    if (nr_size_check(size, "frame", error) || nr_format_check(format, error))
        return -EINVAL;
    video->frame_bytes = nr_picture_packed_bytes(format, size);
    return 0;
}

nr_y4m_line nr_video_header(const nr_video *video)
{
    return video->is_y4m ? nr_y4m_format_header(&video->header) : (nr_y4m_line){""};
}

static int read_frame_line(nr_video *video, nr_y4m_line *prefix, nr_error *error)
{
    const uint8_t *start;
    ssize_t count = nr_input_peek(video->input, strlen(NR_Y4M_FRAME), &start, error);
    if (count < 0)
        return (int)count;

    if (memcmp(start, NR_Y4M_FRAME, (size_t)count) == 0) {
        char line[NR_INPUT_LOOKAHEAD];
        int status = read_line(video->input, line, "a Y4M FRAME line", error);
        if (status < 0)
            return status;
        if (status == 0)
            return nr_fail(error, -EINVAL,
                           "the input ends in the middle of a frame, after %" PRIu64 " whole ones",
                           video->frames_read);
        if (nr_y4m_parse_frame(line, &video->header, prefix) == 0)
            return 0;
    }
    return nr_fail(error, -EINVAL,
                   "the Y4M stream has no FRAME marker after %" PRIu64
                   " frames, so it is damaged or changes size",
                   video->frames_read);
}

/* FFmpeg 5.1 halves a chroma row's bytes rather than its samples, so at an odd width each deep row is a byte
 * short. The first frame then stops early, or has the next FRAME line inside it. */
static bool has_short_chroma_rows(nr_video *video, const uint8_t *pixels, size_t count)
{
    const nr_y4m_header *header = &video->header;
    if (!video->is_y4m || video->frames_read > 0 || header->format.type != NR_U16 ||
        header->format.chroma_shift_x != 1 || header->size.width % 2 == 0)
        return false;

    size_t lost = 2 * (size_t)nr_format_plane_size(&header->format, header->size, 1).height;
    size_t end = video->frame_bytes - lost;
    if (count <= end)
        return count == end;

    const size_t marker = strlen(NR_Y4M_FRAME), inside = NR_MIN(count - end, marker);
    const uint8_t *rest;
    return memcmp(pixels + end, NR_Y4M_FRAME, inside) == 0 &&
           nr_input_peek(video->input, marker - inside, &rest, NULL) == (ssize_t)(marker - inside) &&
           memcmp(rest, &NR_Y4M_FRAME[inside], marker - inside) == 0;
}

int nr_video_read(nr_video *video, uint8_t *pixels, nr_y4m_line *prefix, nr_error *error)
{
    const uint8_t *next;
    ssize_t count = nr_input_peek(video->input, 1, &next, error);
    if (count <= 0)
        return (int)count;

    prefix->text[0] = '\0';
    int status = video->is_y4m ? read_frame_line(video, prefix, error) : 0;
    if (status)
        return status;

    count = nr_input_read(video->input, pixels, video->frame_bytes, error);
    if (count < 0)
        return (int)count;
    if (has_short_chroma_rows(video, pixels, (size_t)count))
        return nr_fail(error, -EINVAL,
                       "each chroma row is a byte short, as FFmpeg 5.1 writes %u-bit Y4M at an odd width; "
                       "give it -pix_fmt yuv444p%u, or an even width",
                       video->header.format.bits, video->header.format.bits);
    if ((size_t)count < video->frame_bytes)
        return nr_fail(error, -EINVAL,
                       "the input ends in the middle of a frame (%zd of %zu bytes), after %" PRIu64
                       " whole ones",
                       count, video->frame_bytes, video->frames_read);
    video->frames_read++;
    return 1;
}
