/* Reads a still, its pages or its animation, or a sequence of stills, as frames. */
#pragma once

#include "clients/images/sequence.h"
#include "clients/video/input/item.h"
#include "clients/video/page_frames.h"
#include "media/stream_options.h"

typedef struct nr_stills_options {
    AVRational rate; /* of a sequence */
    const char *colour_pass;
    const nr_stream_options *colour; /* what overrides a float picture's tags, or NULL */
    unsigned holds;                  /* what the result can; the rest is converted to sRGB */
    bool keeps_layers;               /* of OpenEXR */
} nr_stills_options;

typedef struct nr_stills {
    nr_stills_options options; /* `holds` may be set until the first frame is read */
    nr_span span;
    nr_sequence sequence; /* with no number for one file */
    nr_frames numbers;
    AVRational time_base, rate;

    /* Of the first file. */
    bool is_animation;
    uint32_t plays, page_count;
    const char *unread;

    AVBufferRef *file; /* the nr_image that is being read, or NULL */
    int32_t next_file;
    uint32_t next_page;
    int64_t time;
    uint64_t frames;
    nr_entry_point entry;
    bool is_converted; /* from floats, by `colour` */
    bool damaged;
} nr_stills;

/* A name with no file, and with a place for a number. */
bool nr_names_sequence(const char *path);

/* Returns -ENOTSUP for one file that is left to FFmpeg. Close them on failure too. */
int nr_stills_open(nr_stills *stills, const char *path, nr_span span, const nr_stills_options *options,
                   nr_error *error);
void nr_stills_close(nr_stills *stills);

/* These are as their namesakes in media.h. Frames are upright. */
int nr_stills_read(nr_stills *stills, nr_media_item *item, nr_error *error);
void nr_stills_skip_to(nr_stills *stills, nr_entry_point entry);
uint64_t nr_stills_expected_frames(const nr_stills *stills);
