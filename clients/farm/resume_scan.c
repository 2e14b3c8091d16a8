#include "clients/farm/resume_scan.h"

#include "clients/farm/store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int nr_scan_open(nr_scan *scan, nr_inputs *inputs, cJSON *identity, nr_error *error)
{
    nr_frames frames = inputs->job->frames;
    *scan = (nr_scan){inputs, identity, .needed = calloc(nr_count_frames(frames) / 8 + 1, 1)};
    return identity && scan->needed ? 0 : nr_fail_memory(error, "the list of frames");
}

void nr_scan_close(nr_scan *scan)
{
    cJSON_Delete(scan->identity);
    free(scan->needed);
    nr_file_set_free(&scan->input_files);
    *scan = (nr_scan){0};
}

bool nr_scan_needs(const nr_scan *scan, int32_t frame)
{
    nr_frames frames = scan->inputs->job->frames;
    uint32_t place = (uint32_t)(frame - frames.first);
    return frame >= frames.first && frame <= frames.last && scan->needed[place / 8] >> place % 8 & 1;
}

void nr_scan_mark(nr_scan *scan, int32_t frame, bool needed)
{
    uint32_t place = (uint32_t)(frame - scan->inputs->job->frames.first);
    uint8_t *byte = &scan->needed[place / 8];
    *byte = (uint8_t)((*byte & ~(1U << place % 8)) | (unsigned)needed << place % 8);
}

static int check_inputs(nr_scan *scan, const nr_lineage *claimed, nr_error *error)
{
    nr_lineage *traced = &scan->traced;
    bool goes_on = scan->has_traced && traced->since == claimed->since && traced->frame <= claimed->frame;
    for (int32_t frame = goes_on ? traced->frame + 1 : claimed->since; frame <= claimed->frame; frame++) {
        nr_sha256 digest;
        int status = nr_inputs_digest(scan->inputs, frame, &digest, error);
        if (status)
            return status == -ENOENT ? -EINVAL : status;
        *traced = frame == claimed->since ? nr_lineage_start(frame, claimed->cut, &digest)
                                          : nr_lineage_next(traced, &digest);
        scan->has_traced = true;
    }
    if (strcmp(traced->inputs.hex, claimed->inputs.hex) != 0)
        return nr_fail(error, -EEXIST, "was made from other inputs than frames %d-%d now have",
                       claimed->since, claimed->frame);
    return 0;
}

static int list_inputs(nr_scan *scan, nr_error *error)
{
    const nr_farm_job *job = scan->inputs->job;
    int status = nr_file_set_add_options(&scan->input_files, &job->stream, &job->choice, error);
    for (const nr_sequence *source = job->sources; !status && source < job->sources + NR_PASS_KINDS;
         source++) {
        nr_frame_numbers all = {0};
        if (source->number && nr_sequence_list(source, &all, error) == -ENOMEM)
            return -ENOMEM;
        for (size_t i = 0; !status && i < all.count; i++)
            status =
                nr_file_set_add(&scan->input_files, nr_sequence_path(source, all.numbers[i]).text, error);
        free(all.numbers);
    }
    return status;
}

/* A job that waits for frames has inputs that are not there yet. */
static bool is_named_as_input(const nr_farm_job *job, const char *name)
{
    int32_t frame;
    struct stat out, in;
    for (const nr_sequence *source = job->sources; source < job->sources + NR_PASS_KINDS; source++)
        if (source->pattern && nr_sequence_has_name(source, name, &frame) &&
            stat(nr_sequence_folder(source).text, &in) == 0 &&
            stat(nr_sequence_folder(&job->output).text, &out) == 0 && in.st_dev == out.st_dev &&
            in.st_ino == out.st_ino)
            return true;
    return false;
}

/* Not even --overwrite allows that. Listing the inputs is slow on a file server, so it waits until a file is
 * in the way. */
static int check_is_no_input(nr_scan *scan, int32_t number, bool is_in_the_way, nr_error *error)
{
    const nr_farm_job *job = scan->inputs->job;
    nr_path path = nr_sequence_path(&job->output, number);
    int status = is_in_the_way && !scan->input_files.tree ? list_inputs(scan, error) : 0;
    if (!status && (is_named_as_input(job, path.text + (job->output.name - job->output.pattern)) ||
                    (is_in_the_way && nr_file_set_has(&scan->input_files, path.text))))
        return nr_fail(error, -EINVAL, "%s is an input itself; choose another name", path.text);
    return status;
}

static int check_result(nr_scan *scan, const nr_chunk *chunk, int32_t number, nr_error *error)
{
    const nr_farm_job *job = scan->inputs->job;
    nr_lineage claimed;
    int status = nr_store_read_result(&job->output, number, scan->identity, &claimed, error);
    if (status)
        return status;
    if (!nr_lineage_fits(&claimed, chunk))
        return nr_fail(error, -EEXIST, "has its history from frame %d, not from %d", claimed.since,
                       chunk->origin);
    return check_inputs(scan, &claimed, error);
}

static int refuse(const nr_farm_job *job, int32_t number, const char *remedy, nr_error *error)
{
    nr_error why = *error;
    return nr_fail(error, -EEXIST, "%s %s; results are never mixed, so choose another name, or %s",
                   nr_sequence_path(&job->output, number).text, why.message, remedy);
}

/* Returns whether any of the frame's results is still to be made. */
static int scan_frame(nr_scan *scan, const nr_chunk *chunk, int32_t frame, nr_error *error)
{
    const nr_farm_job *job = scan->inputs->job;
    const nr_frames results = nr_results_of(job, (nr_frames){frame, frame});
    bool is_needed = false;
    for (int32_t number = results.first; number <= results.last; number++) {
        int status = check_result(scan, chunk, number, error);
        int refusal = check_is_no_input(scan, number, status == -EEXIST, error);
        if (refusal)
            return refusal;
        if (status == -EEXIST && !job->overwrite)
            return refuse(job, number, "replace them with --overwrite", error);
        if (status && status != -EEXIST && status != -ENOENT)
            return status;
        is_needed |= status != 0;
    }
    return is_needed;
}

int nr_scan_chunk(nr_scan *scan, const nr_chunk *chunk, nr_error *error)
{
    int count = 0;
    for (int32_t frame = chunk->frames.first; frame <= chunk->frames.last; frame++) {
        int needed = scan_frame(scan, chunk, frame, error);
        if (needed < 0)
            return needed;
        nr_scan_mark(scan, frame, needed);
        count += needed;
    }
    return count;
}

int nr_scan_neighbours(nr_scan *scan, nr_error *error)
{
    const nr_farm_job *job = scan->inputs->job;
    const nr_frames own = nr_results_of(job, job->frames);
    nr_frame_numbers all = {0};
    int status = job->overwrite ? 0 : nr_sequence_list(&job->output, &all, error);
    if (status)
        return status == -ENOENT ? 0 : status;
    for (size_t i = 0; !status && i < all.count; i++) {
        int32_t number = all.numbers[i];
        bool is_before = number < own.first && (i + 1 == all.count || all.numbers[i + 1] >= own.first);
        bool is_after = number > own.last && (i == 0 || all.numbers[i - 1] <= own.last);
        nr_lineage lineage;
        if ((is_before || is_after) &&
            nr_store_read_result(&job->output, number, scan->identity, &lineage, error) == -EEXIST)
            status = refuse(job, number, "allow it with --overwrite", error);
    }
    free(all.numbers);
    return status;
}
