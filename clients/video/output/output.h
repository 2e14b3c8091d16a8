/* Where rendered frames go: a video or stills, made in a work folder. */
#pragma once

#include "clients/video/checkpoint.h"
#include "clients/video/output/muxer.h"
#include "clients/video/output/still_writer.h"

/* Start from zeros. */
typedef struct nr_output {
    const nr_target *target;
    nr_work_folder *folder;
    size_t video_count;
    nr_journal journals[NR_MOST_VIDEOS];
    nr_muxer muxer;
    nr_still_writer stills;
} nr_output;

/* Refuses what would be lost. The last reader is the main one. Close the output on failure too. */
int nr_output_open(nr_output *output, const nr_target *target, nr_work_folder *folder,
                   const nr_reader *readers, size_t count, nr_error *error);
void nr_output_close(nr_output *output);

/* What the journals' packets depend on, beside the settings. */
void nr_output_describe(const nr_output *output, cJSON *identity);

/* Call it before the first frame. Returns -EBADMSG if the journals lack what the position counts on. */
int nr_output_go_to(nr_output *output, const nr_position *position, nr_error *error);

/* The frame may be replaced, and stays the caller's, as does the packet. */
int nr_output_put_frame(nr_output *output, const nr_position *position, AVFrame **frame, nr_error *error);
int nr_output_put_packet(nr_output *output, AVPacket *packet, nr_error *error);

/* Puts all of the position's video into its journal, and notes that there. With `syncs`, it is then on the
 * disk. */
int nr_output_flush(nr_output *output, nr_position *position, bool syncs, nr_error *error);

int nr_output_finish(nr_output *output, const nr_position *position, nr_error *error);
