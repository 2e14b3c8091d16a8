#include "engine/model/model.h"

#include "base/util.h"
#include "engine/model/bind.h"
#include "engine/model/numbers.h"
#include "engine/model/pe.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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
    return nr_fail(error, -EINVAL,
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
    return nr_fail(error, -EINVAL, "this is neither nvngx_dlssnr.dll nor a weight container");
}

int nr_model_parse(const uint8_t *file, size_t bytes, nr_network_choice choice, nr_model **result,
                   nr_error *error)
{
    const char *resource = NULL;
    if (!nr_container_recognise(file, bytes)) {
        if (!nr_pe_recognise(file, bytes))
            return refuse_unknown(file, bytes, error);
        if (take_from_dll(&file, &bytes, choice, &resource, error))
            return -EINVAL;
    }

    nr_model *model = calloc(1, sizeof *model);
    if (!model)
        return nr_fail_memory(error, "the model");
    model->resource = resource;
    if (nr_container_parse(file, bytes, &model->container, error) || nr_model_bind(model, error)) {
        nr_model_close(model);
        return -EINVAL;
    }
    *result = model;
    return 0;
}

int nr_model_adopt(void *mapping, size_t bytes, nr_network_choice choice, nr_model **model, nr_error *error)
{
    int status = nr_model_parse(mapping, bytes, choice, model, error);
    if (status) {
        munmap(mapping, bytes);
        return status;
    }
    (*model)->mapping = mapping;
    (*model)->mapping_bytes = bytes;
    return 0;
}

static int map_file(int fd, void **mapping, size_t *bytes, nr_error *error)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return nr_fail_errno(error, "cannot read the model");
    if (!S_ISREG(status.st_mode))
        return nr_fail(error, -EINVAL, "this is not a regular file; name nvngx_dlssnr.dll or a container");
    if (status.st_size == 0)
        return nr_fail(error, -EINVAL, "the file is empty; its download may have been cut short");
    *bytes = (size_t)status.st_size;
    *mapping = mmap(NULL, *bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    return *mapping == MAP_FAILED ? nr_fail_errno(error, "cannot read the model") : 0;
}

static int open_file(const char *path, nr_network_choice choice, nr_model **model, nr_error *error)
{
    /* Non-blocking, or a FIFO would hang here before it could be refused. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nr_fail_errno(error, "cannot open the model");
    void *mapping = NULL;
    size_t bytes = 0;
    int status = map_file(fd, &mapping, &bytes, error);
    close(fd);
    return status ? status : nr_model_adopt(mapping, bytes, choice, model, error);
}

int nr_model_open(const char *path, nr_network_choice choice, nr_model **model, nr_error *error)
{
    int status = open_file(path, choice, model, error);
    if (status)
        nr_error_prefix(error, "%s", path);
    return status;
}

void nr_model_close(nr_model *model)
{
    if (model && model->mapping)
        munmap(model->mapping, model->mapping_bytes);
    free(model);
}

float nr_part_value(const nr_block *block, nr_part_id id, size_t index)
{
    const uint8_t *data = nr_part_data(block, id);
    if (block->layout.parts[id].type == NR_FLOAT_VECTOR)
        return nr_bits_float((uint32_t)nr_load_le(data + 4 * index, 4));
    return nr_half_to_float((uint16_t)nr_load_le(data + 2 * index, 2));
}

float nr_model_blend_scale(const nr_model *model)
{
    return nr_part_value(&model->blocks[model->block_count - 1], NR_BLEND_SCALE, 0);
}

nr_sha256 nr_sha256_of(const void *data, size_t bytes)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    SHA256(data, bytes, digest);
    nr_sha256 result;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(result.hex + 2 * i, 3, "%02x", digest[i]);
    return result;
}

nr_sha256 nr_model_digest(const nr_model *model)
{
    return nr_sha256_of(model->container.data, model->container.bytes);
}

const char *nr_vendor_network(const nr_sha256 *digest)
{
    for (size_t i = 0; i < NR_COUNT(vendor_networks); i++)
        if (strcmp(digest->hex, vendor_networks[i].sha256) == 0)
            return vendor_networks[i].name;
    return NULL;
}
