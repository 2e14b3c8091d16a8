/* The shared per-pixel source, compiled for one instruction set. The build defines NR_TABLE. */
#include "engine/cpu/kernels.h"
#include "engine/cpu/kernels/rows_coding.h"
#include "engine/cpu/kernels/rows_comparison.h"
#include "engine/cpu/kernels/rows_correction.h"
#include "engine/cpu/kernels/rows_history.h"
#include "engine/cpu/kernels/rows_pair.h"
#include "engine/cpu/kernels/rows_tracks.h"
#include "engine/cpu/kernels/rows_two_blocks.h"
#include "engine/cpu/kernels/rows_wiener.h"
#include "engine/graph/geometry.h"
#include "engine/model/topology.h"
#include "shaders/common/compose.h"
#include "shaders/common/features.h"
#include "shaders/common/passes.h"

/* Each loop copies the parameters first: the compiler then knows that no store to a picture changes them. */

#define ROW_OF(name, call)                                                             \
    static void name(const frame_parameters *frame, const pass_arguments *pass, int y) \
    {                                                                                  \
        const frame_parameters p = *frame;                                             \
        const pass_arguments a = *pass;                                                \
        for (int x = 0; x < a.columns; x++)                                            \
            (call);                                                                    \
    }

/* The passes that are worth a loop of their own. */
ROW_OF(unpack_row, unpack_pixel(p, x, y))
ROW_OF(reproject_row, reproject_pixel(p, x, y))
ROW_OF(pack_row, pack(p, x, y))
ROW_OF(search_row, search_patch(p, a, x, y))
ROW_OF(remember_row, remember(p, x, y))
ROW_OF(halve_row, halve(p, a, x, y))
ROW_OF(densify_row, densify(p, a, x, y))
ROW_OF(spread_row, spread(p, a, x, y))
ROW_OF(compare_row, compare_pixel(p, a, x, y))
ROW_OF(tally_row, tally(p, a, x, y))
ROW_OF(analysis_row, run_analysis_pass(p, a, a.kind, x, y))
ROW_OF(conditioning_row, run_conditioning_pass(p, a, a.kind, x, y))
ROW_OF(finishing_row, run_finishing_pass(p, a, a.kind, x, y))
ROW_OF(interpolation_row, run_interpolation_pass(p, a, a.kind, x, y))
ROW_OF(tracking_row,
       a.kind == PASS_OVERLAP ? overlap_tile(p, a, x, y) : run_tracking_pass(p, a, a.kind, x, y))
ROW_OF(refinement_row, run_refinement_pass(p, a, a.kind, x, y))

#ifdef NR_SET_portable
enum { RUNS_PIECES = false };
#else
enum { RUNS_PIECES = true };
#endif

/* Returns false, for every piece, if this pass of this frame is left to the shared source. */
static bool run_piece(const frame_parameters *p, const pass_arguments *pass, piece at)
{
    if (pass->kind == PASS_UNPACK && unpacks_in_pieces(p))
        unpack_piece(p, at);
    else if (pass->kind == PASS_REMEMBER && p->light.transfer == TRANSFER_SDR)
        remember_piece(p, at);
    else if (pass->kind == PASS_COMPARE && p->motion_source == MOTION_ESTIMATED)
        compare_piece(p, pass, at);
    else if (pass->kind == PASS_ERODE)
        erode_piece(pass, at);
    else if (pass->kind == PASS_REPROJECT && reprojects_in_pieces(p))
        reproject_piece(p, at);
    else if (pass->kind == PASS_RESTORE_BARS)
        restore_bars_piece(p, pass, at);
    else if (pass->kind == PASS_PACK && packs_in_pieces(p))
        pack_piece(p, at);
    else if (pass->kind == PASS_KEEP || pass->kind == PASS_REPEAT)
        copy_piece(p, pass->kind == PASS_KEEP ? &p->target : &p->later,
                   pass->kind == PASS_KEEP ? &p->later : &p->target, at);
    else if (pass->kind == PASS_POOL_PAIR && pools_in_pieces(p))
        pool_pair_piece(p, pass, at);
    else if (pass->kind == PASS_SMOOTH_DIFFERENCE)
        smooth_difference_piece(pass, at);
    else if (pass->kind == PASS_FIRST_INPUT)
        fill_first_input_piece(p, pass, at);
    else if (pass->kind == PASS_SECOND_INPUT)
        fill_second_input_piece(p, pass, at);
    else if (pass->kind == PASS_FIELD)
        finish_field_piece(pass, at);
    else if (pass->kind == PASS_WARP)
        warp_piece(p, pass, at);
    else
        return false;
    return true;
}

/* The same for the passes that take a whole row. */
static bool run_row(const frame_parameters *p, const pass_arguments *pass, int y)
{
    if (pass->kind == PASS_WIENER)
        filter_row_of_blocks(p, pass->mode, y);
    else if (pass->kind == PASS_FILL_LEVEL && fills_level_in_pieces(p, pass))
        fill_level_row(p, pass, y);
    else if (pass->kind == PASS_COPY_COMPONENT)
        copy_component_row(p, pass, y);
    else if (pass->kind == PASS_SOFTEN && corrects_in_pieces(p, pass))
        soften_row(p, pass, y);
    else if (pass->kind == PASS_DISPLACE && corrects_in_pieces(p, pass))
        displace_row(p, pass, y);
    else
        return false;
    return true;
}

static void run_pass(const frame_parameters *frame, const pass_arguments *pass, int y)
{
    if (RUNS_PIECES && run_row(frame, pass, y))
        return;
    int x = 0;
    while (RUNS_PIECES && x < pass->columns &&
           run_piece(frame, pass, (piece){x, y, NR_MIN(PIECE, pass->columns - x)}))
        x += PIECE;
    if (x > 0)
        return;
    static __typeof__(run_pass) *const own[PASS_SAMPLE_LEVELS] = {
        [PASS_UNPACK] = unpack_row,   [PASS_REPROJECT] = reproject_row, [PASS_PACK] = pack_row,
        [PASS_SEARCH] = search_row,   [PASS_REMEMBER] = remember_row,   [PASS_HALVE] = halve_row,
        [PASS_DENSIFY] = densify_row, [PASS_SPREAD] = spread_row,       [PASS_COMPARE] = compare_row,
        [PASS_TALLY] = tally_row};
    (pass->kind >= PASS_KEEP_TRACKS && pass->kind != PASS_OVERLAP ? refinement_row
     : pass->kind >= PASS_FILL_LEVEL                              ? tracking_row
     : pass->kind >= PASS_KEEP                                    ? interpolation_row
     : pass->kind >= PASS_WEIGH                                   ? finishing_row
     : pass->kind >= PASS_SAMPLE_LEVELS                           ? conditioning_row
     : own[pass->kind]                                            ? own[pass->kind]
                                                                  : analysis_row)(frame, pass, y);
}

static void features(const frame_parameters *restrict frame, int left, int top, nr_values *restrict out,
                     int tile)
{
    enum { NOISE_FEATURES = 3 };
    const int first = tile * NR_TILE;
    /* No feature of a conditioned model takes the mask, so it need not be gathered. */
    frame_parameters p = *frame;
    if (p.conditioned)
        p.mask.plane.type = SAMPLE_ABSENT;
    for (int t = 0; t < NR_TILE; t++) {
        feature_sources sources = gather_sources(p, left + t % NR_TILE_SIDE, top + t / NR_TILE_SIDE);
#pragma GCC unroll 16
        for (int i = NOISE_FEATURES; i < NR_FEATURES; i++)
            out->at[i][first + t] = feature_source(p, sources, i);
    }
    /* One loop over first_features() would not be vectorised. */
    for (int t = 0; p.conditioned && t < NR_TILE; t++) {
        pixel_noise change = wiener_features(p, left + t % NR_TILE_SIDE, top + t / NR_TILE_SIDE);
        for (int i = 0; i < NOISE_FEATURES; i++)
            out->at[i][first + t] = change.value[i];
    }
    for (int t = 0; !p.conditioned && t < NR_TILE; t++) {
        pixel_noise noise = noise_at(left + t % NR_TILE_SIDE, top + t / NR_TILE_SIDE, frame->index);
        for (int i = 0; i < NOISE_FEATURES; i++)
            out->at[i][first + t] = noise.value[i];
    }
#pragma GCC unroll 16
    for (int i = NOISE_FEATURES; i < NR_FEATURES; i++)
        for (int t = 0; t < NR_TILE; t++)
            out->at[i][first + t] = finish_feature(out->at[i][first + t], i);
}

static void compose_in_pieces(const frame_parameters *frame, int y, const uint16_t *head)
{
    for (int x = 0; x < frame->width; x += PIECE) {
        const piece at = {x, y, NR_MIN(PIECE, frame->width - x)};
        alignas(64) float outputs[NR_OUTPUTS][PIECE];
        for (int i = 0; i < at.count; i += NR_TILE_SIDE) {
            memory tile = (memory)(head + (x + i) / NR_TILE_SIDE * NR_OUTPUTS * NR_TILE);
            for (int c = 0; c < NR_OUTPUTS; c++)
                store_pixel((memory)&outputs[c][i], 0,
                            load_half_pixel(tile, c * NR_TILE_SIDE + y % NR_TILE_SIDE));
        }
        compose_piece(frame, at, outputs);
    }
}

static void compose(const frame_parameters *frame, int y, const uint16_t *head)
{
    if (RUNS_PIECES && composes_in_pieces(frame)) {
        compose_in_pieces(frame, y, head);
        return;
    }
    const frame_parameters p = *frame;
    for (int x = 0; x < p.width; x++) {
        const uint16_t *token = head + x / NR_TILE_SIDE * NR_OUTPUTS * NR_TILE +
                                y % NR_TILE_SIDE * NR_TILE_SIDE + x % NR_TILE_SIDE;
        uint16_t halves[NR_OUTPUTS] = {token[0], token[NR_TILE], token[2 * NR_TILE], token[3 * NR_TILE]};
        compose_pixel(p, x, y, load_half_pixel((memory)halves, 0));
    }
}

const nr_pixel_kernels NR_TABLE = {run_pass, features, compose};
