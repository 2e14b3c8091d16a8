#include "clients/video/file_list.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/video/output/target.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Videos and stills that can be read, but not written. */
#define OTHER_VIDEOS "3gpp,divx,dvr-ms,m2t,mod,mqv,ogm,qt,rmvb,tod,tp,trp,vro"
#define OTHER_STILLS "dds,dib,mpo,psd"

bool nr_is_folder(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

static nr_path result_path(const nr_file_list *list, const char *folder, const char *name)
{
    nr_path path = nr_path_in(folder, name);
    const char *extension = list->extension                    ? list->extension + (list->extension[0] == '.')
                            : nr_is_media(name)                ? NULL
                            : av_match_ext(name, OTHER_STILLS) ? "tif"
                                                               : "mkv";
    char *dot = strrchr(strrchr(path.text, '/'), '.');
    if (extension && dot)
        *dot = '\0';
    if (extension)
        nr_append(path.text, sizeof path.text, ".%s", extension);
    return path;
}

static int add_file(nr_file_list *list, const char *input, const char *folder, nr_error *error)
{
    if (list->count == list->room) {
        nr_listed_file *larger = reallocarray(list->files, 2 * list->room + 1, sizeof *larger);
        if (!larger)
            return nr_fail_memory(error, "the list of files");
        list->files = larger;
        list->room = 2 * list->room + 1;
    }
    const char *slash = strrchr(input, '/');
    nr_listed_file *file = &list->files[list->count++];
    *file =
        (nr_listed_file){strdup(input), strdup(result_path(list, folder, slash ? slash + 1 : input).text)};
    return file->input && file->output ? 0 : nr_fail_memory(error, "the list of files");
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool is_same_file(const struct stat *found, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == found->st_dev && other.st_ino == found->st_ino;
}

static int add_folder(nr_file_list *list, const char *input, const char *output, nr_error *error);

/* Opening a pipe would wait for ever, and a link to a folder may lead in a circle. A broken link is left to
 * fail. */
/* NOLINTNEXTLINE(misc-no-recursion): a path's length limits the depth */
static int add_entry(nr_file_list *list, const char *path, const char *name, const char *output,
                     nr_error *error)
{
    struct stat found;
    if (lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && is_same_file(&found, list->output))
        return 0;
    if (lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && list->is_recursive) {
        char *within = strdup(nr_path_in(output, name).text);
        int status =
            within ? add_folder(list, path, within, error) : nr_fail_memory(error, "the list of files");
        free(within);
        return status;
    }
    if (nr_is_folder(path))
        nr_say("warning: %s is skipped, since it is a %s", path,
               list->is_recursive ? "link to a folder" : "folder; see --recursive");
    else if ((stat(path, &found) == 0 && !S_ISREG(found.st_mode)) ||
             !(nr_is_media(name) || av_match_ext(name, OTHER_VIDEOS "," OTHER_STILLS)))
        nr_say("warning: %s is skipped, since it is no video or still", path);
    else
        return add_file(list, path, output, error);
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_folder(nr_file_list *list, const char *input, const char *output, nr_error *error)
{
    struct dirent **entries;
    int count = scandir(input, &entries, is_visible, versionsort), status = 0;
    if (count < 0)
        return nr_fail_errno(error, "cannot read %s", input);
    for (int i = 0; i < count; i++) {
        if (!status)
            status = add_entry(list, nr_path_in(input, entries[i]->d_name).text, entries[i]->d_name, output,
                               error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

int nr_file_list_add(nr_file_list *list, const char *input, nr_error *error)
{
    return nr_is_folder(input) ? add_folder(list, input, list->output, error)
                               : add_file(list, input, list->output, error);
}

void nr_file_list_free(nr_file_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->files[i].input);
        free(list->files[i].output);
    }
    free(list->files);
}
