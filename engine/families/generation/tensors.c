/* The frame generation weights as MLX-DLSS's safetensors file. */
#include "base/util.h"
#include "engine/families/family.h"
#include "engine/families/generation/layers.h"

#include <stdio.h>

typedef struct tensor {
    char name[48];
    nr_shape shape;
    size_t count;
    uint8_t *halves;
} tensor;

static tensor tensor_of(const nr_model *model, const nr_generation_layer *layer, bool is_bias)
{
    tensor made = {
        "", {4, {layer->outputs, layer->inputs, 3, 3}}, nr_layer_weights(layer), nr_layer_data(model, layer)};
    if (is_bias)
        made = (tensor){"", {1, {layer->outputs}}, layer->outputs, made.halves + 2 * made.count};
    snprintf(made.name, sizeof made.name, "%s.%s", layer->name, is_bias ? "bias" : "weight");
    return made;
}

static int fill(const nr_safetensors *file, const tensor *wanted, size_t *rounded, nr_error *error)
{
    const nr_stored_tensor stored = nr_safetensors_find(file, wanted->name);
    if (!stored.values)
        return nr_fail(error, -EINVAL, "the weights lack tensor %s", wanted->name);
    if (!nr_shapes_equal(&stored.shape, &wanted->shape))
        return nr_fail(error, -EINVAL, "tensor %s must have the shape %s", wanted->name,
                       nr_shape_format(&wanted->shape).text);
    for (size_t i = 0; i < wanted->count; i++) {
        float value = nr_stored_value(&stored, i);
        if (!(fabsf(value) <= NR_HALF_MAX))
            return nr_fail(error, -EINVAL, "tensor %s holds a value that is not a finite half", wanted->name);
        nr_store_le(wanted->halves + 2 * i, nr_float_to_half(value), 2);
        *rounded += nr_half_to_float(nr_float_to_half(value)) != value;
    }
    return 0;
}

/* Other tensors are passed over: the extractor also writes a network that video never needs. */
int nr_generation_import(const nr_safetensors *file, nr_model **result, nr_error *error)
{
    if (!nr_member(file->header, "block0.stem0.weight") && !nr_member(file->header, "block1.bot1.weight"))
        return nr_fail(error, -ENOENT,
                       "this safetensors file holds no frame generation model; name one that was made from "
                       "nvngx_dlssg.dll, or that DLL");
    nr_model *model = NULL;
    size_t rounded = 0;
    int status = nr_safetensors_check(file, error);
    if (!status)
        status = nr_model_allocate(&nr_generation_family, "safetensors", 2 * (size_t)NR_GENERATION_VALUES,
                                   &model, error);
    for (size_t i = 0; !status && i < 2 * (size_t)NR_GENERATION_LAYERS; i++) {
        const tensor wanted = tensor_of(model, &nr_generation_layers[i / 2], i % 2);
        status = fill(file, &wanted, &rounded, error);
    }
    if (status) {
        nr_model_close(model);
        return status;
    }
    if (rounded)
        nr_error_set(&model->warning, "%zu of the model's weights were not halves, and have been rounded",
                     rounded);
    *result = model;
    return 0;
}

int nr_generation_export(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error)
{
    cJSON *header = cJSON_CreateObject(),
          *metadata = cJSON_AddObjectToObject(header, NR_SAFETENSORS_METADATA);
    cJSON_AddStringToObject(metadata, "format", "dlssg-framegen-dense-v1");
    cJSON_AddStringToObject(metadata, "layout", "dense [Cout,Cin,kh,kw] fp16");
    for (size_t i = 0; i < 2 * (size_t)NR_GENERATION_LAYERS; i++) {
        const tensor each = tensor_of(model, &nr_generation_layers[i / 2], i % 2);
        nr_safetensors_list(header, each.name, &each.shape, false,
                            (size_t)(each.halves - model->mapping.data), 2 * each.count);
    }
    uint8_t *data = nr_safetensors_begin(header, model->mapping.bytes, file, bytes);
    if (!data)
        return nr_fail_memory(error, "the safetensors file");
    memcpy(data, model->mapping.data, model->mapping.bytes);
    return 0;
}
