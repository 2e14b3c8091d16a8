/* Turns frames into packets. It can be drained at any frame, and then goes on with a key frame. */
#pragma once

#include "clients/video/output/encoder_choice.h"

enum { NR_REMEMBERED_DURATIONS = 512 }; /* more frames than an encoder holds back */
enum { NR_MOST_REORDERING = 16 };

/* Gets each packet, with times in the encoder's base. */
typedef int nr_packet_taker(void *context, AVPacket *packet, nr_error *error);

typedef struct nr_encoder {
    const nr_target *target;
    const nr_reader *reader;
    nr_packet_taker *take;
    void *context;

    nr_encoder_choice choice;
    bool keeps_orientation; /* as a tag, so that the frames are turned back */
    AVFrame *sample;        /* as the encoder gets them */
    AVDictionary *options;
    AVCodecContext *running; /* or NULL */
    AVCodecParameters *parameters;
    AVRational time_base;
    int reordering; /* how many frames late a packet may be */
    struct SwsContext *scaler, *page_scaler;

    bool has_grid; /* times are moved onto the rate's multiples, from which their file's clock rounded them */
    bool has_warned_of_fields;
    int64_t last_time;
    uint64_t frames;
    struct {
        int64_t time, duration;
    } recent[NR_REMEMBERED_DURATIONS];
} nr_encoder;

/* For a reader that has started. Close it on failure too. */
int nr_encoder_open(nr_encoder *encoder, const nr_target *target, const nr_reader *reader,
                    nr_packet_taker *take, void *context, nr_error *error);
void nr_encoder_close(nr_encoder *encoder);

/* The frame may be replaced, and stays the caller's. */
int nr_encoder_put(nr_encoder *encoder, AVFrame **frame, nr_error *error);
int nr_encoder_drain(nr_encoder *encoder, nr_error *error);
