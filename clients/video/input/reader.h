/* Any input, as upright and filtered frames in one working format, and the packets of its other streams. */
#pragma once

#include "clients/video/input/filter.h"
#include "clients/video/input/media.h"
#include "clients/video/input/stills.h"
#include "clients/video/input/timing.h"
#include "clients/video/orientation.h"

#include <libavutil/fifo.h>

typedef struct nr_reader_options {
    nr_span span;
    const char *filter; /* or NULL */
    nr_stills_options stills;
    int stream; /* or NR_MAIN_STREAM, which alone gives packets */
    bool is_quiet;
} nr_reader_options;

/* That of the first frame, which the others are fitted into. */
typedef struct nr_frame_layout {
    nr_shape shape;
    AVRational aspect;
    struct SwsContext *scaler;
} nr_frame_layout;

typedef struct nr_reader {
    const char *path;
    nr_reader_options options;
    bool is_stills;
    nr_media media;
    nr_stills stills;
    nr_filter filter;

    /* From nr_reader_start() on. */
    AVFrame *first;
    bool has_several; /* frames */
    AVRational time_base, rate;
    enum AVPixelFormat stored_format;
    nr_orientation orientation; /* that has been applied to a video */
    nr_timing timing;           /* the caller opens it, if the frames go to a result */

    nr_frame_layout before_filter, after_filter;
    AVFifo *waiting;
    AVBufferRef *origin; /* of the last frame into the filter */
    int64_t end_time;    /* of that frame */
    uint64_t filtered_frames;
    bool has_ended, filters_page, filter_has_ended, has_changed_size;
} nr_reader;

/* Reads the header. Close it on failure too. */
int nr_reader_open(nr_reader *reader, const char *path, const nr_reader_options *options, nr_error *error);
void nr_reader_close(nr_reader *reader);

/* Looks at the first two frames, which are still to be read after it. */
int nr_reader_start(nr_reader *reader, nr_error *error);

/* Returns 1, or 0 at the end, or a negative errno value. */
int nr_reader_read(nr_reader *reader, nr_media_item *item, nr_error *error);

/* Reads ahead for the time of the next frame that is no further view. Returns as nr_reader_read(). */
int nr_reader_next_time(nr_reader *reader, int64_t *time, nr_error *error);

/* May leave out the frames before an entry point that an earlier reading gave. */
void nr_reader_skip_to(nr_reader *reader, nr_entry_point entry);

/* Whether its frames follow one another in time, as a still's pages do not. */
bool nr_reader_moves(const nr_reader *reader);
bool nr_reader_is_damaged(const nr_reader *reader);

/* 0 when it is unknown. */
uint64_t nr_reader_expected_frames(const nr_reader *reader);

/* The stream's HDR metadata of this type, or else its first frame's, or NULL. */
const void *nr_hdr_metadata(const nr_reader *reader, enum AVPacketSideDataType type);
