#include "clients/images/passes.h"

#include "base/util.h"
#include "clients/images/exr.h"

#include <assert.h>
#include <half.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct convention {
    const char *title, *option;
    uint32_t count;
    const char *usual[4];      /* the passes looked for, the best first */
    const char *components[5]; /* letters, the best set first; a single one serves for all */
    const char *bare;          /* the component that is this pass in a file without layers */
} convention;

static const convention conventions[NR_PASS_KINDS] = {
    [NR_COLOUR] = {"colour", "--colour-pass", 3, {"Combined", "beauty", "rgba", "Image"}, {"RGB", "Y"}},
    [NR_MOTION] = {"motion", "--motion-pass", 2, {"Vector"}, {"XY", "UV", "RG"}},
    [NR_DEPTH] = {"depth", "--depth-pass", 1, {"Depth"}, {"Z", "V", "R", "X", "Y"}, "Z"},
    [NR_MASK] = {"mask", "--mask-pass", 3, {NULL}, {"RGB", "XYZ", "X", "V", "Y"}},
    [NR_CONFIDENCE] = {"confidence", "--confidence-pass", 1, {NULL}, {"R", "X", "V", "Y"}},
};

/* Whole words only: "Vector" ends "ViewLayer.Vector", but not "MyVector". */
static bool ends_with(const char *name, const char *end, size_t length)
{
    size_t own = strlen(name);
    return own >= length && strncasecmp(name + own - length, end, length) == 0 &&
           (own == length || name[own - length - 1] == '.');
}

static bool is_letter(const char *component, char letter)
{
    static const char *const words[] = {"red", "green", "blue", "alpha"};
    bool is_word = !component[0] || !component[1];
    for (size_t i = 0; i < NR_COUNT(words); i++)
        is_word |= strcasecmp(component, words[i]) == 0;
    return is_word && strncasecmp(component, &letter, 1) == 0;
}

static nr_image_channel *sibling(const nr_image *image, const nr_image_channel *of, char letter)
{
    for (nr_image_channel *c = image->channels; c < image->channels + image->channel_count; c++)
        if (c->part == of->part && strcmp(c->pass, of->pass) == 0 && is_letter(c->component, letter))
            return c;
    return NULL;
}

/* The pass that `member` belongs to, if it has the components for its kind. */
static nr_pass pass_around(const nr_image *image, const nr_image_channel *member, int kind)
{
    const convention *c = &conventions[kind];
    for (size_t set = 0; set < NR_COUNT(c->components) && c->components[set]; set++) {
        const char *letters = c->components[set];
        nr_pass pass = {0};
        while (pass.count < c->count &&
               (pass.channels[pass.count] = sibling(image, member, letters[letters[1] ? pass.count : 0])))
            pass.count++;
        if (pass.count < c->count)
            continue;
        if (kind == NR_COLOUR && (pass.channels[3] = sibling(image, member, 'A')))
            pass.count++;
        return pass;
    }
    return (nr_pass){0};
}

static bool is_in_view(const nr_image_channel *channel, int view)
{
    return channel->view < 0 || channel->view == view;
}

/* A name that has a view in it stands for that view's pass alone. */
static bool is_called(const nr_image_channel *channel, const char *name, int view)
{
    if (!name || ends_with(channel->stem, name, strlen(name)))
        return is_in_view(channel, view);
    return ends_with(channel->pass, name, strlen(name));
}

static bool in_one_layer(const char *a, const char *b)
{
    const char *dot = strrchr(a, '.');
    return dot && strncmp(a, b, (size_t)(dot + 1 - a)) == 0;
}

/* Returns how many passes have the name, of which it takes one. NULL stands for any name. */
static int count_named(nr_pass *pass, const nr_image *image, nr_pass_query query, const char *name)
{
    int found = 0;
    for (const nr_image_channel *c = image->channels; c < image->channels + image->channel_count; c++) {
        nr_pass each = is_called(c, name, query.view) ? pass_around(image, c, query.kind) : (nr_pass){0};
        if (each.channels[0] != c)
            continue;
        *pass = each;
        found++;
        if ((name && strcmp(c->stem, name) == 0) || (query.beside && in_one_layer(query.beside, c->stem)))
            return 1;
    }
    return found;
}

/* A bare Y beside the colour is its luminance, and no guide. */
static int count_bare(nr_pass *pass, const nr_image *image, nr_pass_query query)
{
    const char *wanted = conventions[query.kind].bare;
    for (const nr_image_channel *c = image->channels; c < image->channels + image->channel_count; c++) {
        nr_pass each =
            c->bare && is_in_view(c, query.view) ? pass_around(image, c, query.kind) : (nr_pass){0};
        const nr_image_channel *first = each.channels[0];
        if (first && (!query.beside || (wanted && strcmp(first->component, wanted) == 0))) {
            *pass = each;
            return 1;
        }
    }
    return 0;
}

static int count_usual(nr_pass *pass, const nr_image *image, nr_pass_query query)
{
    const convention *c = &conventions[query.kind];
    int found = 0;
    for (size_t i = 0; !found && i < NR_COUNT(c->usual) && c->usual[i]; i++)
        found = count_named(pass, image, query, c->usual[i]);
    if (!found)
        found = count_bare(pass, image, query);
    return found || query.beside || query.kind == NR_COLOUR ? found : count_named(pass, image, query, NULL);
}

static nr_image_channel *channel_named(const nr_image *image, const char *name, size_t length)
{
    nr_image_channel *found = NULL;
    int count = 0;
    for (nr_image_channel *c = image->channels; c < image->channels + image->channel_count; c++) {
        char whole[1024];
        snprintf(whole, sizeof whole, "%s%s%s", c->pass, *c->pass ? "." : "", c->component);
        if (strlen(whole) == length && strncmp(whole, name, length) == 0)
            return c;
        if (ends_with(whole, name, length) && ++count)
            found = c;
    }
    return count == 1 ? found : NULL;
}

static int count_listed(nr_pass *pass, const nr_image *image, nr_pass_query query)
{
    uint32_t wanted = conventions[query.kind].count;
    *pass = (nr_pass){0};
    for (const char *name = query.name; *name; name += *name == ',') {
        size_t length = strcspn(name, ",");
        nr_image_channel *channel = channel_named(image, name, length);
        if (!channel || pass->count == wanted + (query.kind == NR_COLOUR) ||
            (pass->count && channel->part != pass->channels[0]->part))
            return 0;
        pass->channels[pass->count++] = channel;
        name += length;
    }
    if (pass->count == 1 && wanted == 3)
        *pass = (nr_pass){{pass->channels[0], pass->channels[0], pass->channels[0]}, 3};
    return pass->count && pass->count >= wanted;
}

static int fail_listing(const nr_image *image, nr_pass_query query, int found, nr_error *error)
{
    char list[320] = "";
    for (const nr_image_channel *c = image->channels; c < image->channels + image->channel_count; c++)
        if (c == image->channels || !*c->pass || strcmp(c->pass, c[-1].pass) != 0)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                     *c->pass ? c->pass : c->component);
    const convention *kind = &conventions[query.kind];
    if (!found && !*list && image->unusable)
        return nr_fail(error, -EINVAL, "%s", image->unusable);
    return nr_fail(error, -EINVAL, "it has %s %s pass%s%s; %s chooses among %s%s%s",
                   found ? "more than one" : "no", kind->title, query.name ? " called " : "",
                   query.name ? query.name : "", kind->option, list, image->unusable ? "; " : "",
                   image->unusable ? image->unusable : "");
}

static void cover(int *start, uint32_t *length, int other_start, uint32_t other_length)
{
    int64_t end = NR_MAX((int64_t)*start + *length, (int64_t)other_start + other_length);
    *start = NR_MIN(*start, other_start);
    *length = (uint32_t)NR_MIN(end - *start, UINT32_MAX);
}

int nr_pass_find(nr_pass *pass, const nr_image *image, nr_pass_query query, nr_error *error)
{
    *pass = (nr_pass){0};
    int found = query.name ? count_named(pass, image, query, query.name) : count_usual(pass, image, query);
    if (!found && query.name)
        found = count_listed(pass, image, query);
    if (found != 1)
        return !found && !query.name && query.beside ? 0 : fail_listing(image, query, found, error);
    const nr_window *data = &pass->channels[0]->window;
    pass->canvas = image->display;
    cover(&pass->canvas.x, &pass->canvas.size.width, data->x, data->size.width);
    cover(&pass->canvas.y, &pass->canvas.size.height, data->y, data->size.height);
    return nr_size_check(pass->canvas.size, "picture", error);
}

uint32_t nr_count_views(const nr_image *image, const char *colour_pass)
{
    nr_pass first, other;
    if (image->view_count == 1 || nr_pass_find(&first, image, (nr_pass_query){NR_COLOUR, colour_pass}, NULL))
        return 1;
    uint32_t count = 1;
    while (count < image->view_count &&
           !nr_pass_find(&other, image, (nr_pass_query){NR_COLOUR, colour_pass, .view = (int)count}, NULL) &&
           other.channels[0] != first.channels[0])
        count++;
    return count;
}

/* The types are the same, or a half and a float. */
static void copy_row(uint8_t *to, size_t to_step, nr_sample_type to_type, const uint8_t *from,
                     size_t from_step, nr_sample_type from_type, uint32_t count)
{
    for (uint32_t x = 0; x < count; x++, to += to_step, from += from_step) {
        float wide;
        if (to_type == NR_F32 && from_type == NR_F16) {
            wide = imath_half_to_float((uint16_t)nr_load_le(from, 2));
            memcpy(to, &wide, 4);
        } else if (to_type == NR_F16 && from_type == NR_F32) {
            memcpy(&wide, from, 4);
            nr_store_le(to, imath_float_to_half(wide), 2);
        } else if (to_type == NR_F32) {
            memcpy(to, from, 4);
        } else if (to_type == NR_U8) {
            *to = *from;
        } else {
            memcpy(to, from, 2);
        }
    }
}

/* Where the data window's row `y` of channel `i` begins in the pass's plane. */
static size_t offset_of(const nr_pass *pass, uint32_t i, uint32_t y)
{
    const nr_window *data = &pass->channels[i]->window;
    return ((size_t)(data->y - pass->canvas.y) + y) * pass->plane.stride +
           ((size_t)(data->x - pass->canvas.x) * pass->count + i) * nr_sample_bytes(pass->plane.type);
}

int nr_pass_gather(nr_pass *pass, nr_image *image, nr_error *error)
{
    assert(pass->count > 0);
    int status = pass->channels[0]->data ? 0 : nr_exr_load(image, pass->channels[0]->part, error);
    if (status)
        return status;
    nr_sample_type type = NR_U8;
    for (uint32_t i = 0; i < pass->count; i++)
        type = NR_MAX(type, pass->channels[i]->type);
    nr_size size = pass->canvas.size;
    size_t step = pass->count * nr_sample_bytes(type);
    uint8_t *pixels = calloc(size.height, step * size.width);
    if (!pixels)
        return nr_fail_memory(error, "a frame");
    pass->plane = (nr_plane){pixels, type, pass->count, size, .stride = step * size.width};
    for (uint32_t y = 0; y < pass->channels[0]->window.size.height; y++)
        for (uint32_t i = 0; i < pass->count; i++) {
            const nr_image_channel *c = pass->channels[i];
            copy_row(pixels + offset_of(pass, i, y), step, type, c->data + y * c->stride, c->step, c->type,
                     c->window.size.width);
        }
    return 0;
}

void nr_pass_scatter(const nr_pass *pass, const uint8_t *pixels, bool with_alpha)
{
    static const uint32_t green_last[] = {0, 2, 1, 3};
    size_t step = pass->count * nr_sample_bytes(pass->plane.type);
    pass->channels[0]->is_changed = true;
    for (uint32_t y = 0; y < pass->channels[0]->window.size.height; y++)
        for (size_t i = 0; i < (with_alpha && pass->count == 4 ? 4U : 3U); i++) {
            const nr_image_channel *c = pass->channels[green_last[i]];
            copy_row(c->data + y * c->stride, c->step, c->type, pixels + offset_of(pass, green_last[i], y),
                     step, pass->plane.type, c->window.size.width);
        }
}

bool nr_pass_is_zero(const nr_pass *pass)
{
    const nr_plane *plane = &pass->plane;
    size_t bytes = nr_sample_bytes(plane->type);
    uint64_t sign = plane->type >= NR_F16 ? 1ULL << (8 * bytes - 1) : 0;
    for (size_t at = 0; at < plane->stride * plane->size.height; at += bytes)
        if (nr_load_le(plane->data + at, bytes) & ~sign)
            return false;
    return true;
}

void nr_pass_free(nr_pass *pass)
{
    free((void *)pass->plane.data);
    pass->plane.data = NULL;
}
