#include "engine/frame/pass_list.h"

#include "base/util.h"
#include "engine/network.h"
#include "shaders/common/passes.h"

_Static_assert(VIEW_SIDE_BY_SIDE == NR_VIEW_SIDE_BY_SIDE && VIEW_SPLIT == NR_VIEW_SPLIT &&
                   VIEW_DIFFERENCE == NR_VIEW_DIFFERENCE && VIEW_FLOW == NR_VIEW_FLOW &&
                   VIEW_CONFIDENCE == NR_VIEW_CONFIDENCE && VIEW_MASK == NR_VIEW_MASK,
               "the shared source numbers views as the host does");

enum { EDGES = 4, COARSE_ROUNDS = 2, FINEST_ROUNDS = 4 };

pass_arguments *nr_pass_add(nr_pass_list *list, int kind, nr_size threads, memory source, memory target)
{
    pass_arguments *pass = &list->passes[list->count++];
    *pass = (pass_arguments){source, NULL, target, kind, (int)threads.width, (int)threads.height};
    return pass;
}

void nr_pass_set_source(pass_arguments *pass, nr_size size, int mode, memory other)
{
    pass->width = (int)size.width;
    pass->height = (int)size.height;
    pass->mode = mode;
    pass->other = other;
}

typedef struct sized_picture {
    memory data;
    nr_size size;
} sized_picture;

static void add_filter(nr_pass_list *list, const nr_surfaces *all, int weights, sized_picture from,
                       sized_picture to, int ending)
{
    nr_size between = {to.size.width, from.size.height};
    nr_pass_set_source(
        nr_pass_add(list, PASS_WEIGH, (nr_size){to.size.width, 1}, NULL, all->tables[ALONG_ROWS]),
        (nr_size){from.size.width, 1}, weights, NULL);
    nr_pass_set_source(
        nr_pass_add(list, PASS_WEIGH, (nr_size){to.size.height, 1}, NULL, all->tables[ALONG_COLUMNS]),
        (nr_size){from.size.height, 1}, weights, NULL);
    nr_pass_set_source(nr_pass_add(list, PASS_FILTER, between, from.data, all->between), from.size,
                       ALONG_ROWS, all->tables[ALONG_ROWS]);
    nr_pass_set_source(nr_pass_add(list, PASS_FILTER, to.size, all->between, to.data), between,
                       ALONG_COLUMNS | ending, all->tables[ALONG_COLUMNS]);
}

static void add_pyramid(nr_pass_list *list, const nr_surfaces *all)
{
    for (int level = all->finest; level <= all->coarsest; level++) {
        int above = NR_MAX(level - 1, 0);
        nr_size size = all->level_sizes[level];
        nr_size threads = {(uint32_t)level_stride((int)size.width),
                           2 * (uint32_t)level_rows((int)size.height)};
        int mode = level == 0 ? HALVE_NOTHING : all->levels[above] ? HALVE_LEVEL : HALVE_FRAMES;
        nr_pass_set_source(nr_pass_add(list, PASS_HALVE, threads, all->levels[above], all->levels[level]),
                           all->level_sizes[above], mode, NULL);
    }
}

static void add_flow(nr_pass_list *list, const nr_surfaces *all)
{
    add_pyramid(list, all);

    int latest = 0;
    for (int level = all->coarsest; level >= all->finest; level--) {
        nr_size size = all->level_sizes[level];
        nr_size threads = {(uint32_t)patch_count((int)size.width),
                           2 * (uint32_t)patch_count((int)size.height)};
        for (int round = 0; round < (level == all->finest ? FINEST_ROUNDS : COARSE_ROUNDS);
             round++, latest = 1 - latest) {
            int mode = round > 0                ? SEARCH_AGAIN
                       : level == all->coarsest ? SEARCH_AFRESH
                                                : SEARCH_FROM_COARSER;
            nr_pass_set_source(
                nr_pass_add(list, PASS_SEARCH, threads, all->levels[level], all->patches[1 - latest]), size,
                mode, all->patches[latest]);
        }
    }
    nr_size finest = all->level_sizes[all->finest];
    nr_pass_set_source(nr_pass_add(list, PASS_DENSIFY, (nr_size){finest.width, 2 * finest.height},
                                   all->levels[all->finest], all->dense),
                       finest, all->finest, all->patches[latest]);
    nr_pass_set_source(nr_pass_add(list, PASS_SPREAD, all->size, NULL, NULL), finest, all->finest,
                       all->dense);
}

static void add_similarity(nr_pass_list *list, const nr_surfaces *all)
{
    nr_pass_add(list, PASS_SHRINK, (nr_size){THUMBNAIL_COLUMNS, 2 * THUMBNAIL_ROWS}, NULL, all->thumbnails);
    nr_pass_add(list, PASS_FIND_SLOPES, (nr_size){SLOPE_COLUMNS, 2 * SLOPE_ROWS}, all->thumbnails,
                all->slopes);
    nr_pass_add(list, PASS_MATCH_BLOCKS, (nr_size){MATCH_OFFSETS, THUMBNAIL_BLOCKS}, all->slopes,
                all->matches);
    nr_pass_add(list, PASS_SCORE_BLOCKS, (nr_size){THUMBNAIL_BLOCKS, 1}, all->matches, all->scores)->other =
        all->thumbnails;
}

static void add_tally(nr_pass_list *list, const nr_surfaces *all)
{
    memory source = all->differences;
    nr_size size = all->size;
    for (int round = 0; round == 0 || nr_size_area(size) > 1; round++) {
        nr_size sums = {(uint32_t)nr_divide_up(size.width, TALLY_SIDE),
                        (uint32_t)nr_divide_up(size.height, TALLY_SIDE)};
        nr_pass_set_source(nr_pass_add(list, PASS_TALLY, sums, source, all->sums[round % 2]), size,
                           round == 0 ? TALLY_PIXELS : TALLY_SUMS, all->scores);
        source = all->sums[round % 2];
        size = sums;
    }
}

static void add_unpacking(nr_pass_list *list, const nr_surfaces *all, bool renders)
{
    nr_pass_add(list, PASS_UNPACK, all->whole_size, NULL, NULL);
    if (all->original != all->whole && !renders)
        nr_pass_set_source(nr_pass_add(list, PASS_FILTER, all->size, all->whole, all->original),
                           all->whole_size, FILTER_AVERAGES, NULL);
    else if (all->original != all->whole)
        add_filter(list, all, WEIGH_RESIZE, (sized_picture){all->whole, all->whole_size},
                   (sized_picture){all->original, all->size}, FILTER_CLAMPS);
}

static void add_comparison(nr_pass_list *list, const nr_surfaces *all, const nr_stream_settings *settings,
                           bool estimates)
{
    nr_pass_add(list, PASS_REMEMBER, all->size, NULL, NULL);
    bool matches = settings->scene_cut > 0 && has_thumbnail((int)all->size.width, (int)all->size.height);
    if (estimates || matches) {
        nr_pass_add(list, PASS_SAMPLE_NOISE, (nr_size){NOISE_GRID, NOISE_GRID}, NULL, all->noises);
        nr_pass_add(list, PASS_RANK_NOISE, (nr_size){NOISE_GRID * NOISE_GRID, 1}, all->noises, NULL);
    }
    if (estimates)
        add_flow(list, all);
    if (estimates || settings->scene_cut > 0)
        nr_pass_set_source(nr_pass_add(list, PASS_COMPARE, all->size, NULL, all->differences),
                           all->level_sizes[all->finest], all->finest, all->dense);
    if (estimates) {
        nr_pass_add(list, PASS_ERODE, all->size, all->trust, all->eroded)->mode = ALONG_ROWS;
        nr_pass_add(list, PASS_ERODE, all->size, all->eroded, all->trust)->mode = ALONG_COLUMNS;
    }
    if (matches)
        add_similarity(list, all);
    if (settings->scene_cut > 0)
        add_tally(list, all);
}

static void add_finishing(nr_pass_list *list, const nr_surfaces *all, bool strict_mask)
{
    sized_picture change = {all->change, all->whole_size};
    nr_pass_add(list, PASS_SUBTRACT, all->size, NULL, all->past);
    if (all->change != all->past)
        add_filter(list, all, WEIGH_RESIZE, (sized_picture){all->past, all->size}, change, 0);
    if (all->broad != all->change)
        add_filter(list, all, WEIGH_BLUR, change, (sized_picture){all->broad, all->whole_size}, 0);
    pass_arguments *finish = nr_pass_add(list, PASS_FINISH, all->whole_size, NULL, all->change);
    finish->other = all->broad;
    finish->mode = strict_mask;
}

static void add_bars(nr_pass_list *list, const nr_surfaces *all)
{
    uint32_t lines = all->whole_size.width + all->whole_size.height;
    nr_pass_add(list, PASS_SCAN_LINES, (nr_size){lines, LINE_PIECES}, NULL, all->line_pieces);
    nr_pass_add(list, PASS_JOIN_LINES, (nr_size){lines, 1}, all->line_pieces, all->lines);
    nr_pass_add(list, PASS_FIND_BARS, (nr_size){EDGES, 1}, all->lines, NULL);
    nr_pass_add(list, PASS_RESTORE_BARS, all->whole_size, NULL, all->change);
}

static void add_ending(nr_pass_list *list, const nr_surfaces *all, const nr_stream_settings *settings,
                       bool is_sdr)
{
    if (!is_sdr || all->change != all->past || settings->detail_strength != 1 ||
        settings->colour_strength != 1)
        add_finishing(list, all, settings->strict_mask);
    if (settings->bars == NR_BARS_KEEP)
        add_bars(list, all);
    if (settings->view)
        nr_pass_add(list, PASS_VIEW, all->whole_size, all->change, all->between)->mode = (int)settings->view;
}

static void add_keeping(nr_pass_list *list, nr_size size)
{
    enum { WORDS_IN_ROW = 256 };
    const size_t words = nr_kept_track_bytes(size) / sizeof(uint32_t);
    const nr_size threads = {WORDS_IN_ROW, (uint32_t)nr_divide_up(words, WORDS_IN_ROW)};
    nr_pass_add(list, PASS_KEEP, size, NULL, NULL);
    nr_pass_add(list, PASS_FORGET_TRACKS, threads, NULL, NULL)->width = (int)words;
}

void nr_pass_list_plan(nr_pass_list *list, const nr_surfaces *surfaces, const nr_stream_settings *settings,
                       nr_pass_list_outline outline)
{
    list->count = 0;
    outline.estimates &= outline.network || settings->scene_cut > 0;
    if (outline.begins)
        add_unpacking(list, surfaces, outline.network);
    if (outline.begins && outline.compares)
        add_comparison(list, surfaces, settings, outline.estimates);
    if (outline.network)
        outline.network->family->add_passes(outline.network, list, surfaces);
    if (outline.network && outline.ends)
        add_ending(list, surfaces, settings, outline.is_sdr);
    if (outline.ends)
        nr_pass_add(list, PASS_PACK, surfaces->whole_size, NULL, NULL);
    if (outline.ends && settings->interpolate > 1)
        add_keeping(list, surfaces->whole_size);
    list->delivers = outline.ends;
}

bool nr_pass_list_equal(const nr_pass_list *a, const nr_pass_list *b)
{
    return a->count == b->count && memcmp(a->passes, b->passes, a->count * sizeof *a->passes) == 0;
}

int nr_pass_stage(const pass_arguments *pass)
{
    bool is_flow =
        pass->kind == PASS_SEARCH || (pass->kind >= PASS_SAMPLE_NOISE && pass->kind <= PASS_SPREAD);
    return is_flow ? NR_FLOW_STAGE : NR_FRAME_STAGE;
}
