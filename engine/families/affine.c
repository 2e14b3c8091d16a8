/* MLX-DLSS's test package, which scales and shifts each channel. */
#include "base/util.h"
#include "engine/model/package/safetensors.h"
#include "engine/network.h"

enum { CHANNELS = 3 };
static const char *const names[] = {"scale", "bias"};
static const nr_shape shape = {1, {CHANNELS}};

/* The model is two pixels of floats, as affine_pixel() reads them. */
static int import(const nr_safetensors *file, nr_model **model, nr_error *error)
{
    float values[NR_COUNT(names)][4] = {0};
    if (file->count != NR_COUNT(names) || !nr_safetensors_find(file, names[0]).values)
        return nr_fail(error, -ENOENT, "a pixel-affine model has two tensors, scale and bias");
    if (nr_safetensors_check(file, error))
        return -EINVAL;
    for (size_t i = 0; i < NR_COUNT(names); i++) {
        nr_stored_tensor tensor = nr_safetensors_find(file, names[i]);
        if (!tensor.values || !nr_shapes_equal(&tensor.shape, &shape))
            return nr_fail(error, -EINVAL, "tensor %s must have the shape %d", names[i], CHANNELS);
        for (size_t c = 0; c < CHANNELS; c++)
            if (!isfinite(values[i][c] = nr_stored_value(&tensor, c)))
                return nr_fail(error, -EINVAL, "tensor %s holds a value that is not finite", names[i]);
    }
    int status = nr_model_allocate(&nr_affine_family, "safetensors", sizeof values, model, error);
    if (!status)
        memcpy((*model)->mapping.data, values, sizeof values);
    return status;
}

static int export(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error)
{
    const size_t each = CHANNELS * sizeof(float);
    cJSON *header = cJSON_CreateObject();
    for (size_t i = 0; i < NR_COUNT(names); i++)
        nr_safetensors_list(header, names[i], &shape, true, i * each, each);
    uint8_t *data = nr_safetensors_begin(header, NR_COUNT(names) * each, file, bytes);
    for (size_t i = 0; data && i < NR_COUNT(names); i++)
        memcpy(data + i * each, model->mapping.data + i * sizeof(vec4), each);
    return data ? 0 : nr_fail_memory(error, "the safetensors file");
}

static int load(nr_network *network, const nr_model *model, nr_error *error)
{
    network->bytes = model->mapping.bytes;
    return nr_network_upload(network, model->mapping.data, model->mapping.bytes, error);
}

static void add_passes(const nr_network *network, nr_pass_list *list, const nr_surfaces *surfaces)
{
    nr_pass_add(list, PASS_AFFINE, surfaces->size, NULL, NULL)->other =
        nr_device_memory(network->buffer.address);
}

const nr_family nr_affine_family = {
    .name = "pixel-affine",
    .purpose = NR_RENDERING,
    .architecture = "pixel-affine.v1",
    .import = import,
    .export = export,
    .load = load,
    .add_passes = add_passes,
};
