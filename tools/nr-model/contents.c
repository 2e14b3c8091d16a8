#include "tools/nr-model/contents.h"

#include "base/numbers.h"
#include "base/util.h"
#include "engine/families/family.h"
#include "engine/model/package/fatbin.h"
#include "engine/model/package/safetensors.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct tally {
    double least, most, sum, squares;
    size_t count, finite, zeros;
} tally;

static void count_value(tally *all, float value, size_t times)
{
    all->count += times;
    if (!times || !isfinite(value))
        return;
    all->least = all->finite ? fmin(all->least, value) : value;
    all->most = all->finite ? fmax(all->most, value) : value;
    all->sum += (double)times * value;
    all->squares += (double)times * value * value;
    all->finite += times;
    all->zeros += value == 0 ? times : 0;
}

static tally tally_of(const nr_logical_tensor *tensor)
{
    tally all = {0};
    if (tensor->block->layout.parts[tensor->part].type != NR_E4M3_MATRIX) {
        for (size_t i = 0; i < tensor->count; i++)
            count_value(&all, nr_logical_value(tensor, i), 1);
        return all;
    }
    const uint8_t *codes = nr_part_data(tensor->block, tensor->part);
    size_t times[256] = {0};
    for (size_t i = 0; i < tensor->count; i++)
        times[codes[i]]++;
    for (size_t code = 0; code < NR_COUNT(times); code++)
        count_value(&all, nr_e4m3_to_float((uint8_t)code), times[code]);
    return all;
}

static cJSON *describe_tensor(const char *name, const nr_shape *shape, const char *stored, tally all)
{
    double finite = (double)NR_MAX(all.finite, 1);
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "name", name);
    nr_shape_add_to_json(entry, shape);
    cJSON_AddStringToObject(entry, "stored", stored);
    cJSON_AddNumberToObject(entry, "min", all.least);
    cJSON_AddNumberToObject(entry, "max", all.most);
    cJSON_AddNumberToObject(entry, "mean", all.sum / finite);
    cJSON_AddNumberToObject(entry, "rms", sqrt(all.squares / finite));
    cJSON_AddNumberToObject(entry, "zeros", (double)all.zeros);
    cJSON_AddNumberToObject(entry, "not_finite", (double)(all.count - all.finite));
    return entry;
}

static void describe_exported(const nr_model *model, cJSON *array)
{
    nr_mapping file = {0};
    nr_safetensors tensors = {0};
    if (model->family->export(model, &file.data, &file.bytes, NULL) == 0)
        nr_safetensors_parse(file.data, file.bytes, &tensors, NULL);
    const cJSON *entry;
    cJSON_ArrayForEach (entry, tensors.header) {
        const nr_stored_tensor tensor = nr_safetensors_find(&tensors, entry->string);
        tally all = {0};
        for (size_t i = 0; i < tensor.bytes / (tensor.is_float ? 4 : 2); i++)
            count_value(&all, nr_stored_value(&tensor, i), 1);
        if (tensor.values)
            cJSON_AddItemToArray(
                array, describe_tensor(entry->string, &tensor.shape, tensor.is_float ? "f32" : "f16", all));
    }
    cJSON_Delete(tensors.header);
    free(file.data);
}

cJSON *nr_describe_tensors(const nr_model *model)
{
    cJSON *array = cJSON_CreateArray();
    if (array && !model->container.data)
        describe_exported(model, array);
    for (uint32_t block = 0; array && block < model->block_count; block++) {
        nr_logical_tensors all = nr_logical_tensors_of(model, block);
        for (const nr_logical_tensor *each = all.at; each < all.at + all.count; each++) {
            bool is_coded = each->block->layout.parts[each->part].type == NR_E4M3_MATRIX;
            const char *stored = is_coded ? "e4m3" : each->is_float ? "f32" : "f16";
            cJSON_AddItemToArray(array, describe_tensor(each->name, &each->shape, stored, tally_of(each)));
        }
    }
    return array;
}

static nr_span dll_of(const nr_model *model)
{
    return (nr_span){model->mapping.data, model->resource ? model->mapping.bytes : 0};
}

static cJSON *describe_entry(const nr_fatbin_entry *entry)
{
    char text[1024];
    cJSON *result = cJSON_CreateObject();
    snprintf(text, sizeof text, "%s_%u", entry->is_ptx ? "compute" : "sm", entry->target);
    cJSON_AddStringToObject(result, "target", text);
    char *ptx = nr_fatbin_ptx(entry);
    cJSON *kernels = ptx ? cJSON_AddArrayToObject(result, "kernels") : NULL;
    nr_span name;
    for (const char *rest = ptx; kernels && nr_ptx_next_kernel(&rest, &name);) {
        snprintf(text, sizeof text, "%.*s", (int)name.bytes, (const char *)name.data);
        cJSON_AddItemToArray(kernels, cJSON_CreateString(text));
    }
    free(ptx);
    return result;
}

cJSON *nr_describe_fatbins(const nr_model *model)
{
    cJSON *array = cJSON_CreateArray();
    for (nr_span rest = dll_of(model), fatbin; array && nr_fatbin_next(&rest, &fatbin);) {
        cJSON *result = cJSON_CreateObject();
        cJSON_AddNumberToObject(result, "offset", (double)(fatbin.data - model->mapping.data));
        cJSON_AddNumberToObject(result, "bytes", (double)fatbin.bytes);
        cJSON *targets = cJSON_AddArrayToObject(result, "entries");
        nr_fatbin_entry entry;
        for (nr_span entries = nr_fatbin_entries(fatbin); targets && nr_fatbin_next_entry(&entries, &entry);)
            cJSON_AddItemToArray(targets, describe_entry(&entry));
        cJSON_AddItemToArray(array, result);
    }
    return array;
}

static int extract(nr_span fatbin, unsigned number, const char *folder, nr_error *error)
{
    char name[64];
    snprintf(name, sizeof name, "%u.fatbin", number);
    int status = nr_write_file(nr_path_in(folder, name).text, fatbin.data, fatbin.bytes, error);
    nr_fatbin_entry entry;
    for (nr_span entries = nr_fatbin_entries(fatbin); !status && nr_fatbin_next_entry(&entries, &entry);) {
        char *ptx = nr_fatbin_ptx(&entry);
        snprintf(name, sizeof name, "%u.compute_%u.ptx", number, entry.target);
        if (ptx)
            status = nr_write_file(nr_path_in(folder, name).text, ptx, strlen(ptx), error);
        free(ptx);
    }
    return status;
}

int nr_extract_fatbins(const nr_model *model, const char *folder, nr_error *error)
{
    unsigned count = 0;
    int status = 0;
    for (nr_span rest = dll_of(model), fatbin; !status && nr_fatbin_next(&rest, &fatbin); count++) {
        if (count == 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return nr_fail_errno(error, "cannot make %s", folder);
        status = extract(fatbin, count, folder, error);
    }
    return count ? status : nr_fail(error, -ENOENT, "this model has no fatbinaries to extract");
}
