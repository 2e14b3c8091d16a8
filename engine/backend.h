/* What a backend provides. Arguments have been checked before they get here, and the `void *` objects are the
 * backend's own. A function that makes an object leaves it in its result even on failure, for the caller to
 * release; releasing accepts NULL and half-built objects. */
#pragma once

#include "engine/engine.h"
#include "engine/frame/job.h"
#include "engine/graph/graph.h"

typedef enum nr_direction { NR_TO_DEVICE, NR_TO_HOST } nr_direction;

typedef struct nr_backend {
    int (*open)(const nr_device_options *options, nr_device_info *info, void **device, nr_error *error);
    void (*close)(void *device);
    void (*cancel)(void *device);

    int (*load)(void *device, const nr_model *model, void **weights, nr_error *error);
    void (*unload)(void *weights);

    /* The device memory of the weights, and of a plan. Any thread may call these. */
    size_t (*weight_bytes)(const void *weights);
    size_t (*plan_bytes)(const nr_graph *graph);

    /* A plan holds the arena and the surfaces for one graph, which outlives it. */
    int (*make_plan)(void *weights, const nr_graph *graph, void **plan, nr_error *error);
    void (*drop_plan)(void *plan);

    /* One RGBA16F surface of the plan's picture size. */
    int (*make_history)(void *plan, void **history, nr_error *error);
    void (*drop_history)(void *history);

    /* Runs the job's passes in order, and adds the time that each stage took to `stage_seconds`. */
    int (*run_frame)(void *plan, const nr_frame_job *job, double stage_seconds[NR_TIMED_STAGES],
                     nr_error *error);

    /* For probes and saved states. On the host, tensors and histories are rows of pixels of channels. */
    int (*run_step)(void *plan, uint32_t step, nr_error *error);
    int (*copy_tensor)(void *plan, int tensor, void *host, nr_direction direction, nr_error *error);
    int (*copy_history)(void *plan, void *history, void *host, nr_direction direction, nr_error *error);
} nr_backend;

extern const nr_backend nr_cpu_backend;
