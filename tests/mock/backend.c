/* A stand-in for the CPU backend, linked into nr-server-mock, so that tests and benchmarks see the serving
 * path alone. It copies the first plane of the picture, and takes its orders from the frame:
 *
 *   local tone below 0    sleep that many tenths of a second, or until cancelled
 *   style 201, 202        fail for lack of memory, or lose the device
 *   style 203             be a cut, if it has a history
 *   local structure < 0   sleep likewise in each run of the network, and not only in the last
 *   a width of 13         fail to allocate the stream
 *
 * The device called "pipelined" takes two frames at once, as a GPU does. */
#include "tests/mock/backend.h"

#include "base/util.h"
#include "engine/backend.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NO_MEMORY_STYLE = 201, LOST_STYLE = 202, CUT_STYLE = 203, UNLUCKY_WIDTH = 13 };

atomic_uint nr_mock_runs;

typedef struct mock {
    atomic_bool cancelled;
    frame_parameters slots[NR_MAX_IN_FLIGHT];
    bool packs[NR_MAX_IN_FLIGHT];
} mock;

static int list_nothing(nr_device_list *list, nr_error *error)
{
    (void)list;
    (void)error;
    return 0;
}

static int open_mock(const nr_device_options *options, nr_device_info *info, void **device, nr_error *error)
{
    uint32_t in_flight = options->device && strcmp(options->device, "pipelined") == 0 ? NR_MAX_IN_FLIGHT : 1;
    *info = (nr_device_info){NR_BACKEND_CPU, options->precision, .threads = 1, .in_flight = in_flight,
                             .name = "mock"};
    *device = calloc(1, sizeof(mock));
    return *device ? 0 : nr_fail_memory(error, "the mock");
}

static void cancel(void *device)
{
    ((mock *)device)->cancelled = true;
}

/* Every object is an allocation of its own, so that a sanitizer sees one that leaks or outlives its owner. */
typedef struct object {
    mock *device;
} object;

static int make_object(object value, void **result, nr_error *error)
{
    object *made = *result = malloc(sizeof *made);
    if (!made)
        return nr_fail_memory(error, "the mock");
    *made = value;
    return 0;
}

static int load(void *device, const nr_model *model, void **weights, nr_error *error)
{
    (void)model;
    return make_object((object){device}, weights, error);
}

static size_t weight_bytes(const void *weights)
{
    (void)weights;
    return 1000000;
}

static size_t plan_bytes(const nr_graph *graph)
{
    return 100 * nr_size_area(graph->picture);
}

static size_t pack_convolution(void *device, const nr_convolution *layer, uint8_t *packed)
{
    (void)device;
    (void)layer;
    (void)packed;
    return 256;
}

static int make_plan(void *device, void *weights, const nr_graph *graph, void **plan, nr_error *error)
{
    (void)weights;
    if (graph->picture.width == UNLUCKY_WIDTH)
        return nr_fail_memory(error, "the plan");
    return make_object((object){device}, plan, error);
}

/* It keeps no pixels, and no address is ever followed. */
static int make_buffer(void *device, size_t bytes, nr_buffer *buffer, nr_error *error)
{
    (void)bytes;
    return make_object((object){device}, &buffer->state, error);
}

static int style_of(const frame_parameters *p)
{
    return (int)(p->style * 128);
}

static int run_submission(void *plan, const nr_submission *submission, nr_submission_outcome *outcome,
                          nr_error *error)
{
    (void)outcome;
    mock *device = ((object *)plan)->device;
    nr_mock_runs++;
    device->slots[submission->slot] = submission->parameters;
    device->packs[submission->slot] = submission->list.delivers;
    return style_of(&submission->parameters) == NO_MEMORY_STYLE ? nr_fail_memory(error, "the frame") : 0;
}

static int await_submission(void *plan, uint32_t slot, nr_submission_outcome *outcome, nr_error *error)
{
    const mock *device = ((const object *)plan)->device;
    const frame_parameters *p = &device->slots[slot];
    bool packs = device->packs[slot];
    outcome->cut = packs && style_of(p) == CUT_STYLE && p->cut_threshold > 0;
    for (double end = nr_now() - fminf(packs ? p->tone : 0, p->structure) / 10;
         nr_now() < end && !device->cancelled;)
        usleep(200);
    if (device->cancelled)
        return nr_fail(error, -ECANCELED, "cancelled");
    if (packs && style_of(p) == LOST_STYLE)
        return nr_fail(error, -ENODEV, "the mock has fallen off the bus");
    return 0;
}

static void finish_frame(void *plan, uint32_t slot, const nr_frame_context *frame)
{
    const frame_parameters *p = &((const object *)plan)->device->slots[slot];
    const int first = frame && frame->output.format.layout == NR_BGRA ? 2 : 0;
    const plane_view *from = &p->source.component[first], *to = &p->target.component[first];
    for (size_t y = 0; frame && y < (size_t)p->whole_height && to->data != from->data; y++)
        memcpy(to->data + y * (size_t)to->row_stride, from->data + y * (size_t)from->row_stride,
               (size_t)to->row_stride);
}

/* Every history reads as opaque black. */
static int copy_buffer(void *buffer, void *host, size_t bytes, nr_direction direction, nr_error *error)
{
    (void)buffer;
    (void)error;
    for (size_t i = 0; direction == NR_TO_HOST && i < bytes / sizeof(uint16_t); i++)
        ((uint16_t *)host)[i] = nr_float_to_half(i % 4 == 3 ? 1 : 0);
    return 0;
}

static const nr_backend mock_backend = {
    .list = list_nothing,
    .open = open_mock,
    .close = free,
    .cancel = cancel,
    .load = load,
    .unload = free,
    .weight_bytes = weight_bytes,
    .plan_bytes = plan_bytes,
    .pack_convolution = pack_convolution,
    .make_plan = make_plan,
    .drop_plan = free,
    .make_buffer = make_buffer,
    .drop_buffer = free,
    .copy_buffer = copy_buffer,
    .run_submission = run_submission,
    .await_submission = await_submission,
    .finish_frame = finish_frame,
};

const nr_backend *nr_backend_of(nr_backend_kind kind)
{
    return kind == NR_BACKEND_CPU ? &mock_backend : NULL;
}
