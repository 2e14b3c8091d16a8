/* The CPU's kernels. One source, in kernels/, is compiled for each instruction set and precision.
 *
 * Work is done on a unit of up to four 4x4 tiles, 32 channels at a time. Tokens lie along the vector lanes,
 * so every per-token sum is a plain vector addition, and weights are broadcast. `tokens` is 16, 32, 48 or 64.
 */
#pragma once

#include "engine/engine.h"
#include "engine/frame/submission.h"

#include <stdalign.h>

enum {
    NR_TILE = 16,  /* tokens */
    NR_UNIT = 64,  /* tokens */
    NR_GROUP = 32, /* channels */
    NR_PAIRS = NR_GROUP / 2,
    NR_PANEL = NR_GROUP * NR_PAIRS, /* the pairs of a 32x32 piece of a matrix */
    NR_RUN = 8,                     /* groups that are summed as integers before the sum becomes a float */
};

/* Integer products run at twice the rate of float ones, so fast precision holds E4M3 values as 16-bit "fixed"
 * counts of a step where it can. The fine step holds every value below 64 exactly. The coarse one reaches 448
 * and rounds values below 1/8, so it is only for tokens that all have a far larger value too. The rest is
 * bfloat16. */
#define NR_FINE_STEP 0x1p-9F
#define NR_COARSE_STEP 0x1p-6F
#define NR_NOT_FIXED UINT32_MAX

typedef struct nr_values {
    alignas(64) float at[NR_GROUP][NR_UNIT];
} nr_values;

/* Values after Q, as pairs of neighbouring channels. */
typedef struct nr_operand {
    alignas(64) uint32_t pairs[NR_PAIRS][NR_UNIT];
    uint32_t peak; /* no magnitude is more steps than this; or NR_NOT_FIXED */
    float step;
} nr_operand;

/* 32 columns of a matrix: a panel of [column][pair of rows] for each group of rows. */
typedef struct nr_slice {
    const uint32_t *pairs;
    uint32_t groups;
    uint32_t span;  /* in groups */
    uint32_t reach; /* bounds a column's summed magnitudes over any run, in steps; or NR_NOT_FIXED */
    float step;
    bool of_keys; /* it is 32 tokens of an operand, and so lies as [pair][NR_UNIT] */
} nr_slice;

typedef struct nr_kernels {
    /* E4M3 codes to fine steps or bfloat16 values. `count` is a multiple of 64, and no code is 0x7f or 0xff.
     */
    void (*widen)(uint32_t *pairs, const uint8_t *codes, size_t count, bool fixed);

    /* out = dot(a, w; start). `start` may be NULL or `out`. */
    void (*dot)(nr_values *out, const nr_operand *a, const nr_slice *w, const nr_values *start, int tokens);
    /* `w` is [column][row]. */
    void (*dot16)(nr_values *out, const nr_values *in, const float *w, int rows, int columns, int tokens);

    void (*quantise)(nr_operand *out, const nr_values *in, int tokens);
    void (*gate)(nr_operand *out, const nr_values *in, int tokens);
    void (*unpack)(nr_values *out, const nr_operand *in, int tokens);
    /* values = H(values * scales), and values = H(values + skip * scales), with a scale for each channel. */
    void (*scale)(nr_values *values, const float *scales, int tokens);
    void (*merge)(nr_values *values, const nr_values *skip, const float *scales, int tokens);

    /* Q of the unit vectors, multiplied by each of `factors` in turn. These four overwrite their input. */
    void (*normalise)(nr_operand *out, nr_values *in, const float *factors, int factor_count, int tokens);
    void (*window_softmax)(nr_operand out[2], nr_values scores[2], int tokens);
    /* Q(gexp) of one run of 64 keys, whose sum is added to `totals`. */
    void (*global_weights)(nr_operand out[2], nr_values scores[2], float *totals, int tokens);
    void (*global_mix)(nr_operand *out, nr_values *sums, const float *totals, int padding, int tokens);
    /* Q of 64 tokens' values, as the two panels of a slice whose rows are the tokens. */
    void (*value_panels)(nr_operand *out, const nr_values *in);

    /* One tile of a tensor, which lies as [channel][NR_TILE], to and from tile `tile` of a unit. */
    void (*load_e4m3)(nr_values *out, int tile, const uint8_t *codes);
    void (*store_e4m3)(uint8_t *codes, const nr_values *in, int tile);
    void (*load_half)(nr_values *out, int tile, const uint16_t *halves, int channels);
    void (*store_half)(uint16_t *halves, const nr_values *in, int tile, int channels);
    /* Fills a tile from one quarter of the same tile of `coarse`. Quarters count in row order. */
    void (*upsample)(nr_values *out, const nr_values *coarse, int tile, int quarter);
    /* The 2x2 means of all four tiles, as [channel][tile][2][2]. */
    void (*pool)(uint8_t codes[NR_GROUP][NR_TILE], const nr_values *in);
} nr_kernels;

/* The loops around shaders/common/. Each takes one row, but for `features`, which takes a tile of the padded
 * picture.
 */
typedef struct nr_pixel_kernels {
    void (*pass)(const frame_parameters *frame, const pass_arguments *pass, int y);
    void (*features)(const frame_parameters *frame, int left, int top, nr_values *out, int tile);
    /* `head` is the row of tiles that holds row y. */
    void (*compose)(const frame_parameters *frame, int y, const uint16_t *head);
} nr_pixel_kernels;

/* PASS_CONVOLVE on one tile of the pixels at which it runs. */
typedef struct nr_convolution_tile nr_convolution_tile;
typedef void nr_convolver(const pass_arguments *pass, int left, int top, nr_convolution_tile *scratch);

typedef struct nr_instruction_set {
    const char *name;
    bool (*supported)(void);
    const nr_kernels *network[2]; /* by nr_precision */
    const nr_pixel_kernels *pixels;
    nr_convolver *convolve;
} nr_instruction_set;

/* The best comes first, the portable one last, and then an entry with no name. */
extern const nr_instruction_set nr_instruction_sets[];
