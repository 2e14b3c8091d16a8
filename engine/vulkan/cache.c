#include "engine/vulkan/cache.h"

#include "base/file.h"
#include "base/util.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LARGEST_CACHE = 256 << 20 };

/* Some drivers crash on damaged data, so it has a digest. */
typedef struct header {
    char format[32];
    uint8_t digest[SHA256_DIGEST_LENGTH];
} header;

static header header_for(const uint8_t *data, size_t bytes)
{
    header result = {"nr-server pipelines 1 " NR_VERSION};
    SHA256(data, bytes, result.digest);
    return result;
}

static void choose_path(nr_pipeline_cache *cache, const VkPhysicalDeviceProperties *device,
                        const char *kernels)
{
    const char *base = getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || base[0] != '/') {
        base = getenv("HOME");
        below = "/.cache";
    }
    if (!base || base[0] != '/' ||
        snprintf(cache->path, sizeof cache->path, "%s%s/nr-server/vulkan-%04x-%04x-%s", base, below,
                 device->vendorID, device->deviceID, kernels) >= (int)sizeof cache->path)
        cache->path[0] = '\0';
}

/* The driver itself ignores the data of its other versions. */
static bool is_whole(const nr_mapping *file)
{
    if (file->bytes <= sizeof(header) || file->bytes > LARGEST_CACHE)
        return false;
    header wanted = header_for(file->data + sizeof wanted, file->bytes - sizeof wanted);
    return memcmp(file->data, &wanted, sizeof wanted) == 0;
}

void nr_pipeline_cache_open(nr_pipeline_cache *cache, const nr_vulkan_device *device, const char *kernels)
{
    *cache = (nr_pipeline_cache){0};
    choose_path(cache, &device->traits.properties, kernels);
    VkPipelineCacheCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    nr_mapping file = {0};
    if (nr_map_file(cache->path, "the cache", &file, NULL) == 0 && is_whole(&file)) {
        memcpy(cache->loaded_digest, file.data + offsetof(header, digest), sizeof cache->loaded_digest);
        info.initialDataSize = file.bytes - sizeof(header);
        info.pInitialData = file.data + sizeof(header);
    }
    if (vkCreatePipelineCache(device->handle, &info, NULL, &cache->handle) != VK_SUCCESS)
        cache->handle = VK_NULL_HANDLE;
    nr_unmap(&file);
}

static void make_folders_above(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static void save(nr_pipeline_cache *cache, VkDevice device)
{
    size_t bytes = 0;
    if (vkGetPipelineCacheData(device, cache->handle, &bytes, NULL) != VK_SUCCESS)
        return;
    uint8_t *all = malloc(sizeof(header) + bytes);
    if (all && vkGetPipelineCacheData(device, cache->handle, &bytes, all + sizeof(header)) == VK_SUCCESS) {
        header made = header_for(all + sizeof made, bytes);
        memcpy(all, &made, sizeof made);
        if (memcmp(made.digest, cache->loaded_digest, sizeof made.digest) != 0) {
            make_folders_above(cache->path);
            nr_write_file(cache->path, all, sizeof made + bytes, NULL);
        }
    }
    free(all);
}

void nr_pipeline_cache_close(nr_pipeline_cache *cache, const nr_vulkan_device *device)
{
    if (cache->handle && cache->path[0])
        save(cache, device->handle);
    vkDestroyPipelineCache(device->handle, cache->handle, NULL);
}
