/* Writes a video. Encoded frames go to a journal, and from there into the file, in step with the other
 * streams. So a run that goes on where another stopped writes the whole file again, and renders only what the
 * journal lacks. */
#pragma once

#include "clients/video/journal.h"
#include "clients/video/output/copied_streams.h"
#include "clients/video/output/encoder.h"

typedef struct nr_muxed_video {
    nr_encoder encoder;
    nr_journal *journal;
    nr_muxed_stream to;
    AVPacket *next; /* from the journal, or NULL */
    bool has_begun;
    int64_t times[NR_MOST_REORDERING + 1]; /* rising: those that have not yet served as a time to decode */
} nr_muxed_video;

typedef struct nr_muxer {
    nr_container container;
    nr_muxed_video *videos;
    size_t video_count;
    nr_route *routes;  /* for each stream of the input */
    AVStream **inputs; /* a copy of their list, which the reader's thread may move */
    unsigned route_count;
    bool has_late_stream;
} nr_muxer;

/* Writes the header to `temporary`. The last reader is the main one. Each has a journal, which need not be
 * open yet. Close the muxer on failure too. */
int nr_muxer_open(nr_muxer *muxer, const nr_target *target, const char *temporary, const nr_reader *readers,
                  nr_journal *journals, size_t count, nr_error *error);
void nr_muxer_close(nr_muxer *muxer);

/* The frame may be replaced, and stays the caller's, as does the packet. */
int nr_muxer_put_frame(nr_muxer *muxer, size_t video, AVFrame **frame, nr_error *error);
int nr_muxer_put_packet(nr_muxer *muxer, AVPacket *packet, nr_error *error);

int nr_muxer_finish(nr_muxer *muxer, nr_error *error);
