/* MLX-DLSS's package: a manifest and a safetensors file. */
#include "engine/families/family.h"
#include "engine/model/package/folders.h"
#include "engine/model/package/safetensors.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ARCHITECTURE "neural-rendering-transformer.v1"
#define WEIGHTS_FILE "weights.safetensors"

static const char *type_name(bool is_float)
{
    return is_float ? "float32" : "float16";
}

/* MLX-DLSS was once NeuralRenderKit. */
static const nr_family *family_of(const cJSON *manifest)
{
    const char *name = nr_member_text(manifest, "architecture");
    if (strncmp(name, "mlxdlss.", 8) != 0 && strncmp(name, "nrk.", 4) != 0)
        return NULL;
    const nr_family *const *family = nr_families;
    while (*family &&
           !((*family)->architecture && strcmp(strchr(name, '.') + 1, (*family)->architecture) == 0))
        family++;
    return *family;
}

static int check_heading(const cJSON *manifest, nr_error *error)
{
    size_t version = 0;
    if (!nr_json_count(nr_member(manifest, "schemaVersion"), &version) || version != 1)
        return nr_fail(error, -EINVAL, NR_MANIFEST " must have schemaVersion 1");
    if (!family_of(manifest))
        return nr_fail(error, -EINVAL, "the package's architecture is not mlxdlss." ARCHITECTURE);
    const cJSON *state = nr_member(manifest, "state");
    if (strcmp(nr_member_text(state, "kind"), "stateless") != 0)
        return nr_fail(error, -EINVAL, "the package's state is not stateless");
    if (cJSON_GetArraySize(nr_member(state, "tensors")) > 0)
        return nr_fail(error, -EINVAL, "the package is stateless, yet lists state tensors");
    return 0;
}

static int check_listing(const cJSON *listed, const nr_safetensors *file, nr_error *error)
{
    size_t count = 0;
    const cJSON *entry;
    cJSON_ArrayForEach (entry, listed) {
        const char *name = nr_member_text(entry, "name");
        nr_stored_tensor stored = nr_safetensors_find(file, name);
        nr_shape shape;
        if (!stored.values)
            return nr_fail(error, -EINVAL, NR_MANIFEST " lists tensor '%.64s', which the weights lack",
                           nr_is_printable(name) ? name : "?");
        for (const cJSON *earlier = listed->child; earlier != entry; earlier = earlier->next)
            if (strcmp(nr_member_text(earlier, "name"), name) == 0)
                return nr_fail(error, -EINVAL, NR_MANIFEST " lists tensor %.64s twice", name);
        if (!nr_shape_from_json(nr_member(entry, "shape"), &shape) ||
            !nr_shapes_equal(&shape, &stored.shape) ||
            strcmp(nr_member_text(entry, "dataType"), type_name(stored.is_float)) != 0)
            return nr_fail(error, -EINVAL,
                           NR_MANIFEST " gives tensor %.64s another shape or type than the weights do", name);
        count++;
    }
    if (count != file->count)
        return nr_fail(error, -EINVAL, NR_MANIFEST " lists %zu tensors, but the weights hold %zu", count,
                       file->count);
    return 0;
}

int nr_dlssmodel_open(const char *folder, const cJSON *manifest, nr_model **model, nr_error *error)
{
    const cJSON *weights = nr_member(manifest, "weights");
    nr_mapping file = {0};
    nr_safetensors tensors = {0};
    int status = check_heading(manifest, error);
    if (!status)
        status = nr_manifest_map(folder, weights, false, &file, error);
    if (!status)
        status = nr_safetensors_parse(file.data, file.bytes, &tensors, error);
    if (!status)
        status = nr_safetensors_check(&tensors, error);
    if (!status)
        status = check_listing(nr_member(weights, "tensors"), &tensors, error);
    if (!status)
        status = family_of(manifest)->import(&tensors, model, error);
    if (!status)
        (*model)->origin = ".dlssmodel package";
    cJSON_Delete(tensors.header);
    nr_unmap(&file);
    return status;
}

/* clang-format off */
#define PORT(channels) \
    "[{\"name\":\"color\",\"dataType\":\"float32\",\"layout\":\"nhwc\"," \
    "\"shape\":[1,\"height\",\"width\"," #channels "]}]"
static const char heading[] =
    "{\"schemaVersion\":1,"
    "\"identifier\":\"org.mlxdlss.external.neural-rendering-transformer\","
    "\"architecture\":\"mlxdlss." ARCHITECTURE "\","
    "\"inputs\":" PORT(16) ",\"outputs\":" PORT(4) ","
    "\"state\":{\"kind\":\"stateless\"}}";
/* clang-format on */

static cJSON *make_manifest(const nr_model *model, const nr_sha256 *digest)
{
    cJSON *manifest = cJSON_Parse(heading);
    cJSON *weights = cJSON_AddObjectToObject(manifest, "weights");
    cJSON_AddStringToObject(weights, "file", WEIGHTS_FILE);
    cJSON_AddStringToObject(weights, "sha256", digest->hex);
    cJSON *listed = cJSON_AddArrayToObject(weights, "tensors");
    for (uint32_t block = 0; listed && block < model->block_count; block++) {
        nr_logical_tensors all = nr_logical_tensors_of(model, block);
        for (const nr_logical_tensor *tensor = all.at; tensor < all.at + all.count; tensor++) {
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddStringToObject(entry, "name", tensor->name);
            cJSON_AddStringToObject(entry, "dataType", type_name(tensor->is_float));
            nr_shape_add_to_json(entry, &tensor->shape);
            cJSON_AddItemToArray(listed, entry);
        }
    }
    return manifest;
}

static int fill_folder(const char *folder, const nr_model *model, nr_error *error)
{
    uint8_t *file = NULL;
    size_t bytes = 0;
    int status = nr_safetensors_build(model, &file, &bytes, error);
    if (status)
        return status;
    nr_sha256 digest = nr_sha256_of(file, bytes);
    cJSON *manifest = make_manifest(model, &digest);
    status = nr_write_file(nr_path_in(folder, WEIGHTS_FILE).text, file, bytes, error);
    if (!status)
        status = nr_manifest_write(folder, manifest, error);
    cJSON_Delete(manifest);
    free(file);
    return status;
}

int nr_dlssmodel_write(const char *folder, const nr_model *model, nr_error *error)
{
    nr_path temporary = nr_temporary_path(folder);
    if (mkdir(temporary.text, 0777) != 0)
        return nr_fail_errno(error, "cannot write %s", folder);
    int status = fill_folder(temporary.text, model, error);
    if (!status && rename(temporary.text, folder) != 0)
        status = nr_fail_errno(error, "cannot write %s", folder);
    if (status) {
        unlink(nr_path_in(temporary.text, WEIGHTS_FILE).text);
        unlink(nr_path_in(temporary.text, NR_MANIFEST).text);
        rmdir(temporary.text);
    }
    return status;
}
