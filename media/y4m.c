#include "media/y4m.h"

#include "base/util.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAST_SD_LINE = 576 };

static const struct colourspace {
    const char *name;
    const char *depth_prefix; /* what stands between the name and a bit depth, if it can have one */
    nr_layout layout;
    uint32_t shift_x, shift_y;
    nr_siting siting;
} colourspaces[] = {
    {"420jpeg", NULL, NR_YUV, 1, 1, NR_SITING_CENTRE},    {"420mpeg2", NULL, NR_YUV, 1, 1, NR_SITING_LEFT},
    {"420paldv", NULL, NR_YUV, 1, 1, NR_SITING_TOP_LEFT}, {"420", "p", NR_YUV, 1, 1, NR_SITING_CENTRE},
    {"411", "p", NR_YUV, 2, 0, NR_SITING_LEFT},           {"422", "p", NR_YUV, 1, 0, NR_SITING_LEFT},
    {"444alpha", NULL, NR_YUVA, 0, 0, NR_SITING_CENTRE},  {"444", "p", NR_YUV, 0, 0, NR_SITING_CENTRE},
    {"mono", "", NR_GREY, 0, 0, NR_SITING_CENTRE},
};

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return text && prefix && strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Reads a number that `end` must follow, and returns the text after that, or NULL. */
static const char *number(const char *text, char end, uint32_t *value)
{
    if (!text || !isdigit((unsigned char)*text))
        return NULL;
    char *rest;
    unsigned long long wide = strtoull(text, &rest, 10);
    if (wide > INT32_MAX || *rest != end)
        return NULL;
    *value = (uint32_t)wide;
    return rest + 1;
}

static bool read_ratio(const char *text, nr_ratio *ratio)
{
    return number(number(text, ':', &ratio->numerator), '\0', &ratio->denominator) != NULL;
}

static bool read_colourspace(const char *text, nr_y4m_header *header)
{
    for (size_t i = 0; i < NR_COUNT(colourspaces) && strlen(text) < sizeof header->colourspace; i++) {
        const struct colourspace *space = &colourspaces[i];
        const char *rest = after(text, space->name);
        uint32_t bits = 8;
        if (!rest || (*rest && !number(after(rest, space->depth_prefix), '\0', &bits)) || bits < 8 ||
            bits > 16)
            continue;

        nr_format *format = &header->format;
        format->layout = space->layout;
        format->type = bits > 8 ? NR_U16 : NR_U8;
        format->bits = bits;
        format->chroma_shift_x = space->shift_x;
        format->chroma_shift_y = space->shift_y;
        /* The deep formats cannot name their siting. They come from H.264 and later, which site left. */
        format->siting = bits > 8 ? NR_SITING_LEFT : space->siting;
        for (size_t c = 0; c <= strlen(text); c++)
            header->colourspace[c] = (char)tolower((unsigned char)text[c]);
        return true;
    }
    return false;
}

static void append_if_it_fits(char *text, size_t longest, const char *tag, size_t tag_length)
{
    size_t used = strlen(text);
    if (used + 1 + tag_length <= longest)
        snprintf(text + used, tag_length + 2, " %s", tag);
}

static void read_extension(const char *tag, nr_y4m_header *header)
{
    /* Old writers name the colourspace only here. */
    const char *legacy = after(tag, "XYSCSS=");
    if (legacy && !header->colourspace[0])
        read_colourspace(legacy, header);

    const char *range = after(tag, "XCOLORRANGE=");
    if (range && (strcasecmp(range, "FULL") == 0 || strcasecmp(range, "LIMITED") == 0)) {
        header->says_range = true;
        header->format.range = strcasecmp(range, "FULL") == 0 ? NR_RANGE_FULL : NR_RANGE_LIMITED;
    } else if (after(tag, "XLENGTH=")) {
        number(after(tag, "XLENGTH="), '\0', &header->length);
    } else {
        append_if_it_fits(header->other_tags, sizeof header->other_tags - 1, tag, strlen(tag));
    }
}

static bool read_tag(const char *tag, nr_y4m_header *header)
{
    switch (tag[0]) {
    case 'W':
        return number(tag + 1, '\0', &header->size.width) != NULL;
    case 'H':
        return number(tag + 1, '\0', &header->size.height) != NULL;
    case 'F':
        return read_ratio(tag + 1, &header->rate);
    case 'A':
        return read_ratio(tag + 1, &header->aspect);
    case 'I':
        header->interlacing = tag[1];
        return strlen(tag) == 2 && strchr("ptbm?", tag[1]);
    case 'C':
        return read_colourspace(tag + 1, header);
    case 'X':
        read_extension(tag, header);
        return true;
    default:
        return true;
    }
}

int nr_y4m_parse_header(const char *line, nr_y4m_header *header, nr_error *error)
{
    *header = (nr_y4m_header){
        .format = {.layout = NR_YUV, .type = NR_U8, .bits = 8, .chroma_shift_x = 1, .chroma_shift_y = 1}};
    const char *next = after(line, NR_Y4M_MAGIC);
    if (!next)
        return nr_fail(error, -EINVAL, "the stream does not begin with " NR_Y4M_MAGIC);

    while (*(next += strspn(next, " \t\r"))) {
        size_t length = strcspn(next, " \t\r");
        char tag[sizeof header->other_tags];
        snprintf(tag, sizeof tag, "%.*s", (int)length, next);
        next += length;
        if (read_tag(tag, header))
            continue;
        if (tag[0] == 'C')
            return nr_fail(error, -EINVAL,
                           "the Y4M colourspace '%s' is unknown; give ffmpeg -pix_fmt yuv420p or yuv444p",
                           tag + 1);
        return nr_fail(error, -EINVAL, "the Y4M header's tag '%s' is malformed", tag);
    }
    header->format.matrix = header->size.height <= LAST_SD_LINE ? NR_BT601 : NR_BT709;

    if (!header->size.width || !header->size.height)
        return nr_fail(error, -EINVAL, "the Y4M header gives no width or no height");
    return nr_size_check(header->size, "frame", error);
}

int nr_y4m_parse_frame(const char *line, const nr_y4m_header *header, nr_y4m_line *reply)
{
    size_t length = strlen(NR_Y4M_FRAME);
    if (strncmp(line, NR_Y4M_FRAME, length) != 0 || (line[length] && !strchr(" \r", line[length])))
        return -EINVAL;
    /* In a mixed stream, each frame says how it is interlaced. */
    const char *tag = header->interlacing == 'm' ? strstr(line, " I") : NULL;
    int tag_length = tag ? (int)NR_MIN(strcspn(tag + 1, " \r") + 1, sizeof " Ixyz" - 1) : 0;
    snprintf(reply->text, sizeof reply->text, NR_Y4M_FRAME "%.*s\n", tag_length, tag ? tag : "");
    return 0;
}

static size_t format_essentials(const nr_y4m_header *header, nr_ratio aspect, char *text, size_t size)
{
    const char interlacing[] = {' ', 'I', header->interlacing, '\0'};
    const char *range = header->format.range == NR_RANGE_FULL ? " XCOLORRANGE=FULL" : " XCOLORRANGE=LIMITED";
    return (size_t)snprintf(text, size, NR_Y4M_MAGIC " W%u H%u F%u:%u%s A%u:%u%s%s%s", header->size.width,
                            header->size.height, header->rate.numerator, header->rate.denominator,
                            header->interlacing ? interlacing : "", aspect.numerator, aspect.denominator,
                            header->colourspace[0] ? " C" : "", header->colourspace,
                            header->says_range ? range : "");
}

nr_y4m_line nr_y4m_format_header(const nr_y4m_header *header)
{
    nr_y4m_line line;
    /* Only terms of seven digits or more can overflow the line, and the aspect can best spare some. */
    nr_ratio aspect = header->aspect;
    while (format_essentials(header, aspect, line.text, sizeof line.text) > NR_Y4M_MAX_WRITTEN_LINE)
        aspect = (nr_ratio){aspect.numerator / 10, aspect.denominator / 10};

    for (const char *tag = header->other_tags; *tag; tag += 1 + strcspn(tag + 1, " "))
        append_if_it_fits(line.text, NR_Y4M_MAX_WRITTEN_LINE, tag + 1, strcspn(tag + 1, " "));
    memcpy(line.text + strlen(line.text), "\n", 2);
    return line;
}
