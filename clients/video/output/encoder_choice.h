/* Chooses an encoder, a pixel format and a quality that suit a result's name and keep what the picture has.
 */
#pragma once

#include "clients/video/output/target.h"

typedef struct nr_encoder_choice {
    const AVCodec *codec;
    enum AVPixelFormat format;
    int width, height; /* of the picture, or a little more where the format needs that */
    bool may_flatten;  /* alpha may be dropped */
} nr_encoder_choice;

/* Checks the names. Returns 0 or -EINVAL. */
int nr_check_encoder_names(const nr_output_options *options, nr_error *error);

/* For frames like `sample`. Refuses to lose alpha. */
int nr_choose_encoder(nr_encoder_choice *choice, const nr_target *target, const nr_reader *reader,
                      const AVFrame *sample, nr_error *error);

/* The user's options, over those that give the quality. */
AVDictionary *nr_encoder_options(const nr_encoder_choice *choice, const nr_output_options *options,
                                 AVRational rate);
