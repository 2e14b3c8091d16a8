#include "tools/nr-model/checks.h"

#include "base/embed.h"
#include "engine/selftest/digests.h"
#include "engine/selftest/drift.h"
#include "engine/selftest/test_pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

NR_EMBED(nr_quick_digests, "tests/data/vectors/quick-90x70.tsv");
NR_EMBED(nr_ranges_digests, "tests/data/vectors/ranges-2060x12.tsv");
NR_EMBED(nr_small_digests, "tests/data/vectors/small-200x330.tsv");
NR_EMBED(nr_large_digests, "tests/data/vectors/large-64x64.tsv");

const nr_vector nr_vectors[NR_VECTORS] = {
    {"quick", {{{2, 2, 2, 2, 2}, 1}, .seed = 2}, {90, 70}, {96, 80}, nr_quick_digests, 1},
    {"ranges",
     {{{1, 1, 1, 1, 1}, 1}, .seed = 1, .real_ranges = true},
     {2060, 12},
     {2060, 12},
     nr_ranges_digests,
     1.5},
    {"small", {{{2, 2, 2, 2, 2}, 8}, .seed = 1}, {200, 330}, {0}, nr_small_digests, 1},
    {"large", {{{4, 4, 6, 8, 8}, 8}, .seed = 1}, {64, 64}, {0}, nr_large_digests, 1},
};

typedef struct network_pair {
    nr_network *subject, *exact;
} network_pair;

/* Close it on failure too. */
static int load_both(network_pair *both, nr_device *device, nr_device *cpu, const nr_synth_recipe *recipe,
                     nr_error *error)
{
    nr_model *model = NULL;
    int status = nr_model_synthesise(recipe, &model, error);
    if (!status)
        status = nr_network_load(device, model, &both->subject, error);
    if (!status && cpu)
        status = nr_network_load(cpu, model, &both->exact, error);
    nr_model_close(model);
    return status;
}

static void close_both(network_pair *both)
{
    nr_network_close(both->subject);
    nr_network_close(both->exact);
}

static bool is_exact(const nr_device *device)
{
    return nr_device_describe(device)->precision == NR_EXACT;
}

static int compare_digest(void *context, const nr_checkpoint *checkpoint, nr_error *error)
{
    const char **published = context;
    while (**published == '#')
        *published = strchr(*published, '\n') + 1;
    size_t length = strlen(checkpoint->line);
    if (strncmp(*published, checkpoint->line, length) != 0 || (*published)[length] != '\n')
        return nr_fail(error, -EDOM, "%s is the first checkpoint that differs", checkpoint->name);
    *published += length + 1;
    return 0;
}

static int check_digests(nr_network *network, const nr_vector *vector, nr_error *finding)
{
    const char *published = vector->digests;
    int status =
        nr_visit_checkpoints(network, vector->picture, vector->padded, compare_digest, &published, finding);
    return status ? status
                  : nr_fail(finding, *published ? -EDOM : 0,
                            *published ? "checkpoints are missing" : "every digest is equal");
}

static int check_limits(const network_pair *both, const nr_vector *vector, nr_error *finding)
{
    nr_drift_summary found;
    int status =
        nr_summarise_drift(both->exact, both->subject, vector->picture, vector->padded, &found, finding);
    if (status)
        return status;
    double limit = found.worst.limit * vector->limit_factor;
    if (found.worst.drift > limit)
        return nr_fail(finding, -EDOM, "%s drifts by %.3f, over its limit of %.3g", found.worst.checkpoint,
                       found.worst.drift, limit);
    nr_error_set(finding, "drift of a block %.3f, of the pair %.3f, of the head %.3f", found.block,
                 found.pair, found.head);
    return 0;
}

int nr_check_vector(nr_device *device, nr_device *cpu, const nr_vector *vector, nr_error *finding)
{
    network_pair both = {0};
    int status = load_both(&both, device, is_exact(device) ? NULL : cpu, &vector->recipe, finding);
    if (!status)
        status = is_exact(device) ? check_digests(both.subject, vector, finding)
                                  : check_limits(&both, vector, finding);
    close_both(&both);
    return status;
}

enum { FRAMES = 3, WIDTH = 90, HEIGHT = 70 };

/* That of the frame vectors: the error over the size of the network's change. */
#define FRAME_LIMIT 0.10

typedef float clip[FRAMES][HEIGHT][WIDTH][3];

typedef struct footage {
    clip colour, subject, exact;
    float motion[2];
} footage;

static nr_picture picture_of(clip frames, uint32_t index)
{
    return nr_picture_packed(&(nr_format){.layout = NR_RGB, .type = NR_F32}, (nr_size){WIDTH, HEIGHT},
                             (uint8_t *)frames[index]);
}

static void film(footage *all)
{
    for (uint32_t index = 0; index < FRAMES; index++)
        for (uint32_t y = 0; y < HEIGHT; y++)
            for (uint32_t x = 0; x < WIDTH; x++)
                nr_test_pattern_colour((nr_size){WIDTH + FRAMES, HEIGHT}, x + index, y,
                                       all->colour[index][y][x]);
    all->motion[0] = 1.25F / WIDTH;
    all->motion[1] = -0.5F / HEIGHT;
}

static nr_frame frame_of(footage *all, uint32_t index)
{
    nr_frame frame = nr_default_frame(picture_of(all->colour, index));
    frame.index = index;
    frame.reprojection.units = NR_MOTION_UV;
    frame.guides[NR_MOTION] =
        (nr_plane){(uint8_t *)all->motion, NR_F32, 2, {1, 1}, .stride = sizeof all->motion};
    if (index == FRAMES - 1)
        frame.guides[NR_MASK] = (nr_plane){
            (uint8_t *)all->colour, NR_F32, 3, {WIDTH, HEIGHT}, .stride = sizeof all->colour[0][0]};
    return frame;
}

static int render(nr_network *network, uint32_t in_flight, footage *all, clip result, nr_error *error)
{
    nr_stream *stream = NULL;
    const nr_stream_settings settings = nr_default_stream_settings(true);
    int status = nr_stream_open((nr_networks){network}, (nr_size){WIDTH, HEIGHT}, &settings, &stream, error);
    /* The motion is left to be staged, so that both ways of copying are checked. */
    if (!status)
        nr_stream_register_memory(stream, all, offsetof(footage, exact));
    for (uint32_t submitted = 0, collected = 0; !status && collected < FRAMES;) {
        if (submitted < FRAMES && submitted - collected < in_flight) {
            nr_frame frame = frame_of(all, submitted);
            nr_picture output = picture_of(result, submitted++);
            status = nr_stream_submit(stream, &frame, &output, error);
        } else {
            status = nr_stream_collect(stream, NULL, error);
            collected++;
        }
    }
    nr_stream_close(stream);
    return status;
}

static double distance(const float *a, const float *b)
{
    double squares = 0;
    for (size_t i = 0; i < sizeof(clip) / sizeof(float); i++)
        squares += (double)(a[i] - b[i]) * (a[i] - b[i]);
    return sqrt(squares);
}

int nr_check_frames(nr_device *device, nr_device *cpu, nr_error *finding)
{
    footage *all = calloc(1, sizeof *all);
    if (!all)
        return nr_fail_memory(finding, "the frames");
    film(all);
    network_pair both = {0};
    int status =
        load_both(&both, device, cpu, &(nr_synth_recipe){{{1, 1, 1, 1, 1}, 1}, 3, .tame = true}, finding);
    if (!status)
        status = render(both.subject, nr_device_describe(device)->in_flight, all, all->subject, finding);
    if (!status)
        status = render(both.exact, 1, all, all->exact, finding);
    if (!status) {
        double score = distance((float *)all->subject, (float *)all->exact) /
                       distance((float *)all->colour, (float *)all->exact);
        status = score <= (is_exact(device) ? 0 : FRAME_LIMIT) ? 0 : -EDOM;
        nr_error_set(finding,
                     score == 0 ? "equal to the CPU's" : "off the CPU's by %.3g of the network's change",
                     score);
    }
    close_both(&both);
    free(all);
    return status;
}
