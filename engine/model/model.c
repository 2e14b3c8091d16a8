#include "engine/model/model.h"

#include "base/numbers.h"
#include "base/util.h"
#include "engine/families/family.h"
#include "engine/model/bind.h"
#include "engine/model/pe.h"

#include <stdlib.h>
#include <sys/mman.h>

static const struct vendor_network {
    const char *name, *resource, *sha256;
} vendor_networks[] = {
    {"large", "WEIGHTS_HT", "836f445d06ecd2e59bb9f17b84b91c143396fd76ccda1c9dc7fe81d5edd548f4"},
    {"small", "WEIGHTS_CC_SMALL_FP8", "f743e8eb320f42bc9bdc992ee2bf51f7bb7c8688ced4ecf5ce6807ec4eef7962"},
};

/* Narrows `data` and `bytes` from a DLL to the container inside it. */
static int take_from_dll(const uint8_t **data, size_t *bytes, nr_network_choice choice, const char **resource,
                         nr_error *error)
{
    const uint8_t *file = *data;
    size_t file_bytes = *bytes, first = choice == NR_NETWORK_SMALL;
    for (size_t i = 0; i < NR_COUNT(vendor_networks); i++) {
        const struct vendor_network *network = &vendor_networks[first ^ i];
        int status = nr_pe_find_resource(file, file_bytes, network->resource, data, bytes, error);
        if (status == -ENOENT)
            continue;
        if (status == 0 && i > 0 && choice != NR_NETWORK_ANY)
            return nr_fail(error, -EINVAL, "this DLL holds only the %s network; use --network %s",
                           network->name, network->name);
        *resource = network->resource;
        return status;
    }
    return nr_fail(error, -ENOENT,
                   "this DLL holds no Neural Rendering weights; the file needed is nvngx_dlssnr.dll "
                   "(nvngx_dlss.dll and nvngx_dlssg.dll are other features)");
}

static int refuse_unknown(const uint8_t *file, size_t bytes, nr_error *error)
{
    static const char *const archives[] = {"PK\3\4", "7z\xbc\xaf", "Rar!", "\x1f\x8b\x08"};
    for (size_t i = 0; i < NR_COUNT(archives); i++)
        if (bytes >= strlen(archives[i]) && memcmp(file, archives[i], strlen(archives[i])) == 0)
            return nr_fail(error, -EINVAL,
                           "this is an archive; unpack it and name the nvngx_dlssnr.dll inside");
    if (bytes > 0 && file[0] == '{')
        return nr_fail(error, -EINVAL, "this is JSON; if it is a model's manifest, name its folder");
    return nr_fail(error, -ENOENT,
                   "this is neither nvngx_dlssnr.dll nor a weight container nor a safetensors file");
}

int nr_model_parse(const uint8_t *file, size_t bytes, nr_network_choice choice, nr_model **result,
                   nr_error *error)
{
    const char *resource = NULL;
    if (!nr_container_recognise(file, bytes)) {
        if (!nr_pe_recognise(file, bytes))
            return refuse_unknown(file, bytes, error);
        int status = take_from_dll(&file, &bytes, choice, &resource, error);
        if (status)
            return status;
    }

    nr_model *model = calloc(1, sizeof *model);
    if (!model)
        return nr_fail_memory(error, "the model");
    model->family = &nr_transformer_family;
    model->resource = resource;
    model->origin = resource ? "DLL" : "container";
    if (nr_container_parse(file, bytes, &model->container, error) || nr_model_bind(model, error)) {
        nr_model_close(model);
        return -EINVAL;
    }
    *result = model;
    return 0;
}

int nr_model_adopt(nr_mapping mapping, nr_network_choice choice, nr_model **model, nr_error *error)
{
    int status = nr_model_parse(mapping.data, mapping.bytes, choice, model, error);
    if (status)
        nr_unmap(&mapping);
    else
        (*model)->mapping = mapping;
    return status;
}

/* Frames every record, and returns the container's size. With no memory it only measures. */
static size_t frame_records(const nr_depths *depths, uint8_t *container)
{
    nr_block_shape shapes[NR_MAX_BLOCKS];
    uint32_t count = nr_topology(depths, shapes);
    size_t size = NR_CONTAINER_HEADER_BYTES;
    for (uint32_t index = 0; index < count; index++) {
        nr_block_layout layout;
        nr_block_layout_of(&shapes[index], &layout);
        for (uint32_t record = 0; record < layout.records; record++) {
            nr_record_name name = nr_record_name_of(index, shapes[index].kind, record);
            if (container)
                nr_record_frame(container + size, name.text, layout.record_bytes[record]);
            size += nr_record_framed_bytes(name.text, layout.record_bytes[record]);
        }
    }
    return size;
}

int nr_model_blank(const nr_depths *depths, nr_model **model, nr_error *error)
{
    nr_mapping container;
    int status = nr_container_allocate(frame_records(depths, NULL), &container, error);
    if (status)
        return status;
    frame_records(depths, container.data);
    return nr_model_adopt(container, NR_NETWORK_ANY, model, error);
}

int nr_model_allocate(const nr_family *family, const char *origin, size_t bytes, nr_model **result,
                      nr_error *error)
{
    nr_model *model = calloc(1, sizeof *model);
    void *data =
        model ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (data == MAP_FAILED) {
        free(model);
        return nr_fail_memory(error, "the model");
    }
    model->family = family;
    model->origin = origin;
    model->mapping = (nr_mapping){data, bytes};
    *result = model;
    return 0;
}

nr_purpose nr_model_purpose(const nr_model *model)
{
    return model->family->purpose;
}

void nr_model_close(nr_model *model)
{
    if (model)
        nr_unmap(&model->mapping);
    free(model);
}

const char *nr_model_warning(const nr_model *model)
{
    return model->warning.message;
}

float nr_part_value(const nr_block *block, nr_part_id id, size_t index)
{
    const uint8_t *data = nr_part_data(block, id);
    if (block->layout.parts[id].type == NR_FLOAT_VECTOR)
        return nr_bits_float((uint32_t)nr_load_le(data + 4 * index, 4));
    return nr_half_at(data, index);
}

static bool reads_feature(const nr_model *model, size_t feature)
{
    enum { MARKED_CHANNELS = 4 };
    for (size_t channel = 0; channel < MARKED_CHANNELS; channel++)
        if (nr_part_value(model->blocks, NR_ADAPTER, nr_half_index(NR_HEAD_CHANNELS, feature, channel)) != 0)
            return true;
    return false;
}

bool nr_model_is_conditioned(const nr_model *model)
{
    return !reads_feature(model, 0) && !reads_feature(model, 1) && !reads_feature(model, 2) &&
           reads_feature(model, NR_FEATURES - 1);
}

float nr_model_blend_scale(const nr_model *model)
{
    return nr_part_value(&model->blocks[model->block_count - 1], NR_BLEND_SCALE, 0);
}

nr_sha256 nr_model_digest(const nr_model *model)
{
    return model->container.data ? nr_sha256_of(model->container.data, model->container.bytes)
                                 : nr_sha256_of(model->mapping.data, model->mapping.bytes);
}

const char *nr_vendor_network(const nr_sha256 *digest)
{
    for (size_t i = 0; i < NR_COUNT(vendor_networks); i++)
        if (strcmp(digest->hex, vendor_networks[i].sha256) == 0)
            return vendor_networks[i].name;
    return NULL;
}
