/* Chooses and sets up an encoder that suits a file's name and keeps what the picture has. */
#pragma once

#include "clients/video/media.h"

/* All zero is the default. */
typedef struct nr_encoding {
    const char *encoder, *pixel_format;
    AVDictionary *options;
} nr_encoding;

/* The muxer for a name, or NULL. A still is written as a stream of one picture. */
const AVOutputFormat *nr_muxer_for(const char *path);
bool nr_holds_one_picture(const AVOutputFormat *muxer);

/* Checks the names. Returns 0 or -EINVAL. */
int nr_encoding_check(const nr_encoding *encoding, nr_error *error);

/* Converts `first` to what the encoder takes, and leaves that in `shape`. Free the encoder on failure too. */
int nr_encoder_open(AVCodecContext **encoder, nr_shape *shape, const nr_encoding *encoding, const char *path,
                    const nr_media *media, AVFrame **first, nr_error *error);

/* The stream's HDR metadata of this type, or else its first frame's, or NULL. */
const void *nr_hdr_metadata(const nr_media *media, const AVFrame *first, enum AVPacketSideDataType type);
