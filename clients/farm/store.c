#include "clients/farm/store.h"

#include "base/util.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* A checkpoint is this line, a record and a zero byte, and the session's state. */
#define CHECKPOINT_LINE "nr-checkpoint 1\n"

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
    nr_path path = nr_path_in(nr_store_folder(output).text, "");
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path.text, 0777) < 0 && errno != EEXIST)
            return nr_fail_errno(error, "cannot make the folder %s", path.text);
    }
    return 0;
}

static nr_path checkpoint_path(const nr_sequence *output, uint32_t frame)
{
    char name[32];
    snprintf(name, sizeof name, "%u.state", frame);
    return nr_path_in(nr_store_folder(output).text, name);
}

/* The temporary file's name is random, since a task on a node that is thought dead may still be writing its
 * own. */
static int publish(const nr_sequence *output, uint32_t frame, const char *path, const char *folder,
                   nr_mapping file, nr_error *error)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return nr_fail_errno(error, "cannot write %s", path);
    char name[48];
    snprintf(name, sizeof name, "%u.draft-%" PRIx64, frame, unique);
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

int nr_store_frame(const nr_sequence *output, uint32_t frame, nr_mapping file, nr_error *error)
{
    return publish(output, frame, nr_sequence_path(output, frame).text, nr_sequence_folder(output).text, file,
                   error);
}

int nr_store_checkpoint(const nr_sequence *output, uint32_t frame, const char *record, nr_mapping state,
                        nr_error *error)
{
    size_t head = strlen(CHECKPOINT_LINE) + strlen(record) + 1;
    nr_mapping file = {malloc(head + state.bytes), head + state.bytes};
    if (!file.data)
        return nr_fail_memory(error, "a checkpoint");
    snprintf((char *)file.data, head, CHECKPOINT_LINE "%s", record);
    memcpy(file.data + head, state.data, state.bytes);
    int status = publish(output, frame, checkpoint_path(output, frame).text, nr_store_folder(output).text,
                         file, error);
    free(file.data);
    return status;
}

int nr_store_read_result(const nr_sequence *output, uint32_t frame, cJSON *identity, nr_lineage *lineage,
                         nr_error *error)
{
    nr_path path = nr_sequence_path(output, frame);
    nr_image image;
    int status = nr_image_read(&image, path.text, error);
    if (!status && (status = nr_image_decode(&image, path.text, error)) && status != -ENOMEM)
        status = nr_fail(error, -EEXIST, "is damaged");
    if (!status)
        status = nr_record_read(image.record, identity, lineage, error);
    if (!status && lineage->frame != frame)
        status = nr_fail(error, -EEXIST, "was made from frame %u", lineage->frame);
    nr_image_close(&image);
    return status;
}

bool nr_store_read_checkpoint(const nr_sequence *output, uint32_t frame, cJSON *identity,
                              nr_checkpoint *checkpoint)
{
    nr_mapping *file = &checkpoint->file;
    *checkpoint = (nr_checkpoint){0};
    if (nr_read_file(checkpoint_path(output, frame).text, file, NULL))
        return false;
    uint8_t *end = memchr(file->data, 0, file->bytes);
    if (!end || strncmp((char *)file->data, CHECKPOINT_LINE, strlen(CHECKPOINT_LINE)) != 0)
        return false;
    checkpoint->state = (nr_mapping){end + 1, file->bytes - (size_t)(end + 1 - file->data)};
    return !nr_record_read((char *)file->data + strlen(CHECKPOINT_LINE), identity, &checkpoint->lineage,
                           NULL) &&
           checkpoint->lineage.frame == frame;
}

void nr_store_clear(const nr_sequence *output, int what, uint32_t first, uint32_t end)
{
    DIR *folder = opendir(nr_store_folder(output).text);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *rest;
        unsigned long frame = strtoul(entry->d_name, &rest, 10);
        int kind = strcmp(rest, ".state") == 0   ? NR_CHECKPOINTS
                   : strncmp(rest, ".draft-", 7) ? 0
                                                 : NR_TEMPORARY_FILES;
        if (isdigit((unsigned char)entry->d_name[0]) && kind & what && frame >= first && frame < end)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}
