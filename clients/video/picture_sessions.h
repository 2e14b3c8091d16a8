/* The sessions that a file's pictures go to. Each is opened, or opened again, for the pictures that come. */
#pragma once

#include "clients/video/job.h"

/* A frame goes to the first session, or to that of its view. Its fields go to the two after the first, so
 * that none is ever the history of the other. */
enum { NR_FIRST_FIELD_SESSION = 1 };

/* Start from zeros, with a job. */
typedef struct nr_picture_sessions {
    nr_video_job *job;
    uint32_t interpolate;               /* that the file's cadence needs */
    nr_picture taken[NR_MOST_SESSIONS]; /* the format and size that each is open for */
} nr_picture_sessions;

/* One frame as the pictures that the engine gets. */
typedef struct nr_frame_parts {
    uint32_t first_session, count; /* 1, or 2 fields */
    nr_picture pictures[2];
} nr_frame_parts;

/* A float frame's pixels are `floats`. */
nr_frame_parts nr_parts_of(const nr_video_job *job, const nr_reader *reader, const AVFrame *frame,
                           bool as_fields, uint8_t *floats);

bool nr_session_takes(const nr_picture_sessions *sessions, uint32_t number, const nr_picture *picture);

/* Does nothing if it takes such pictures already. No frame may be in flight otherwise. */
int nr_session_prepare(nr_picture_sessions *sessions, uint32_t number, const nr_picture *picture,
                       nr_error *error);
