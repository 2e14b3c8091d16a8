/* Opens a model, whatever kind of file or folder holds it. */
#include "engine/families/family.h"
#include "engine/model/package/folders.h"
#include "engine/model/package/safetensors.h"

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

/* A file, and its header if it is a safetensors file. */
typedef struct model_file {
    nr_mapping bytes;
    nr_safetensors tensors;
    nr_network_choice choice;
} model_file;

static bool serves(const nr_family *family, nr_purpose purpose)
{
    return purpose == NR_ANY_PURPOSE || family->purpose == purpose;
}

/* If no family takes the file, the first that was asked says which is needed. */
static int ask_families(const model_file *file, nr_purpose purpose, nr_model **model, nr_error *error)
{
    nr_error why;
    bool has_reason = false;
    for (const nr_family *const *each = nr_families; *each; each++) {
        const nr_family *family = *each;
        if (!serves(family, purpose) || (file->tensors.header ? !family->import : !family->parse))
            continue;
        int status = file->tensors.header
                         ? family->import(&file->tensors, model, &why)
                         : family->parse(file->bytes.data, file->bytes.bytes, file->choice, model, &why);
        if (status && (status != -ENOENT || !has_reason))
            nr_error_set(error, "%s", why.message);
        if (status != -ENOENT)
            return status;
        has_reason = true;
    }
    return -ENOENT;
}

static int open_file(const char *path, nr_purpose purpose, nr_network_choice choice, nr_model **model,
                     nr_error *error)
{
    model_file file = {.choice = choice};
    int status = nr_map_file(path, "the model", &file.bytes, error);
    if (status)
        return status;
    if (nr_safetensors_recognise(file.bytes.data, file.bytes.bytes))
        status = nr_safetensors_parse(file.bytes.data, file.bytes.bytes, &file.tensors, error);
    if (!status)
        status = ask_families(&file, purpose, model, error);
    /* A model for the other purpose deserves the better message. */
    if (status == -ENOENT && purpose != NR_ANY_PURPOSE &&
        ask_families(&file, purpose == NR_RENDERING ? NR_INTERPOLATION : NR_RENDERING, model, NULL) == 0)
        status = 0;
    cJSON_Delete(file.tensors.header);
    if (!status && !(*model)->mapping.data)
        (*model)->mapping = file.bytes;
    else
        nr_unmap(&file.bytes);
    return status == -ENOENT ? -EINVAL : status;
}

bool nr_is_builtin(const char *path)
{
    return !path || strcmp(path, "builtin") == 0;
}

static int open_builtin(nr_purpose purpose, nr_model **model, nr_error *error)
{
    const nr_family *const *family = nr_families;
    while (!serves(*family, purpose) || !(*family)->builtin)
        family++;
    return (*family)->builtin(model, error);
}

static int refuse_purpose(const nr_model *model, nr_error *error)
{
    bool renders = nr_model_purpose(model) == NR_RENDERING;
    return nr_fail(error, -EINVAL, "this is a %s model, which is for %s; the file needed here is %s",
                   model->family->name, renders ? "--model" : "--interpolation-model",
                   renders ? "nvngx_dlssg.dll" : "nvngx_dlssnr.dll");
}

static int open_path(const char *path, nr_purpose purpose, nr_network_choice choice, nr_model **result,
                     nr_error *error)
{
    struct stat about;
    nr_model *model = NULL;
    bool is_folder = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    int status =
        is_folder ? open_folder(path, &model, error) : open_file(path, purpose, choice, &model, error);
    if (!status && !serves(model->family, purpose))
        status = refuse_purpose(model, error);
    if (status) {
        nr_error_prefix(error, "%s", path);
        nr_model_close(model);
        return status;
    }
    *result = model;
    return 0;
}

int nr_model_open(const char *path, nr_purpose purpose, nr_network_choice choice, nr_model **result,
                  nr_error *error)
{
    int status = nr_is_builtin(path) ? open_builtin(purpose, result, error)
                                     : open_path(path, purpose, choice, result, error);
    if (!status && choice != NR_NETWORK_ANY && !(*result)->resource && !*nr_model_warning(*result))
        nr_error_set(&(*result)->warning, "this model has one network, so the choice of network is ignored");
    return status;
}
