/* What nr-client batch and submit are asked to do. */
#pragma once

#include "clients/common/mask_finder.h"
#include "clients/common/server.h"
#include "clients/images/passes.h"
#include "clients/images/sequence.h"

#define NR_UNSET INT32_MAX

/* What is made just before a frame depends on this many earlier ones. */
enum { NR_FRAMES_BEFORE_MADE = 2 };

/* Frames to write, and where their history begins. */
typedef struct nr_chunk {
    nr_frames frames;
    int32_t origin;
    bool after_cut; /* the origin is the first frame of a shot */
} nr_chunk;

typedef struct nr_farm_job {
    const char *input_pattern, *output_pattern;
    const char *pass_names[NR_PASS_KINDS];
    nr_frames frames;
    int32_t first_frame;
    uint32_t lead_in;
    bool chain, overwrite, lossy, json;
    float patience, retry_seconds, checkpoint_seconds;
    nr_stream_options stream;
    nr_server_choice choice;

    /* From nr_farm_job_check(). A guide with no pattern is beside the colour, in a file of planes, or absent.
     */
    nr_sequence sources[NR_PASS_KINDS], output;
    nr_stream_options plane_files;
    float pass_motion_scale[2];
    bool makes_frames, no_render;
    nr_cadence cadence;

    nr_mask_finder *finder; /* or NULL. The command opens and closes it */
} nr_farm_job;

/* Offsets into the job. The first holds what differs between the tasks of one job. */
extern const nr_option nr_range_options[], nr_file_options[], nr_pass_options[];

/* All but the range. These files have no use for raw frames or YUV, so the help leaves those out. */
#define NR_FARM_OPTION_GROUPS(job)                                                               \
    {"Files", nr_file_options, (job)}, {"Passes: the layers of a file", nr_pass_options, (job)}, \
        NR_SERVER_OPTION_GROUPS(&(job)->choice), NR_MASK_SEARCH_GROUP(&(job)->stream),           \
        NR_RENDER_OPTION_GROUPS(&(job)->stream, NULL), {NULL, nr_raw_options, &(job)->stream},   \
    {                                                                                            \
        NULL, nr_yuv_options, &(job)->stream                                                     \
    }

nr_farm_job nr_default_farm_job(void);

/* Refuses wrong usage, without looking at any file. */
int nr_farm_job_check(nr_farm_job *job, nr_error *error);

/* Fills in the frames and the first frame from the files that are there, unless they were given. */
int nr_farm_job_find_frames(nr_farm_job *job, nr_error *error);

/* The first of the frames that the mask which is found in this one depends on. */
int32_t nr_first_mask_source(const nr_farm_job *job, int32_t frame);

/* Returns -ENOENT for a gap in any source, unless the job waits for frames. */
int nr_farm_job_check_sources(const nr_farm_job *job, nr_frames frames, nr_error *error);

uint32_t nr_index_of(const nr_farm_job *job, int32_t frame);

/* What a frame gives: the results after that of the frame before, up to its own time. */
nr_step nr_step_of(const nr_farm_job *job, int32_t frame);

/* The numbers of the results that the frames give. */
nr_frames nr_results_of(const nr_farm_job *job, nr_frames frames);
int32_t nr_last_result_of(const nr_farm_job *job, int32_t frame);

/* As nr_program_end(), but a full disk and an unfinished frame are worth a later try too. */
int nr_farm_end(int status, const nr_error *error);

int nr_command_batch(int argc, char **argv);
int nr_command_submit(int argc, char **argv);
