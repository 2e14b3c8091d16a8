#include "clients/web/store.h"

#include "base/manifest.h"
#include "base/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define HEX_DIGITS "0123456789abcdef"

enum { RECORD_VERSION = 1, MOST_RECORD_BYTES = 1 << 16, RESERVED_BYTES = 64 << 20 };

nr_path nr_shelf_path(const nr_store *store, nr_shelf shelf)
{
    static const char *const names[NR_SHELVES] = {"incoming", "files", "jobs", "model"};
    return nr_path_in(store->folder, names[shelf]);
}

nr_path nr_entry_path(const nr_store *store, nr_shelf shelf, nr_id id)
{
    return nr_path_in(nr_shelf_path(store, shelf).text, id.text);
}

nr_path nr_entry_file(const nr_store *store, nr_shelf shelf, nr_id id, const char *stem,
                      const char *extension)
{
    nr_path path = nr_entry_path(store, shelf, id);
    nr_append(path.text, sizeof path.text, "/%s%s%s", stem, *extension ? "." : "", extension);
    return path;
}

nr_path nr_entry_input(const nr_store *store, nr_shelf shelf, nr_id id, const nr_file_name *name)
{
    return nr_entry_file(store, shelf, id, "input", nr_extension_of(name->text).text);
}

int nr_random_text(char *text, size_t size, nr_error *error)
{
    if (getentropy(text, size) < 0)
        return nr_fail_errno(error, "cannot get random numbers");
    for (size_t i = 0; i < size; i++)
        text[i] = HEX_DIGITS[text[i] & 15];
    text[size - 1] = '\0';
    return 0;
}

bool nr_id_read(const char *text, size_t length, nr_id *id)
{
    *id = (nr_id){""};
    if (length != sizeof id->text - 1 || strspn(text, HEX_DIGITS) < length)
        return false;
    memcpy(id->text, text, length);
    return true;
}

int nr_entry_list(const nr_store *store, nr_shelf shelf, nr_id **ids, size_t *count, nr_error *error)
{
    nr_path path = nr_shelf_path(store, shelf);
    struct dirent **names;
    int found = scandir(path.text, &names, NULL, NULL);
    *ids = NULL;
    *count = 0;
    if (found < 0)
        return nr_fail_errno(error, "cannot read the folder %s", path.text);
    *ids = calloc((size_t)found + 1, sizeof **ids);
    for (int i = 0; i < found; i++) {
        *count += *ids && nr_id_read(names[i]->d_name, strlen(names[i]->d_name), &(*ids)[*count]);
        free(names[i]);
    }
    free(names);
    return *ids ? 0 : nr_fail_memory(error, "a list of files");
}

int nr_entry_create(const nr_store *store, nr_id *id, nr_error *error)
{
    int status = nr_random_text(id->text, sizeof id->text, error);
    if (!status && mkdir(nr_entry_path(store, NR_INCOMING, *id).text, S_IRWXU) < 0)
        return nr_fail_errno(error, "cannot write in %s", store->folder);
    return status;
}

static void sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

int nr_entry_publish(const nr_store *store, nr_id id, nr_shelf shelf, nr_error *error)
{
    nr_path made = nr_entry_path(store, NR_INCOMING, id);
    sync_folder(made.text);
    if (rename(made.text, nr_entry_path(store, shelf, id).text) < 0)
        return nr_fail_errno(error, "cannot write in %s", store->folder);
    sync_folder(nr_shelf_path(store, shelf).text);
    return 0;
}

static int remove_one(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    remove(path);
    return 0;
}

int nr_entry_remove(const nr_store *store, nr_shelf shelf, nr_id id, nr_error *error)
{
    nr_path path = nr_entry_path(store, shelf, id), doomed = nr_entry_path(store, NR_INCOMING, id);
    if (rename(path.text, doomed.text) < 0)
        return nr_fail_errno(error, "cannot remove %s", path.text);
    nftw(doomed.text, remove_one, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return 0;
}

/* In a folder such as /tmp, somebody else could have made it first. */
static int make_shelf(const nr_store *store, nr_shelf shelf, nr_error *error)
{
    nr_path path = nr_shelf_path(store, shelf);
    struct stat about;
    if ((mkdir(path.text, S_IRWXU) < 0 && errno != EEXIST) || lstat(path.text, &about) < 0)
        return nr_fail_errno(error, "cannot make the folder %s", path.text);
    if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid())
        return nr_fail(error, -EPERM, "%s is not a folder of yours; choose another --folder", path.text);
    return 0;
}

int nr_store_open(nr_store *store, const char *folder, nr_error *error)
{
    int status = nr_make_folders(folder, error);
    if (!status && !realpath(folder, store->folder))
        return nr_fail_errno(error, "cannot use the folder %s", folder);
    for (nr_shelf shelf = 0; !status && shelf < NR_SHELVES; shelf++)
        status = make_shelf(store, shelf, error);
    if (status)
        return status;
    nr_path lock = nr_path_in(nr_shelf_path(store, NR_JOBS).text, "lock");
    if ((store->lock = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) < 0)
        return nr_fail_errno(error, "cannot write in %s", folder);
    if (flock(store->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return nr_fail(
            error, -EEXIST,
            "another nr-client web is using %s; open the address that it printed, or choose another "
            "--folder",
            folder);
    nr_id *unfinished;
    size_t count;
    status = nr_entry_list(store, NR_INCOMING, &unfinished, &count, error);
    for (size_t i = 0; i < count; i++)
        nr_entry_remove(store, NR_INCOMING, unfinished[i], NULL);
    free(unfinished);
    return status;
}

uint64_t nr_store_room(const nr_store *store)
{
    struct statvfs disk;
    /* Some file systems do not say. */
    if (statvfs(store->folder, &disk) < 0 || disk.f_blocks == 0)
        return INT64_MAX;
    uint64_t bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    return bytes - NR_MIN(bytes, RESERVED_BYTES);
}

int nr_record_write(const nr_store *store, nr_shelf shelf, nr_id id, cJSON *record, nr_error *error)
{
    char *text = cJSON_AddNumberToObject(record, "version", RECORD_VERSION) ? cJSON_Print(record) : NULL;
    nr_path path = nr_entry_file(store, shelf, id, "record", "json");
    nr_path temporary = nr_entry_file(store, shelf, id, "record", "part");
    unlink(temporary.text);
    int status = text ? nr_replace_file(path.text, temporary.text, text, strlen(text), error)
                      : nr_fail_memory(error, "a record");
    cJSON_free(text);
    cJSON_Delete(record);
    return status;
}

int nr_record_read(const nr_store *store, nr_shelf shelf, nr_id id, cJSON **record, nr_error *error)
{
    char text[MOST_RECORD_BYTES];
    *record = NULL;
    int status =
        nr_read_text_file(nr_entry_file(store, shelf, id, "record", "json").text, text, sizeof text, error);
    if (status)
        return status;
    *record = nr_parse_json_object(text, strlen(text));
    double version = nr_record_number(*record, "version", INT32_MAX);
    if (version > RECORD_VERSION)
        return nr_fail(error, -EBADMSG, "its record has version %.0f, and needs a newer nr-client", version);
    return version == RECORD_VERSION ? 0 : nr_fail(error, -EBADMSG, "its record is damaged");
}

double nr_record_number(const cJSON *record, const char *key, double most)
{
    double value = cJSON_GetNumberValue(nr_member(record, key));
    return value >= 0 && value <= most ? value : 0;
}

double nr_wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void nr_rename_in(nr_error *message, const char *path, const char *name)
{
    nr_error made = {""};
    const char *rest = message->message;
    for (const char *found; (found = strstr(rest, path)); rest = found + strlen(path))
        nr_append(made.message, sizeof made.message, "%.*s%s", (int)(found - rest), rest, name);
    nr_append(made.message, sizeof made.message, "%s", rest);
    *message = made;
}
