/* What nr-client video is asked to do, and what its files share. */
#pragma once

#include "clients/common/mask_finder.h"
#include "clients/common/sessions.h"
#include "clients/video/output/target.h"
#include "clients/video/output_names.h"

typedef struct nr_video_job {
    nr_server_choice choice;
    nr_stream_options stream;
    nr_reader_options reader;
    nr_output_options output;
    float checkpoint_seconds;
    bool json;

    nr_output_names names;
    nr_sessions sessions;   /* opened for the first file, and opened again for each after it */
    nr_mask_finder *finder; /* or NULL */
    bool has_announced;
} nr_video_job;
