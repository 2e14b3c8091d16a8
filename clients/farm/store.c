#include "clients/farm/store.h"

#include "base/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* A checkpoint is this line, a record and a zero byte, and the session's state. Version 2 has one for each
 * view. */
static const char *checkpoint_line(uint32_t views)
{
    return views > 1 ? "nr-checkpoint 2\n" : "nr-checkpoint 1\n";
}

nr_path nr_store_folder(const nr_sequence *output)
{
    nr_path path;
    snprintf(path.text, sizeof path.text, "%.*s.nr-%.*s%d%s", (int)(output->name - output->pattern),
             output->pattern, (int)(output->number - output->name), output->name, output->digits,
             output->suffix);
    return path;
}

int nr_store_make(const nr_sequence *output, nr_error *error)
{
    return nr_make_folders(nr_store_folder(output).text, error);
}

static nr_path checkpoint_path(const nr_sequence *output, int32_t frame)
{
    char name[32];
    snprintf(name, sizeof name, "%d.state", frame);
    return nr_path_in(nr_store_folder(output).text, name);
}

/* The temporary file's name is random, since a task on a node that is thought dead may still be writing its
 * own. */
static int publish(const nr_sequence *output, int32_t frame, const char *path, const char *folder,
                   nr_mapping file, nr_error *error)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return nr_fail_errno(error, "cannot write %s", path);
    char name[48];
    snprintf(name, sizeof name, "%d.draft-%" PRIx64, frame, unique);
    int status = nr_replace_file(path, nr_path_in(nr_store_folder(output).text, name).text, file.data,
                                 file.bytes, error);
    /* Not every file system can sync a folder. A renaming that is lost only costs the frame again. */
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    return status;
}

int nr_store_result(const nr_sequence *output, int32_t frame, int32_t number, nr_mapping file,
                    nr_error *error)
{
    return publish(output, frame, nr_sequence_path(output, number).text, nr_sequence_folder(output).text,
                   file, error);
}

int nr_store_checkpoint(const nr_sequence *output, int32_t frame, const char *record, uint32_t views,
                        nr_mapping state, nr_error *error)
{
    size_t head = strlen(checkpoint_line(views)) + strlen(record) + 1;
    nr_mapping file = {malloc(head + state.bytes), head + state.bytes};
    if (!file.data)
        return nr_fail_memory(error, "a checkpoint");
    snprintf((char *)file.data, head, "%s%s", checkpoint_line(views), record);
    memcpy(file.data + head, state.data, state.bytes);
    int status = publish(output, frame, checkpoint_path(output, frame).text, nr_store_folder(output).text,
                         file, error);
    free(file.data);
    return status;
}

int nr_store_read_result(const nr_sequence *output, int32_t number, cJSON *identity, nr_lineage *lineage,
                         nr_error *error)
{
    nr_path path = nr_sequence_path(output, number);
    nr_image image;
    int status = nr_image_read(&image, path.text, error);
    if (!status && (status = nr_image_decode(&image, path.text, error)) && status != -ENOMEM)
        status = nr_fail(error, -EEXIST, "is damaged");
    if (!status)
        status = nr_record_read((char *)image.page.record.data, identity, number, lineage, error);
    nr_image_close(&image);
    return status;
}

bool nr_store_read_checkpoint(const nr_farm_job *job, int32_t frame, cJSON *identity, uint32_t views,
                              nr_checkpoint *checkpoint)
{
    nr_mapping *file = &checkpoint->file;
    *checkpoint = (nr_checkpoint){0};
    if (nr_read_file(checkpoint_path(&job->output, frame).text, file, NULL))
        return false;
    uint8_t *end = memchr(file->data, 0, file->bytes);
    if (!end || strncmp((char *)file->data, checkpoint_line(views), strlen(checkpoint_line(views))) != 0)
        return false;
    checkpoint->state = (nr_mapping){end + 1, file->bytes - (size_t)(end + 1 - file->data)};
    return !nr_record_read((char *)file->data + strlen(checkpoint_line(views)), identity,
                           nr_last_result_of(job, frame), &checkpoint->lineage, NULL) &&
           checkpoint->lineage.frame == frame;
}

void nr_store_clear(const nr_sequence *output, int what, int32_t first, int32_t end)
{
    DIR *folder = opendir(nr_store_folder(output).text);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *rest;
        long frame = strtol(entry->d_name, &rest, 10);
        int kind = strcmp(rest, ".state") == 0   ? NR_CHECKPOINTS
                   : strncmp(rest, ".draft-", 7) ? 0
                                                 : NR_TEMPORARY_FILES;
        if (rest > entry->d_name && kind & what && frame >= first && frame < end)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}
