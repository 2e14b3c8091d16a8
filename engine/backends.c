/* The backends that this build has. */
#include "engine/backend.h"

const nr_backend *nr_backend_of(nr_backend_kind kind)
{
#ifdef NR_WITH_CUDA
    if (kind == NR_BACKEND_CUDA)
        return &nr_cuda_backend;
#endif
#ifdef NR_WITH_VULKAN
    if (kind == NR_BACKEND_VULKAN)
        return &nr_vulkan_backend;
#endif
    return kind == NR_BACKEND_CPU ? &nr_cpu_backend : NULL;
}
