#include "engine/frame/surfaces.h"

#include "base/util.h"
#include "shaders/common/bars.h"
#include "shaders/common/cut_detection.h"
#include "shaders/common/noise_levels.h"
#include "shaders/common/resample.h"

enum { ALIGNMENT = 256, PAIR_BYTES = 2 * sizeof(float) };

/* The flow is searched at half the size, unless that leaves a side shorter than this. */
enum { LEAST_FINEST_SIDE = 64 };

static memory take(uint64_t *next, size_t bytes)
{
    memory place = nr_device_memory(*next);
    *next += nr_round_up(bytes, ALIGNMENT);
    return place;
}

static memory take_picture(uint64_t *next, nr_size size)
{
    return take(next, nr_size_area(size) * sizeof(vec4));
}

bool nr_splits_detail(const nr_stream_settings *settings)
{
    return settings->detail_strength != settings->colour_strength;
}

size_t nr_feed_bytes(const nr_stream_settings *settings, nr_size size)
{
    return nr_render_passes(settings) > 1 ? nr_size_area(nr_processing_size(settings, size)) * sizeof(vec4)
                                          : 0;
}

static void place_pictures(nr_surfaces *all, uint64_t *next, const nr_stream_settings *settings)
{
    nr_size whole = all->whole_size, size = all->size;
    nr_size largest = {NR_MAX(whole.width, size.width), NR_MAX(whole.height, size.height)};
    bool scales = !nr_size_equal(whole, size), filters = scales || nr_splits_detail(settings);
    all->whole = take_picture(next, whole);
    all->original = scales ? take_picture(next, size) : all->whole;
    all->past = take_picture(next, size);
    all->change = scales ? take_picture(next, whole) : all->past;
    all->broad = nr_splits_detail(settings) ? take_picture(next, whole) : all->change;
    all->between = filters || settings->view ? take_picture(next, largest) : NULL;
    all->tables[ALONG_ROWS] = take(next, filters * sizeof(float[TABLE_ENTRY]) * largest.width);
    all->tables[ALONG_COLUMNS] = take(next, filters * sizeof(float[TABLE_ENTRY]) * largest.height);
}

static void choose_levels(nr_surfaces *all)
{
    all->level_sizes[0] = all->size;
    for (int level = 1; level < NR_MAX_FLOW_LEVELS; level++) {
        nr_size above = all->level_sizes[level - 1];
        nr_size size = {(uint32_t)halved((int)above.width), (uint32_t)halved((int)above.height)};
        uint32_t shorter = NR_MIN(size.width, size.height), longer = NR_MAX(size.width, size.height);
        if (shorter < PATCH_SIDE || longer < 2 * PATCH_SIDE)
            break;
        all->level_sizes[all->coarsest = level] = size;
        if (level == 1 && shorter >= LEAST_FINEST_SIDE)
            all->finest = level;
    }
}

static void place_similarity(nr_surfaces *all, uint64_t *next)
{
    if (!has_thumbnail((int)all->size.width, (int)all->size.height))
        return;
    all->thumbnails = take(next, sizeof(shift[2][THUMBNAIL_ROWS][THUMBNAIL_COLUMNS]));
    all->slopes = take(next, sizeof(shift[2][SLOPE_ROWS][SLOPE_COLUMNS]));
    all->matches = take(next, sizeof(shift[THUMBNAIL_BLOCKS][MATCH_OFFSETS]));
    all->scores = take(next, sizeof(vec4[THUMBNAIL_BLOCKS]));
}

static void place_analysis(nr_surfaces *all, uint64_t *next)
{
    for (int level = all->finest; level <= all->coarsest; level++) {
        nr_size size = all->level_sizes[level];
        all->levels[level] = take(next, 2 * sizeof(float) * (size_t)level_stride((int)size.width) *
                                            (size_t)level_rows((int)size.height));
    }
    nr_size finest = all->level_sizes[all->finest];
    size_t patches = (size_t)patch_count((int)finest.width) * (size_t)patch_count((int)finest.height);
    size_t pixels = nr_size_area(all->size);
    size_t sums = nr_divide_up(all->size.width, TALLY_SIDE) * nr_divide_up(all->size.height, TALLY_SIDE);
    for (int i = 0; i < 2; i++) {
        all->patches[i] = take(next, 2 * patches * PAIR_BYTES);
        all->sums[i] = take(next, sums * PAIR_BYTES);
    }
    all->dense = take(next, 2 * nr_size_area(finest) * PAIR_BYTES);
    all->flow = take(next, pixels * PAIR_BYTES);
    all->trust = take(next, pixels);
    all->eroded = take(next, pixels);
    all->differences = take(next, pixels);
    all->noises = take(next, sizeof(float[NOISE_GRID][NOISE_GRID]));
    all->noise_levels = take(next, sizeof(float[LEVEL_ROWS][LEVEL_GRID][LEVEL_GRID]));
}

nr_surfaces nr_surfaces_at(uint64_t address, nr_size size, const nr_stream_settings *settings)
{
    nr_surfaces all = {.whole_size = size, .size = nr_processing_size(settings, size)};
    uint64_t next = address;
    size_t lines = (size_t)size.width + size.height;
    all.findings = take(&next, FOUND_WORDS * sizeof(int));
    all.line_pieces = take(&next, lines * LINE_PIECES);
    all.lines = take(&next, lines);
    choose_levels(&all);
    place_analysis(&all, &next);
    place_similarity(&all, &next);
    place_pictures(&all, &next, settings);
    all.bytes = next - address;
    return all;
}
