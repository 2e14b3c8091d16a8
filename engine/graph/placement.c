#include "engine/graph/placement.h"

#include "base/util.h"

#include <stdlib.h>

typedef struct span {
    size_t bytes;
    uint32_t first_step, last_step;
    size_t *offset;
} span;

static int largest_first(const void *left, const void *right)
{
    const span *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool collides(const span *placed, const span *wanted, size_t offset)
{
    return placed->first_step <= wanted->last_step && wanted->first_step <= placed->last_step &&
           *placed->offset < offset + wanted->bytes && offset < *placed->offset + placed->bytes;
}

static size_t lowest_free_offset(const span *placed, size_t count, const span *wanted)
{
    size_t offset = 0;
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0; i < count; i++) {
            if (collides(&placed[i], wanted, offset)) {
                offset = nr_round_up(*placed[i].offset + placed[i].bytes, NR_ARENA_ALIGNMENT);
                moved = true;
            }
        }
    }
    return offset;
}

void nr_place(const nr_graph *graph, nr_scratch_function *scratch_bytes, nr_placement *placement)
{
    span spans[NR_MAX_TENSORS + NR_MAX_STEPS];
    size_t count = 0;
    for (uint32_t i = 0; i < graph->tensor_count; i++) {
        const nr_tensor *tensor = &graph->tensors[i];
        spans[count++] = (span){nr_tensor_bytes(tensor), tensor->first_step, tensor->last_step,
                                &placement->tensor_offsets[i]};
    }
    for (uint32_t i = 0; i < graph->step_count; i++)
        spans[count++] = (span){scratch_bytes(&graph->steps[i]), i, i, &placement->scratch_offsets[i]};
    qsort(spans, count, sizeof spans[0], largest_first);

    placement->arena_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        *spans[i].offset = lowest_free_offset(spans, i, &spans[i]);
        placement->arena_bytes = NR_MAX(placement->arena_bytes, *spans[i].offset + spans[i].bytes);
    }
}
