#include "engine/model/package/safetensors.h"

#include "base/numbers.h"
#include "base/util.h"

#include <stdlib.h>

#define FORMAT "dlssnr-logical-v18"

enum { LENGTH_BYTES = 8, LARGEST_HEADER = 4 << 20, MOST_TENSORS = NR_MAX_BLOCKS * NR_MAX_BLOCK_TENSORS };

bool nr_safetensors_recognise(const uint8_t *file, size_t bytes)
{
    return bytes > LENGTH_BYTES && file[LENGTH_BYTES] == '{' && nr_load_le(file, LENGTH_BYTES) >> 32 == 0;
}

bool nr_shape_from_json(const cJSON *array, nr_shape *shape)
{
    *shape = (nr_shape){0};
    const cJSON *side;
    cJSON_ArrayForEach (side, array)
        if (shape->rank == NR_MAX_RANK || !nr_json_count(side, &shape->sides[shape->rank++]))
            return false;
    return cJSON_IsArray(array);
}

static void add_counts(cJSON *object, const char *key, const size_t *counts, size_t length)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; array && i < length; i++)
        cJSON_AddItemToArray(array, cJSON_CreateNumber((double)counts[i]));
}

void nr_shape_add_to_json(cJSON *object, const nr_shape *shape)
{
    add_counts(object, "shape", shape->sides, shape->rank);
}

/* Returns whether its shape, type and offsets agree. */
static bool read_entry(const cJSON *entry, nr_stored_tensor *tensor, size_t *start)
{
    nr_shape offsets;
    if (!nr_shape_from_json(nr_member(entry, "shape"), &tensor->shape) ||
        !nr_shape_from_json(nr_member(entry, "data_offsets"), &offsets) || offsets.rank != 2)
        return false;
    tensor->is_float = strcmp(nr_member_text(entry, "dtype"), "F32") == 0;
    tensor->bytes = tensor->is_float ? 4 : 2;
    for (size_t i = 0; i < tensor->shape.rank; i++)
        if (__builtin_mul_overflow(tensor->bytes, tensor->shape.sides[i], &tensor->bytes))
            return false;
    *start = offsets.sides[0];
    return offsets.sides[1] >= *start && offsets.sides[1] - *start == tensor->bytes;
}

int nr_safetensors_check_format(const nr_safetensors *file, nr_error *error)
{
    const cJSON *metadata = nr_member(file->header, NR_SAFETENSORS_METADATA);
    const char *format = nr_member_text(metadata, "format");
    if (strncmp(format, "dlssnr-", 7) != 0 || !nr_is_printable(format))
        return nr_fail(error, -ENOENT, "this safetensors file holds no Neural Rendering model");
    if (strcmp(format, FORMAT) != 0)
        return nr_fail(error, -EINVAL,
                       "the format is %.64s, and only " FORMAT " is read; convert the DLL again", format);
    if (strcmp(nr_member_text(metadata, "fully_logical"), "true") != 0)
        return nr_fail(error, -EINVAL, "the tensors are not marked fully_logical; convert the DLL again");
    return 0;
}

static int check_entry(const nr_safetensors *file, const cJSON *entry, nr_error *error)
{
    const char *name = entry->string, *type = nr_member_text(entry, "dtype");
    nr_stored_tensor tensor;
    size_t start;
    if (!nr_is_printable(name))
        return nr_fail(error, -EINVAL, "the safetensors file is damaged: a name has control characters");
    if (nr_member(file->header, name) != entry)
        return nr_fail(error, -EINVAL, "the safetensors file holds %.64s twice", name);
    if (strcmp(type, "F16") != 0 && strcmp(type, "F32") != 0)
        return nr_fail(error, -EINVAL, "tensor %.64s is neither F16 nor F32", name);
    if (!read_entry(entry, &tensor, &start))
        return nr_fail(error, -EINVAL, "the safetensors file is damaged: the sizes of %.64s disagree", name);
    if (start + tensor.bytes > file->data_bytes)
        return nr_fail(error, -EINVAL,
                       "the safetensors file is cut short, at %.64s; copy or download it again", name);
    return 0;
}

int nr_safetensors_parse(const uint8_t *file, size_t bytes, nr_safetensors *result, nr_error *error)
{
    *result = (nr_safetensors){0};
    if (!nr_safetensors_recognise(file, bytes))
        return nr_fail(error, -EINVAL, "the weights are not a safetensors file");
    size_t length = nr_load_le(file, LENGTH_BYTES);
    if (length > bytes - LENGTH_BYTES)
        return nr_fail(error, -EINVAL, "the safetensors file is cut short; copy or download it again");
    result->header = length <= LARGEST_HEADER ? nr_parse_json_bytes(file + LENGTH_BYTES, length) : NULL;
    result->data = file + LENGTH_BYTES + length;
    if (!result->header)
        return nr_fail(error, -EINVAL, "the safetensors file is damaged: its header is not a JSON object");
    result->data_bytes = bytes - LENGTH_BYTES - length;
    result->count = (size_t)cJSON_GetArraySize(result->header) -
                    (nr_member(result->header, NR_SAFETENSORS_METADATA) != NULL);
    return 0;
}

int nr_safetensors_check(const nr_safetensors *file, nr_error *error)
{
    if (file->count > MOST_TENSORS)
        return nr_fail(error, -EINVAL, "the safetensors file holds more than %d tensors", MOST_TENSORS);
    const cJSON *entry, *metadata = nr_member(file->header, NR_SAFETENSORS_METADATA);
    cJSON_ArrayForEach (entry, file->header)
        if (entry != metadata && check_entry(file, entry, error))
            return -EINVAL;
    return 0;
}

nr_stored_tensor nr_safetensors_find(const nr_safetensors *file, const char *name)
{
    nr_stored_tensor tensor = {0};
    size_t start;
    if (strcmp(name, NR_SAFETENSORS_METADATA) != 0 &&
        read_entry(nr_member(file->header, name), &tensor, &start) &&
        start + tensor.bytes <= file->data_bytes)
        tensor.values = file->data + start;
    return tensor;
}

float nr_stored_value(const nr_stored_tensor *tensor, size_t index)
{
    return tensor->is_float ? nr_bits_float((uint32_t)nr_load_le(tensor->values + 4 * index, 4))
                            : nr_half_at(tensor->values, index);
}

void nr_safetensors_list(cJSON *header, const char *name, const nr_shape *shape, bool is_float, size_t offset,
                         size_t bytes)
{
    cJSON *entry = cJSON_AddObjectToObject(header, name);
    cJSON_AddStringToObject(entry, "dtype", is_float ? "F32" : "F16");
    nr_shape_add_to_json(entry, shape);
    add_counts(entry, "data_offsets", (const size_t[]){offset, offset + bytes}, 2);
}

uint8_t *nr_safetensors_begin(cJSON *header, size_t data_bytes, uint8_t **file, size_t *bytes)
{
    char *text = cJSON_PrintUnformatted(header);
    cJSON_Delete(header);
    size_t length = text ? nr_round_up(strlen(text), LENGTH_BYTES) : 0;
    *bytes = LENGTH_BYTES + length + data_bytes;
    *file = text ? malloc(*bytes) : NULL;
    if (*file) {
        nr_store_le(*file, length, LENGTH_BYTES);
        memset(*file + LENGTH_BYTES, ' ', length);
        memcpy(*file + LENGTH_BYTES, text, strlen(text)); // NOLINT(bugprone-not-null-terminated-result)
    }
    cJSON_free(text);
    return *file ? *file + LENGTH_BYTES + length : NULL;
}

static size_t lay_out_type(const nr_model *model, bool is_float, size_t offset, cJSON *header, uint8_t *data)
{
    for (uint32_t block = 0; block < model->block_count; block++) {
        nr_logical_tensors all = nr_logical_tensors_of(model, block);
        for (const nr_logical_tensor *tensor = all.at; tensor < all.at + all.count; tensor++) {
            if (tensor->is_float != is_float)
                continue;
            if (data)
                nr_logical_read(tensor, data + offset);
            else
                nr_safetensors_list(header, tensor->name, &tensor->shape, is_float, offset,
                                    nr_logical_bytes(tensor));
            offset += nr_logical_bytes(tensor);
        }
    }
    return offset;
}

/* Floats come first, so that every tensor is aligned. It fills in `header` or `data`, and returns the size of
 * the data. */
static size_t lay_out(const nr_model *model, cJSON *header, uint8_t *data)
{
    return lay_out_type(model, false, lay_out_type(model, true, 0, header, data), header, data);
}

int nr_safetensors_build(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error)
{
    cJSON *header = cJSON_CreateObject(),
          *metadata = cJSON_AddObjectToObject(header, NR_SAFETENSORS_METADATA);
    cJSON_AddStringToObject(metadata, "format", FORMAT);
    cJSON_AddStringToObject(metadata, "fully_logical", "true");
    uint8_t *data = nr_safetensors_begin(header, lay_out(model, header, NULL), file, bytes);
    if (!data)
        return nr_fail_memory(error, "the safetensors file");
    lay_out(model, NULL, data);
    return 0;
}
