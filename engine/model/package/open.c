/* Opens a model, whatever kind of file or folder holds it. */
#include "engine/model/model.h"
#include "engine/model/package/folders.h"
#include "engine/model/package/import.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_folder(const char *path, nr_model **model, nr_error *error)
{
    if (access(nr_path_in(path, NR_MANIFEST).text, F_OK) != 0 && errno == ENOENT)
        return nr_fail(error, -EINVAL,
                       "this folder has no " NR_MANIFEST "; name nvngx_dlssnr.dll itself, or a package");
    cJSON *manifest = NULL;
    int status = nr_manifest_read(path, &manifest, error);
    if (!status)
        status = nr_member(manifest, "stages") && !nr_member(manifest, "weights")
                     ? nr_opendlss_open(path, manifest, model, error)
                     : nr_dlssmodel_open(path, manifest, model, error);
    cJSON_Delete(manifest);
    return status;
}

static int open_file(const char *path, nr_network_choice choice, nr_model **model, nr_error *error)
{
    nr_mapping file = {0};
    int status = nr_map_file(path, "the model", &file, error);
    if (status)
        return status;
    if (!nr_safetensors_recognise(file.data, file.bytes))
        return nr_model_adopt(file, choice, model, error);
    nr_safetensors tensors;
    status = nr_safetensors_parse(file.data, file.bytes, &tensors, error);
    if (!status)
        status = nr_model_import(&tensors, model, error);
    cJSON_Delete(tensors.header);
    nr_unmap(&file);
    return status;
}

bool nr_is_builtin(const char *path)
{
    return !path || strcmp(path, "builtin") == 0;
}

static int open_path(const char *path, nr_network_choice choice, nr_model **model, nr_error *error)
{
    struct stat about;
    bool is_folder = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    int status = is_folder ? open_folder(path, model, error) : open_file(path, choice, model, error);
    if (status)
        nr_error_prefix(error, "%s", path);
    return status;
}

int nr_model_open(const char *path, nr_network_choice choice, nr_model **result, nr_error *error)
{
    int status =
        nr_is_builtin(path) ? nr_model_builtin(result, error) : open_path(path, choice, result, error);
    if (!status && choice != NR_NETWORK_ANY && !(*result)->resource && !*nr_model_warning(*result))
        nr_error_set(&(*result)->warning, "this model has one network, so the choice of network is ignored");
    return status;
}
