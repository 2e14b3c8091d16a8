/* One file, from decoding through the engine to encoding, all at once. */
#pragma once

#include "clients/video/output_names.h"
#include "clients/video/writer.h"

/* What all files share. The session is opened for the first, and opened again for each after it. */
typedef struct nr_video_job {
    nr_server_choice choice;
    nrc_session *session;
    nr_stream_options stream;
    nr_output_options output;
    nr_output_names names;
    nr_span span;
    bool json;
} nr_video_job;

int nr_transcode(nr_video_job *job, const char *input, const char *output, nr_error *error);
