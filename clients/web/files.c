#include "clients/web/files.h"

#include "base/embed.h"
#include "base/manifest.h"
#include "base/util.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

NR_EMBED(sample_clip, "samples/dog.mp4");

static cJSON *record_of(const nr_web_file *file)
{
    const nr_clip_shape *shape = &file->shape;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", file->name.text);
    cJSON_AddNumberToObject(json, "created", file->created);
    cJSON_AddNumberToObject(json, "width", shape->size.width);
    cJSON_AddNumberToObject(json, "height", shape->size.height);
    cJSON_AddNumberToObject(json, "aspect", shape->aspect);
    cJSON_AddNumberToObject(json, "start", shape->start);
    cJSON_AddNumberToObject(json, "rate", shape->rate);
    cJSON_AddNumberToObject(json, "frames", shape->frames);
    cJSON_AddBoolToObject(json, "hdr", shape->is_hdr);
    return json;
}

cJSON *nr_web_file_json(const nr_web_file *file)
{
    cJSON *json = record_of(file);
    cJSON_AddStringToObject(json, "id", file->id.text);
    return json;
}

int nr_files_find(const nr_store *store, nr_id id, nr_web_file *file, nr_error *error)
{
    cJSON *record;
    bool is_there = !nr_record_read(store, NR_FILES, id, &record, NULL);
    *file = (nr_web_file){id, .created = nr_record_number(record, "created", 1e15),
                          .shape = {{(uint32_t)nr_record_number(record, "width", NR_MAX_SIDE),
                                     (uint32_t)nr_record_number(record, "height", NR_MAX_SIDE)},
                                    nr_record_number(record, "aspect", INT32_MAX),
                                    nr_record_number(record, "start", INT32_MAX),
                                    NR_MAX(nr_record_number(record, "rate", INT32_MAX), 0.001),
                                    (uint32_t)nr_record_number(record, "frames", INT32_MAX),
                                    cJSON_IsTrue(nr_member(record, "hdr"))}};
    is_there = is_there && file->shape.frames &&
               !nr_file_name_read(nr_member_text(record, "name"), &file->name, NULL);
    cJSON_Delete(record);
    return is_there ? 0 : nr_fail(error, -ENOENT, "there is no such file; it may have been removed");
}

static int by_age(const void *a, const void *b)
{
    double first = ((const nr_web_file *)a)->created, second = ((const nr_web_file *)b)->created;
    return (first > second) - (first < second);
}

cJSON *nr_files_json(const nr_store *store)
{
    nr_id *ids;
    size_t count, found = 0;
    nr_entry_list(store, NR_FILES, &ids, &count, NULL);
    nr_web_file *files = calloc(count + 1, sizeof *files);
    for (size_t i = 0; files && i < count; i++)
        found += !nr_files_find(store, ids[i], &files[found], NULL);
    if (files)
        qsort(files, found, sizeof *files, by_age);
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < found; i++)
        cJSON_AddItemToArray(list, nr_web_file_json(&files[i]));
    free(files);
    free(ids);
    return list;
}

int nr_files_check_room(const nr_store *store, uint32_t most, nr_error *error)
{
    nr_id *ids;
    size_t count;
    int status = nr_entry_list(store, NR_FILES, &ids, &count, error);
    free(ids);
    return status || count < most
               ? status
               : nr_fail(error, -EMLINK,
                         "the page has reached its limit of %u files (--max-files); remove some", most);
}

int nr_files_add(const nr_store *store, uint32_t most, nr_id id, const nr_file_name *name, nr_error *error)
{
    /* Uploads that end together must not all take the last place. */
    static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
    nr_web_file file = {id, *name, nr_wall_time()};
    const nr_path input = nr_entry_input(store, NR_INCOMING, id, name);
    if (nr_clip_measure(input.text, &file.shape, error)) {
        nr_rename_in(error, input.text, name->text);
        if (!strchr(error->message, ';'))
            nr_append(error->message, sizeof error->message,
                      "; choose a still or a video, such as a PNG or an MP4");
        return -EMEDIUMTYPE;
    }
    pthread_mutex_lock(&counting);
    int status = nr_files_check_room(store, most, error);
    if (!status && !(status = nr_record_write(store, NR_INCOMING, id, record_of(&file), error)))
        status = nr_entry_publish(store, id, NR_FILES, error);
    pthread_mutex_unlock(&counting);
    return status;
}

int nr_files_write_sample(const nr_store *store, nr_id id, bool is_noisy, nr_file_name *name, nr_error *error)
{
    *name = (nr_file_name){"dog.mp4"};
    const nr_path clean = nr_entry_input(store, NR_INCOMING, id, name);
    int status =
        nr_write_file(clean.text, sample_clip, (uintptr_t)sample_clip_end - (uintptr_t)sample_clip, error);
    if (status || !is_noisy)
        return status;
    *name = (nr_file_name){"dog-noisy.y4m"};
    status = nr_clip_write_noisy(clean.text, nr_entry_input(store, NR_INCOMING, id, name).text, error);
    unlink(clean.text);
    return status;
}

int nr_files_share_input(const nr_store *store, const nr_web_file *file, nr_id to, nr_error *error)
{
    const nr_path own = nr_entry_input(store, NR_FILES, file->id, &file->name),
                  shared = nr_entry_input(store, NR_INCOMING, to, &file->name);
    if (link(own.text, shared.text) == 0)
        return 0;
    /* Not every file system has links. */
    nr_mapping bytes = {0};
    int status = nr_map_file(own.text, file->name.text, &bytes, error);
    if (!status)
        status = nr_write_file(shared.text, bytes.data, bytes.bytes, error);
    nr_unmap(&bytes);
    return status;
}
