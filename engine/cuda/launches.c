#include "engine/cuda/launches.h"

#include "base/util.h"
#include "engine/cuda/weights.h"
#include "engine/gpu/instruction_test.h"

static nr_grid grid_of(nr_kernel kernel, const launch_arguments *all)
{
    int groups = all->target.groups;
    nr_grid grid;
    switch (kernel) {
    case NR_KERNEL_split_paths:
        return nr_product_grid(all, PAIR_TILES, groups, PATH_GROUPS * WIDE_WARPS);
    case NR_KERNEL_split_attention:
        return nr_window_grid(all, (uint32_t)groups / WIDE_WARPS);
    case NR_KERNEL_product:
        return nr_product_grid(all, PRODUCT_TILES, groups, WIDE_WARPS);
    case NR_KERNEL_global_hidden:
        return nr_product_grid(all, PRODUCT_TILES, groups, HIDDEN_GROUPS * WIDE_WARPS);
    case NR_KERNEL_global_qkv:
        grid = nr_product_grid(all, RUN_TILES, groups, WIDE_WARPS);
        return (nr_grid){grid.x * RUN_TILES / PAIR_TILES, grid.y, grid.z};
    case NR_KERNEL_global_attention:
        return nr_product_grid(all, PAIR_TILES * WIDE_WARPS, groups, 1);
    case NR_KERNEL_merge:
        return nr_pixel_grid(all, (nr_size){TILE_SIDE, TILE_SIDE}, (uint32_t)groups);
    case NR_KERNEL_instructions:
        return nr_product_grid(all, 1, 1, 1);
    default:
        return kernel <= NR_KERNEL_window256 ? nr_window_grid(all, 1)
                                             : nr_pixel_grid(all, (nr_size){LANES, PIXEL_ROWS}, 1);
    }
}

void nr_cuda_launch(nr_cuda_calls *calls, const nr_cuda_device *device, const nr_launch *launch)
{
    const nr_cuda_kernel *kernel = &device->kernels[launch->kernel];
    nr_grid grid = grid_of(launch->kernel, &launch->arguments);
    void *parameters[] = {(void *)&launch->arguments};
    NR_CUDA(calls, cuLaunchKernel, kernel->function, grid.x, grid.y, grid.z, kernel->threads, 1, 1,
            kernel->shared_bytes, device->work, parameters, NULL);
}

void nr_cuda_launch_step(nr_cuda_calls *calls, const nr_cuda_device *device, const nr_schedule *schedule,
                         uint32_t step)
{
    nr_launches launches = nr_schedule_step(schedule, step);
    for (uint32_t i = 0; i < launches.count; i++)
        nr_cuda_launch(calls, device, &launches.at[i]);
}

static int copy(void *context, uint64_t address, void *host, size_t bytes, nr_direction direction,
                nr_error *error)
{
    const nr_cuda_device *device = context;
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    if (direction == NR_TO_DEVICE)
        NR_CUDA(&calls, cuMemcpyHtoDAsync, address, host, bytes, device->work);
    else
        NR_CUDA(&calls, cuMemcpyDtoHAsync, host, address, bytes, device->work);
    return NR_CUDA(&calls, cuStreamSynchronize, device->work);
}

/* shaders/cuda/fragments.cuh describes the order. */
static size_t place_in_fragment(size_t token, size_t channel, bool halves)
{
    size_t lane = token % 8 * 4 + channel % 8 / 2, r = token / 8, j = channel / 8;
    return halves ? (j / 2 * PLANE_BYTES + lane * 16 + j % 2 * 8 + r * 4) / 2
                  : lane * 16 + j / 2 * 8 + r * 4 + j % 2 * 2;
}

nr_gpu_copier nr_cuda_copier(const nr_cuda_device *device)
{
    return (nr_gpu_copier){(void *)device, copy, place_in_fragment};
}

static int run_launch(void *device, const nr_launch *launch, nr_error *error)
{
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    nr_cuda_launch(&calls, device, launch);
    return calls.status;
}

int nr_cuda_test_instructions(void *state, nr_error *finding, nr_error *error)
{
    const nr_cuda_device *device = state;
    CUdeviceptr address = 0;
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    if (NR_CUDA(&calls, cuMemAlloc, &address, NR_INSTRUCTION_TEST_BYTES))
        return calls.status;
    const nr_instruction_test_target target = {nr_cuda_copier(device),
                                               address,
                                               &nr_cuda_weight_form,
                                               run_launch,
                                               .exact = device->multiply == NR_MULTIPLY_EXACT,
                                               .transposes = true};
    int status = nr_run_instruction_test(&target, finding, error);
    nr_cuda_free(address);
    return status;
}
