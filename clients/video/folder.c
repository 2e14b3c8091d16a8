#include "clients/video/folder.h"

#include "clients/common/report.h"
#include "clients/video/mask.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct folder {
    nr_video_job *job;
    const char *input, *output, *extension;
    struct dirent **entries; /* NULL for one that is not to be rendered */
    int count, tried, failed;
} folder;

typedef int entry_step(folder *run, const char *input, const char *output, nr_error *error);

/* A step's answer for an entry that goes no further. */
enum { SKIPPED = 1 };

bool nr_is_folder(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static nr_path result_path(const folder *run, const char *name)
{
    nr_path path = nr_path_in(run->output, name);
    char *dot = strrchr(path.text, '.');
    if (run->extension && dot)
        snprintf(dot, sizeof path.text - (size_t)(dot - path.text), ".%s",
                 run->extension + (run->extension[0] == '.'));
    return path;
}

static int note_input(folder *run, const char *input, const char *output, nr_error *error)
{
    (void)output;
    struct stat found;
    /* Opening a pipe would wait for ever. A broken link is left to fail. */
    if ((stat(input, &found) == 0 && !S_ISREG(found.st_mode)) || !nr_is_media(strrchr(input, '/'))) {
        nr_say("warning: %s is skipped, since it is no video or still", input);
        return SKIPPED;
    }
    run->tried++;
    return nr_file_set_add(&run->job->names.inputs, input, error);
}

static int claim_output(folder *run, const char *input, const char *output, nr_error *error)
{
    int status = nr_output_claim(&run->job->names, input, output, error);
    if (status)
        nr_report_end(&(nr_report){input, output, run->job->json, nr_progress_start(false, 0)}, error);
    return status;
}

static int render(folder *run, const char *input, const char *output, nr_error *error)
{
    return nr_transcode(run->job, input, output, error);
}

static int for_each_entry(folder *run, entry_step *step, nr_error *error)
{
    for (int i = 0; i < run->count; i++) {
        if (!run->entries[i])
            continue;
        const char *name = run->entries[i]->d_name;
        int status = step(run, nr_path_in(run->input, name).text, result_path(run, name).text, error);
        if (status == -ECONNABORTED || status == -ECONNREFUSED || (status < 0 && step == note_input))
            return status;
        if (status < 0) {
            nr_say("%s", error->message);
            run->failed++;
        }
        if (status) {
            free(run->entries[i]);
            run->entries[i] = NULL;
        }
    }
    return 0;
}

int nr_transcode_folder(nr_video_job *job, const char *input, const char *output, const char *extension,
                        nr_error *error)
{
    if (mkdir(output, 0777) < 0 && !nr_is_folder(output))
        return nr_fail_errno(error, "cannot make the folder %s", output);
    folder run = {job, input, output, extension};
    if ((run.count = scandir(input, &run.entries, is_visible, versionsort)) < 0)
        return nr_fail_errno(error, "cannot read %s", input);
    int status = for_each_entry(&run, note_input, error);
    if (!status && !(status = for_each_entry(&run, claim_output, error)))
        status = for_each_entry(&run, render, error);
    while (run.count > 0)
        free(run.entries[--run.count]);
    free(run.entries);
    if (status)
        return status;
    if (run.failed)
        return nr_fail(error, -EINVAL, "%d of %d files failed", run.failed, run.tried);
    return run.tried ? 0 : nr_fail(error, -ENOENT, "%s holds no video or still", input);
}
