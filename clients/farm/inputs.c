#include "clients/farm/inputs.h"

#include "base/util.h"
#include "protocol/names.h"

#include <stdlib.h>

#define SECONDS_BETWEEN_LOOKS 0.25

typedef int reading(nr_inputs *inputs, nr_input_frame *input, nr_error *error);

static nr_path path_of(const nr_inputs *inputs, int kind, int32_t number)
{
    const nr_sequence *sources = inputs->job->sources;
    return nr_sequence_path(&sources[sources[kind].pattern ? kind : NR_COLOUR], number);
}

static nr_known_digest *known_digest(nr_inputs *inputs, int32_t number)
{
    return &inputs->latest[(uint32_t)(number - inputs->job->first_frame) % NR_COUNT(inputs->latest)];
}

static int read_bytes(nr_inputs *inputs, nr_input_frame *input, nr_error *error)
{
    const nr_farm_job *job = inputs->job;
    nr_sha256 digests[NR_PASS_KINDS + 1] = {0};
    for (int kind = NR_COLOUR; kind >= 0; kind--) {
        nr_image *image = &input->images[kind];
        if (!job->sources[kind].pattern)
            continue;
        int status = nr_image_read(image, path_of(inputs, kind, input->number).text, error);
        if (status)
            return status;
        digests[kind] = nr_sha256_of(image->file.data, image->file.bytes);
    }
    uint32_t place = (uint32_t)(input->number - job->first_frame);
    if (!(input->planes = malloc(inputs->guides.bytes + 1)))
        return nr_fail_memory(error, "the guides");
    int status = nr_guides_seek(&inputs->guides, place, error);
    if (status ||
        (status = nr_guides_read(&inputs->guides, place, input->planes, &input->views[0].frame, error)))
        return status;
    digests[NR_PASS_KINDS] = nr_sha256_of(input->planes, inputs->guides.bytes);
    input->digest = nr_sha256_of(digests, sizeof digests);
    if (job->finder)
        *known_digest(inputs, input->number) = (nr_known_digest){input->number, input->digest};
    return 0;
}

static int read_pass(const nr_inputs *inputs, nr_input_frame *input, uint32_t view, int kind, nr_error *error)
{
    nr_path path = path_of(inputs, kind, input->number);
    bool has_own_file = inputs->job->sources[kind].pattern != NULL;
    nr_image *image = &input->images[has_own_file ? kind : NR_COLOUR];
    nr_pass *passes = input->views[view].passes, *pass = &passes[kind];
    int status = has_own_file && view == 0 ? nr_image_decode(image, path.text, error) : 0;
    if (status)
        return status;
    nr_pass_query query = {kind, inputs->job->pass_names[kind],
                           has_own_file ? NULL : passes[NR_COLOUR].channels[0]->stem, (int)view};
    status = nr_pass_find(pass, image, query, error);
    if (!status && pass->count)
        status = nr_pass_gather(pass, image, error);
    if (status)
        nr_error_prefix(error, "%s", path.text);
    return status;
}

static int read_colour(nr_inputs *inputs, nr_input_frame *input, uint32_t view, nr_error *error)
{
    int status = read_pass(inputs, input, view, NR_COLOUR, error);
    if (status)
        return status;
    const nr_page *page = &input->images[NR_COLOUR].page;
    const nr_plane *plane = &input->views[view].passes[NR_COLOUR].plane;
    const nr_stream_options *stream = &inputs->job->stream;
    bool has_alpha = plane->channels == 4;
    nr_format format = {has_alpha ? NR_RGBA : NR_RGB,
                        plane->type,
                        8 * (uint32_t)nr_sample_bytes(plane->type),
                        has_alpha && (page->premultiplied || stream->premultiplied),
                        .transfer = page->transfer,
                        .primaries = page->primaries};
    nr_stream_override_format(stream, &format);
    input->views[view].frame.colour = nr_picture_packed(&format, plane->size, (uint8_t *)plane->data);
    return 0;
}

static int check_like_first(const nr_inputs *inputs, const nr_input_frame *input, uint32_t view,
                            nr_error *error)
{
    uint32_t views = nr_count_views(&input->images[NR_COLOUR], inputs->job->pass_names[NR_COLOUR]);
    if (views != inputs->views)
        return nr_fail(error, -EINVAL, "%s has %u views, but frame %d has %u",
                       path_of(inputs, NR_COLOUR, input->number).text, views, inputs->first, inputs->views);
    const nr_picture *colour = &input->views[view].frame.colour;
    if (nr_size_equal(colour->size, inputs->size) && nr_format_equal(&colour->format, &inputs->format))
        return 0;
    const nr_format *own = &colour->format, *first = &inputs->format;
    return nr_fail(error, -EINVAL, "%s is %ux%u %s %s in %s, but frame %d is %ux%u %s %s in %s",
                   path_of(inputs, NR_COLOUR, input->number).text, colour->size.width, colour->size.height,
                   nr_sample_names[own->type], nr_layout_names[own->layout],
                   nr_primaries_names[own->primaries], inputs->first, inputs->size.width, inputs->size.height,
                   nr_sample_names[first->type], nr_layout_names[first->layout],
                   nr_primaries_names[first->primaries]);
}

static bool wants_pass(const nr_farm_job *job, nr_guide kind)
{
    if (job->sources[kind].pattern || job->pass_names[kind])
        return true;
    if (kind == NR_MOTION)
        return !job->stream.motion_given;
    return kind == NR_DEPTH && job->stream.reprojection.depth_mode == NR_DEPTH_CLOSEST &&
           !job->stream.guides[kind].path;
}

/* Only pixels can be scaled, so a pass in fractions of the picture goes as pixels too. */
static int take_motion(nr_inputs *inputs, int32_t number, nr_input_view *input, nr_error *error)
{
    const nr_plane *plane = &input->frame.guides[NR_MOTION];
    nr_path path = path_of(inputs, NR_MOTION, number);
    if (plane->type < NR_F16)
        return nr_fail(error, -EINVAL, "%s holds whole numbers, and motion needs floats", path.text);
    nr_reprojection *how = &input->frame.reprojection;
    nr_rect rect = nr_rect_resolve(plane->rect, plane->size);
    how->scale[0] = inputs->job->pass_motion_scale[0] * (how->units == NR_MOTION_UV ? (float)rect.width : 1);
    how->scale[1] = inputs->job->pass_motion_scale[1] * (how->units == NR_MOTION_UV ? (float)rect.height : 1);
    how->units = NR_MOTION_PIXEL;

    /* Nothing has moved yet in the first frame. */
    if (!inputs->has_warned_of_zeros && number > inputs->job->first_frame &&
        nr_pass_is_zero(&input->passes[NR_MOTION])) {
        nr_say("warning: the vectors of %s are all zero, as they are with motion blur on; if anything moves, "
               "use --motion auto",
               path.text);
        inputs->has_warned_of_zeros = true;
    }
    return 0;
}

static int read_view(nr_inputs *inputs, nr_input_frame *input, uint32_t view, nr_error *error)
{
    const nr_farm_job *job = inputs->job;
    nr_input_view *own = &input->views[view];
    nr_frame *frame = &own->frame;
    int status = read_colour(inputs, input, view, error);
    if (status || (status = check_like_first(inputs, input, view, error)))
        return status;
    for (nr_guide kind = 0; kind < NR_GUIDE_COUNT; kind++) {
        if (!wants_pass(job, kind))
            continue;
        if ((status = read_pass(inputs, input, view, (int)kind, error)))
            return status;
        frame->guides[kind] = own->passes[kind].plane;
        frame->guides[kind].rect = job->stream.guides[kind].rect;
    }
    frame->index = nr_index_of(job, input->number);
    frame->reprojection.depth_mode = job->stream.reprojection.depth_mode;
    if (frame->reprojection.depth_mode == NR_DEPTH_CLOSEST && !frame->guides[NR_DEPTH].data)
        return nr_fail(error, -EINVAL, "%s has no depth pass; see --depth-pass and --depth",
                       path_of(inputs, NR_DEPTH, input->number).text);
    return own->passes[NR_MOTION].count ? take_motion(inputs, input->number, own, error) : 0;
}

static int read_all(nr_inputs *inputs, nr_input_frame *input, nr_error *error)
{
    int status = read_bytes(inputs, input, error);
    for (uint32_t view = 1; view < inputs->views; view++)
        input->views[view].frame = input->views[0].frame;
    for (uint32_t view = 0; !status && view < inputs->views; view++)
        status = read_view(inputs, input, view, error);
    return status;
}

static int read_patiently(nr_inputs *inputs, int32_t number, reading *read, nr_input_frame *input,
                          nr_error *error)
{
    const nr_farm_job *job = inputs->job;
    double deadline = nr_now() + job->patience;
    for (bool has_said = job->stream.quiet;; has_said = true) {
        *input = (nr_input_frame){number};
        int status = read(inputs, input, error);
        if (status)
            nr_input_frame_free(input);
        if (job->patience == 0 || (status != -ENOENT && status != -ENODATA))
            return status;
        if (nr_now() > deadline || inputs->stops) {
            nr_error_prefix(error, "waited %g s in vain", job->patience);
            return -ENODATA;
        }
        if (!has_said)
            nr_say("waiting for frame %d", number);
        nr_sleep(SECONDS_BETWEEN_LOOKS);
    }
}

int nr_inputs_read(nr_inputs *inputs, int32_t number, nr_input_frame *input, nr_error *error)
{
    return read_patiently(inputs, number, read_all, input, error);
}

/* A found mask depends on earlier frames, even where the history does not. */
static int add_earlier_digests(nr_inputs *inputs, int32_t number, nr_sha256 *digest, nr_error *error)
{
    for (int32_t earlier = nr_first_mask_source(inputs->job, number); earlier < number; earlier++) {
        const nr_known_digest *known = known_digest(inputs, earlier);
        if (known->number != earlier || !*known->digest.hex) {
            nr_input_frame input;
            int status = read_patiently(inputs, earlier, read_bytes, &input, error);
            if (status)
                return status;
            nr_input_frame_free(&input);
        }
        const nr_sha256 both[] = {*digest, known->digest};
        *digest = nr_sha256_of(both, sizeof both);
    }
    return 0;
}

static int find_masks(const nr_inputs *inputs, nr_input_frame *input, bool reset, nr_error *error)
{
    int status = 0;
    for (uint32_t view = 0; !status && view < inputs->views; view++) {
        nr_input_view *own = &input->views[view];
        const nr_mask_request request = {own->frame.colour, view, reset,
                                         input->images[NR_COLOUR].page.orientation};
        status = nr_find_mask(inputs->job->finder, &request, &own->found_mask, error);
        own->frame.guides[NR_MASK] = own->found_mask;
    }
    return status;
}

int nr_inputs_find_masks(nr_inputs *inputs, nr_input_frame *input, bool follows, nr_error *error)
{
    if (!inputs->job->finder)
        return 0;
    const int32_t first = follows ? input->number : nr_first_mask_source(inputs->job, input->number);
    int status = 0;
    for (int32_t number = first; !status && number < input->number; number++) {
        nr_input_frame earlier;
        if (!(status = nr_inputs_read(inputs, number, &earlier, error)))
            status = find_masks(inputs, &earlier, number == first, error);
        nr_input_frame_free(&earlier);
    }
    if (status || (status = find_masks(inputs, input, !follows && first == input->number, error)))
        return status;
    return add_earlier_digests(inputs, input->number, &input->digest, error);
}

int nr_inputs_digest(nr_inputs *inputs, int32_t number, nr_sha256 *digest, nr_error *error)
{
    nr_input_frame input;
    int status = read_patiently(inputs, number, read_bytes, &input, error);
    *digest = input.digest;
    nr_input_frame_free(&input);
    return status ? status : add_earlier_digests(inputs, number, digest, error);
}

static int read_shape(nr_inputs *inputs, nr_input_frame *input, nr_error *error)
{
    int status =
        nr_image_read(&input->images[NR_COLOUR], path_of(inputs, NR_COLOUR, input->number).text, error);
    return status ? status : read_colour(inputs, input, 0, error);
}

int nr_inputs_open(nr_inputs *inputs, const nr_farm_job *job, int32_t first, nr_error *error)
{
    *inputs = (nr_inputs){job, first};
    nr_input_frame input;
    int status = read_patiently(inputs, first, read_shape, &input, error);
    if (status)
        return status;
    inputs->size = input.views[0].frame.colour.size;
    inputs->format = input.views[0].frame.colour.format;
    inputs->views = nr_count_views(&input.images[NR_COLOUR], job->pass_names[NR_COLOUR]);
    if (input.images[NR_COLOUR].unknown_primaries && job->stream.primaries == NR_NOT_GIVEN)
        nr_say("warning: %s has unknown primaries, and is taken as BT.709; see --primaries",
               path_of(inputs, NR_COLOUR, first).text);
    nr_input_frame_free(&input);
    return nr_guides_open(&inputs->guides, &job->plane_files, inputs->size, -1, error);
}

void nr_inputs_close(nr_inputs *inputs)
{
    nr_guides_close(&inputs->guides);
}

static void free_passes(nr_input_frame *input, int kind)
{
    for (uint32_t view = 0; view < NR_MOST_VIEWS; view++)
        nr_pass_free(&input->views[view].passes[kind]);
}

void nr_input_frame_free_guides(nr_input_frame *input)
{
    for (int kind = 0; kind < NR_GUIDE_COUNT; kind++) {
        free_passes(input, kind);
        nr_image_close(&input->images[kind]);
    }
    for (uint32_t view = 0; view < NR_MOST_VIEWS; view++)
        nr_found_mask_free(&input->views[view].found_mask);
    free(input->planes);
    input->planes = NULL;
}

void nr_input_frame_free(nr_input_frame *input)
{
    nr_input_frame_free_guides(input);
    free_passes(input, NR_COLOUR);
    nr_image_close(&input->images[NR_COLOUR]);
}
