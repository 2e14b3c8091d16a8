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

/* Sets `data_bytes` only if the file is whole. The driver itself ignores the data of its other versions. */
static uint8_t *load(const char *path, size_t *data_bytes)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size <= (off_t)sizeof(header) ||
        about.st_size > LARGEST_CACHE)
        return NULL;
    size_t bytes = (size_t)about.st_size;
    FILE *file = fopen(path, "rbe");
    uint8_t *all = malloc(bytes);
    if (file && all && fread(all, 1, bytes, file) == bytes) {
        header wanted = header_for(all + sizeof wanted, bytes - sizeof wanted);
        if (memcmp(all, &wanted, sizeof wanted) == 0)
            *data_bytes = bytes - sizeof wanted;
    }
    if (file)
        fclose(file);
    return all;
}

void nr_pipeline_cache_open(nr_pipeline_cache *cache, const nr_vulkan_device *device, const char *kernels)
{
    *cache = (nr_pipeline_cache){0};
    choose_path(cache, &device->traits.properties, kernels);
    size_t bytes = 0;
    uint8_t *file = load(cache->path, &bytes);
    if (bytes)
        memcpy(cache->loaded_digest, file + offsetof(header, digest), sizeof cache->loaded_digest);
    const VkPipelineCacheCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                            .initialDataSize = bytes,
                                            .pInitialData = bytes ? file + sizeof(header) : NULL};
    if (vkCreatePipelineCache(device->handle, &info, NULL, &cache->handle) != VK_SUCCESS)
        cache->handle = VK_NULL_HANDLE;
    free(file);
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
