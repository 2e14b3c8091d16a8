#include "clients/common/file_set.h"

#include "base/util.h"

#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct file_id {
    uint64_t device, inode;
} file_id;

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(file_id));
}

static bool identify(const char *path, file_id *id)
{
    struct stat found;
    if (!path || stat(path, &found) < 0)
        return false;
    *id = (file_id){found.st_dev, found.st_ino};
    return true;
}

int nr_file_set_add(nr_file_set *set, const char *path, nr_error *error)
{
    file_id id;
    if (!identify(path, &id) || tfind(&id, &set->tree, compare))
        return 0;
    file_id *kept = malloc(sizeof *kept);
    if (kept && tsearch(memcpy(kept, &id, sizeof id), &set->tree, compare))
        return 0;
    free(kept);
    return nr_fail_memory(error, "the list of files");
}

int nr_file_set_add_options(nr_file_set *set, const nr_stream_options *stream, const nr_server_choice *choice,
                            nr_error *error)
{
    const char *const paths[] = {stream->jitter, choice->engine[NR_ENGINE_MODEL],
                                 choice->engine[NR_ENGINE_INTERPOLATION_MODEL], choice->server.key_file,
                                 stream->mask_search.model};
    int status = 0;
    for (size_t i = 0; !status && i < NR_COUNT(paths); i++)
        status = nr_file_set_add(set, paths[i], error);
    for (int kind = 0; !status && kind < NR_GUIDE_COUNT; kind++)
        status = nr_file_set_add(set, stream->guides[kind].path, error);
    return status;
}

bool nr_file_set_has(const nr_file_set *set, const char *path)
{
    file_id id;
    return identify(path, &id) && tfind(&id, &set->tree, compare);
}

void nr_file_set_free(nr_file_set *set)
{
    tdestroy(set->tree, free);
    set->tree = NULL;
}
