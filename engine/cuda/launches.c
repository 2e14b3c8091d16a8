#include "engine/cuda/launches.h"

#include "base/util.h"
#include "engine/cuda/weights.h"
#include "engine/gpu/convolution_test.h"

void nr_cuda_launch(nr_cuda_calls *calls, const nr_cuda_device *device, const nr_launch *launch)
{
    const nr_cuda_blocks blocks =
        nr_cuda_blocks_of(device->multiply, launch, (uint32_t)NR_MAX(device->multiprocessors, 1));
    const nr_grid grid = blocks.grid;
    CUfunction kernel = device->kernels[launch->kernel];
    launch_arguments all = launch->arguments;
    all.block_tiles = (int)blocks.tiles;
    void *parameters[] = {&all};
    if (device->multiply != NR_MULTIPLY_WGMMA || nr_kernel_runs_passes(launch->kernel)) {
        NR_CUDA(calls, cuLaunchKernel, kernel, grid.x, grid.y, grid.z, blocks.threads, 1, 1,
                blocks.shared_bytes, device->work, parameters, NULL);
        return;
    }
    /* These kernels may start early, since they wait by themselves for the one before. */
    CUlaunchAttribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {grid.x,       grid.y,   grid.z, blocks.threads, 1, 1, blocks.shared_bytes,
                                   device->work, &overlap, 1};
    NR_CUDA(calls, cuLaunchKernelEx, &config, kernel, parameters, NULL);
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

/* The caller frees its address. */
static nr_instruction_test_target open_target(nr_cuda_calls *calls, const nr_cuda_device *device)
{
    CUdeviceptr address = 0;
    NR_CUDA(calls, cuMemAlloc, &address, NR_INSTRUCTION_TEST_BYTES);
    return (nr_instruction_test_target){nr_cuda_copier(device),
                                        address,
                                        &nr_cuda_weight_form,
                                        run_launch,
                                        .exact = device->multiply == NR_MULTIPLY_EXACT,
                                        .transposes = true};
}

int nr_cuda_test_instructions(void *device, nr_error *finding, nr_error *error)
{
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    const nr_instruction_test_target target = open_target(&calls, device);
    int status = calls.status ? calls.status : nr_run_instruction_test(&target, finding, error);
    nr_cuda_free(target.address);
    return status;
}

static nr_convolution_form convolution_form(const nr_cuda_device *device)
{
    return device->multiply == NR_MULTIPLY_EXACT ? NR_PLAIN_FLOATS : NR_MMA_SLICES;
}

size_t nr_cuda_pack_convolution(void *device, const nr_convolution *layer, uint8_t *packed)
{
    return nr_gpu_pack_convolution(convolution_form(device), layer, packed);
}

int nr_cuda_test_convolution(void *device, nr_error *error)
{
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    nr_cuda_load_common(&calls, device);
    const nr_instruction_test_target target = open_target(&calls, device);
    int status =
        calls.status ? calls.status : nr_run_convolution_test(&target, convolution_form(device), error);
    nr_cuda_free(target.address);
    return status;
}
