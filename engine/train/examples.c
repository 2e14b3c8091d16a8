/* Runs the built-in interpolation on grey frames, and gives its training what the refinement network saw.
 * nr_train/interpolation/engine.py loads it as a library. */
#include "base/util.h"
#include "engine/families/flow/workspace.h"
#include "engine/network.h"
#include "engine/setup.h"

#include <stdlib.h>

typedef struct nr_examples {
    nr_engine engine;
    nr_stream *stream;
    nr_size size;
} nr_examples;

/* The results of one run. Sides are multiples of 16, and small enough to be tracked as they are. */
typedef struct nr_example {
    float *inputs, *notes; /* of each place */
    float *overlapped;     /* the picture before its correction */
    uint8_t *corrected;
} nr_example;

nr_examples *nr_examples_open(uint32_t width, uint32_t height);
int nr_examples_make(nr_examples *all, uint8_t *frames, uint32_t count, float phase,
                     const nr_example *result);
void nr_examples_close(nr_examples *all);

void nr_examples_close(nr_examples *all)
{
    nr_stream_close(all->stream);
    nr_engine_close(&all->engine);
    free(all);
}

nr_examples *nr_examples_open(uint32_t width, uint32_t height)
{
    nr_examples *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    all->size = (nr_size){width, height};
    nr_stream_settings settings = nr_bare_stream_settings();
    settings.interpolate = 2;
    settings.no_render = true;
    nr_error error;
    if (width % 16 || height % 16 || nr_tracking_halvings(all->size) ||
        nr_engine_open(&all->engine, &(nr_engine_options){.device = {NR_BACKEND_CPU, .threads = 1}},
                       &error) ||
        nr_stream_open(all->engine.networks, all->size, &settings, &all->stream, &error)) {
        nr_examples_close(all);
        return NULL;
    }
    return all;
}

/* The CPU's device memory is the host's. */
static void copy_workspace(const nr_examples *all, const nr_example *to)
{
    const nr_size size = all->size;
    const nr_flow_workspace from =
        nr_flow_workspace_at(all->engine.networks.renderer->plans->surfaces.address, size);
    memcpy(to->inputs, from.tensors[TENSOR_INPUT],
           nr_size_area(from.places) * REFINEMENT_INPUTS * sizeof(float));
    memcpy(to->notes, from.notes, nr_size_area(from.places) * NOTE_PIXELS * sizeof(vec4));
    const size_t stride = (size_t)apron_side((int)size.width);
    for (size_t y = 0; y < size.height; y++)
        memcpy(to->overlapped + y * size.width,
               from.planes[PLANE_OVERLAPPED] + ((y + APRON) * stride + APRON) * sizeof(float),
               size.width * sizeof(float));
}

/* The picture is made between the last two of the frames. */
int nr_examples_make(nr_examples *all, uint8_t *frames, uint32_t count, float phase, const nr_example *result)
{
    const nr_format grey = {NR_GREY, NR_U8, 8, .range = NR_RANGE_FULL};
    nr_error error;
    int status = 0;
    for (uint32_t i = 0; !status && i < count; i++) {
        nr_frame frame =
            nr_default_frame(nr_picture_packed(&grey, all->size, frames + i * nr_size_area(all->size)));
        frame.index = i;
        frame.between = (nr_between){i + 1 == count, {phase}, result->corrected};
        status = nr_stream_process(all->stream, &frame, &frame.colour, NULL, &error);
    }
    if (!status)
        copy_workspace(all, result);
    return status;
}
