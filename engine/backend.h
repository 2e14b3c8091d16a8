/* What a backend provides. Arguments have been checked before they get here, and the `void *` objects are the
 * backend's own. A function that makes an object leaves it in its result even on failure, for the caller to
 * release; releasing accepts NULL and half-built objects. */
#pragma once

#include "engine/engine.h"
#include "engine/frame/convolution.h"
#include "engine/frame/submission.h"
#include "engine/graph/graph.h"

typedef enum nr_direction { NR_TO_DEVICE, NR_TO_HOST } nr_direction;

/* Device memory. */
typedef struct nr_buffer {
    void *state;
    uint64_t address;
} nr_buffer;

typedef struct nr_submission_outcome {
    bool cut; /* a GPU tells only after a submission that packs */
    double device_seconds, stage_seconds[NR_TIMED_STAGES];
} nr_submission_outcome;

typedef struct nr_backend {
    /* As nr_devices_list. */
    int (*list)(nr_device_list *list, nr_error *error);

    /* A GPU is given a listing's id, and either one of its sets of kernels or "exact". */
    int (*open)(const nr_device_options *options, nr_device_info *info, void **device, nr_error *error);
    void (*close)(void *device);
    void (*cancel)(void *device);

    /* Compares a GPU's multiplies and conversions with what its kernels assume. `finding` gets a few words.
     */
    int (*test_instructions)(void *device, nr_error *finding, nr_error *error);

    int (*load)(void *device, const nr_model *model, void **weights, nr_error *error);
    void (*unload)(void *weights);

    /* The device memory of the weights, and of a plan. Any thread may call these. */
    size_t (*weight_bytes)(const void *weights);
    size_t (*plan_bytes)(const nr_graph *graph);

    /* Lays out the weights and the bias as PASS_CONVOLVE reads them, and returns their size, a multiple of
     * 256. `packed` is zeros, or NULL to only measure. */
    size_t (*pack_convolution)(void *device, const nr_convolution *layer, uint8_t *packed);

    /* A GPU's alone. Compares its convolutions with the CPU's, and returns -ENODEV for a wrong result. */
    int (*test_convolution)(void *device, nr_error *error);

    /* A plan holds the arena for one graph, which outlives it. A graph with no steps has no weights. */
    int (*make_plan)(void *device, void *weights, const nr_graph *graph, void **plan, nr_error *error);
    void (*drop_plan)(void *plan);

    int (*make_buffer)(void *device, size_t bytes, nr_buffer *buffer, nr_error *error);
    void (*drop_buffer)(void *buffer);
    int (*copy_buffer)(void *buffer, void *host, size_t bytes, nr_direction direction, nr_error *error);

    /* Runs the submission's passes in order. A GPU only starts them, in the submission's slot, and gives the
     * outcome when it is waited for. */
    int (*run_submission)(void *plan, const nr_submission *submission, nr_submission_outcome *outcome,
                          nr_error *error);

    /* A GPU's alone. Pre-recording records a pass list before it is needed. Once a submission has been
     * waited for or has failed, none of its copies is running. Finishing then frees its slot, and completes
     * the output of the frame, unless that is NULL. */
    int (*prerecord)(void *plan, const nr_pass_list *list, nr_error *error);
    int (*await_submission)(void *plan, uint32_t slot, nr_submission_outcome *outcome, nr_error *error);
    void (*finish_frame)(void *plan, uint32_t slot, const nr_frame_context *frame);

    /* Also a GPU's alone. Pinning lets it copy whole pages of the host's in place, or returns NULL if the
     * driver refuses. Unpinning waits for all work. */
    void *(*pin)(void *device, void *start, size_t bytes);
    void (*unpin)(void *device, void *pin);

    /* Likewise. Importing leaves the descriptor to the caller, and returns NULL if the driver refuses.
     * Releasing waits for all work. */
    void *(*import)(void *device, const nr_gpu_memory *exported);
    void (*release_import)(void *device, void *import);

    /* For probes. On the host, tensors are rows of pixels of channels. */
    int (*run_step)(void *plan, uint32_t step, nr_error *error);
    int (*copy_tensor)(void *plan, int tensor, void *host, nr_direction direction, nr_error *error);
} nr_backend;

extern const nr_backend nr_cpu_backend, nr_cuda_backend, nr_vulkan_backend;

/* NULL for one that this build has left out. */
const nr_backend *nr_backend_of(nr_backend_kind kind);
