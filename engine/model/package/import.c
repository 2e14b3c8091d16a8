#include "engine/model/package/import.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

/* A block's channels, or 0 for the bridge. Either of two tensors tells, so that a missing one gets named. */
static size_t channels_of(const nr_safetensors *file, uint32_t block)
{
    static const char *const suffixes[] = {"layer0.qkv_weight", "layer0.attn_cos_skip", "layer2.qkv_weight",
                                           "layer1.ffn_cos_skip"};
    for (size_t i = 0; i < NR_COUNT(suffixes); i++) {
        char name[64];
        snprintf(name, sizeof name, "block%u.%s", block, suffixes[i]);
        nr_stored_tensor tensor = nr_safetensors_find(file, name);
        if (tensor.values)
            return tensor.shape.sides[0];
    }
    return 0;
}

static uint32_t run_length(const nr_safetensors *file, uint32_t first, int level)
{
    uint32_t length = 0;
    while (length < NR_MAX_DEPTH && channels_of(file, first + length) == (size_t)NR_HEAD_CHANNELS << level)
        length++;
    return length;
}

static nr_depths infer_depths(const nr_safetensors *file)
{
    nr_depths depths = {0};
    uint32_t next = 1;
    for (int stage = 0; stage < NR_STAGES; stage++) {
        depths.stage[stage] = NR_MAX(run_length(file, next, stage), (uint32_t)(stage < 2));
        if (!depths.stage[stage])
            return depths;
        next += depths.stage[stage];
    }
    depths.globals = run_length(file, next, NR_STAGES);
    return depths;
}

static int fill_block(const nr_safetensors *file, const nr_logical_tensors *all, size_t *rounded,
                      nr_error *error)
{
    for (const nr_logical_tensor *tensor = all->at; tensor < all->at + all->count; tensor++) {
        nr_stored_tensor stored = nr_safetensors_find(file, tensor->name);
        if (!stored.values)
            return nr_fail(error, -EINVAL, "the weights lack tensor %s", tensor->name);
        if (!nr_shapes_equal(&stored.shape, &tensor->shape))
            return nr_fail(error, -EINVAL, "tensor %s must have the shape %s", tensor->name,
                           nr_shape_format(&tensor->shape).text);
        if (stored.is_float != tensor->is_float)
            return nr_fail(error, -EINVAL, "tensor %s must be %s", tensor->name,
                           tensor->is_float ? "F32" : "F16");
        *rounded += nr_logical_write(tensor, stored.values);
    }
    return 0;
}

static bool has_place(const nr_model *model, const char *name)
{
    unsigned long block = strncmp(name, "block", 5) == 0 ? strtoul(name + 5, NULL, 10) : NR_MAX_BLOCKS;
    nr_logical_tensors all = {0};
    if (block < model->block_count)
        all = nr_logical_tensors_of(model, (uint32_t)block);
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.at[i].name, name) == 0)
            return true;
    return false;
}

static int fill(const nr_safetensors *file, nr_model *model, nr_error *error)
{
    size_t rounded = 0;
    for (uint32_t block = 0; block < model->block_count; block++) {
        nr_logical_tensors all = nr_logical_tensors_of(model, block);
        if (fill_block(file, &all, &rounded, error))
            return -EINVAL;
    }
    const cJSON *entry;
    cJSON_ArrayForEach (entry, file->header)
        if (nr_safetensors_find(file, entry->string).values && !has_place(model, entry->string))
            return nr_fail(error, -EINVAL, "tensor %.64s has no place in a network of depths %s",
                           entry->string, nr_depths_format(&model->depths).text);
    if (rounded)
        nr_error_set(&model->warning,
                     "%zu of the model's weights were not E4M3 values, and have been rounded", rounded);
    return 0;
}

int nr_model_import(const nr_safetensors *file, nr_model **result, nr_error *error)
{
    int status = nr_safetensors_check_format(file, error);
    if (status || (status = nr_safetensors_check(file, error)))
        return status;
    nr_depths depths = infer_depths(file);
    nr_model *model = NULL;
    status = nr_model_blank(&depths, &model, error);
    if (!status)
        status = fill(file, model, error);
    if (status) {
        nr_model_close(model);
        return status;
    }
    model->origin = "safetensors";
    *result = model;
    return 0;
}
