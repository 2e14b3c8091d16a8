/* What a result's name says is to be written, and whether the input's pictures fit in that. */
#pragma once

#include "clients/video/input/reader.h"

/* All zero is the default. */
typedef struct nr_output_options {
    const char *encoder, *pixel_format;
    AVDictionary *encoder_options;
    nr_quality quality;
    bool drop_unfit;
} nr_output_options;

typedef struct nr_target {
    const char *path;
    const nr_output_options *options;
    const nr_image_codec *codec; /* or NULL, where FFmpeg writes it */
    const AVOutputFormat *muxer; /* or NULL, where only a codec can */
    bool is_stills;              /* rather than a video */
    nr_sequence sequence;        /* with no number for one file */
    unsigned holds;              /* as a codec's */

    /* From nr_target_fit(). */
    bool is_document; /* one file of several pages or frames */
    bool takes_first_page, takes_first_frame;
} nr_target;

/* By the name's extension. A still is written as a stream of one picture. NULL if there is none. */
const AVOutputFormat *nr_muxer_for(const char *path);

/* Whether the extension is that of a video or a still. */
bool nr_is_media(const char *path);

/* Whether a name has a place for a frame's number, rather than a # or a % of its own. */
bool nr_has_number_place(const char *path);

/* For a reader that is open. It tells that what to convert. */
nr_target nr_target_for(const char *path, bool may_be_sequence, const nr_output_options *options,
                        nr_reader *reader);

/* For a reader that has started. Refuses pictures that would be lost. */
int nr_target_fit(nr_target *target, const nr_reader *reader, nr_error *error);

/* Refuses the loss of `what`, naming `remedy`; or if that is allowed, warns of it. */
int nr_refuse_loss(const nr_target *target, const char *what, const char *remedy, nr_error *error);

/* Warns of the loss of side data. */
void nr_name_loss(const nr_target *target, const char *what);

/* Names what a still has beside its pixels, and the target cannot hold. */
void nr_name_lost_metadata(const nr_target *target, const nr_reader *reader);
