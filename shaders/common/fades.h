/* In a fade, a patch matches what is as bright as it was, wherever that is. So the two planes of the finest
 * level are first given the same brightness and contrast. */
#ifndef NR_COMMON_FADES_H
#define NR_COMMON_FADES_H

#include "shaders/common/pyramid.h"

/* The modes of PASS_UNDO_FADE, in their order. */
#define FADE_MEASURE 0
#define FADE_JUDGE 1
#define FADE_APPLY 2

/* The picture is measured in this many blocks each way, by as many texels each way in each. */
#define FADE_SIDE 8
#define FADE_BLOCKS (FADE_SIDE * FADE_SIDE)

/* Motion brightens some blocks and darkens others. In a fade, this share of all change goes one way. */
#define ONE_WAY 0.9F

/* A block's mean in each plane. */
NR_SHARED vec4 measure_block(pass_arguments a, int block)
{
    float earlier = 0.0F, later = 0.0F;
    for (int i = 0; i < FADE_BLOCKS; i++) {
        int x = (block % FADE_SIDE * FADE_SIDE + i % FADE_SIDE) * a.width / FADE_BLOCKS;
        int y = (block / FADE_SIDE * FADE_SIDE + i / FADE_SIDE) * a.height / FADE_BLOCKS;
        earlier += load_float(a.source, level_index(a.width, a.height, 0, x, y));
        later += load_float(a.source, level_index(a.width, a.height, 1, x, y));
    }
    return make_vec4(earlier, later, 0.0F, 0.0F) * (1.0F / to_float(FADE_BLOCKS));
}

/* A factor for each plane, and then an offset for each. One figure that comes or goes also changes the
 * picture one way, but only in a few blocks. */
NR_SHARED vec4 judge_fade(memory blocks)
{
    vec4 sums = make_vec4(0.0F, 0.0F, 0.0F, 0.0F);
    for (int i = 0; i < FADE_BLOCKS; i++) {
        vec4 block = load_pixel(blocks, i);
        float change = block[1] - block[0];
        sums = sums + make_vec4(block[0], block[1], absolute(change), absolute(change) > 1.0F ? 1.0F : 0.0F);
    }
    vec4 means = sums * (1.0F / to_float(FADE_BLOCKS));
    if (means[3] < 0.75F || absolute(means[1] - means[0]) < ONE_WAY * means[2])
        return make_vec4(1.0F, 1.0F, 0.0F, 0.0F);

    float earlier = to_float(FADE_BLOCKS), later = earlier;
    for (int i = 0; i < FADE_BLOCKS; i++) {
        vec4 apart = load_pixel(blocks, i) - means;
        earlier += absolute(apart[0]);
        later += absolute(apart[1]);
    }
    float contrast = 0.5F * (earlier + later), brightness = 0.5F * (means[0] + means[1]);
    earlier = contrast * reciprocal(earlier);
    later = contrast * reciprocal(later);
    return make_vec4(earlier, later, brightness - earlier * means[0], brightness - later * means[1]);
}

/* The source is the level, which the last mode changes in place. The target has a pixel for each block, and
 * one more for the verdict. */
NR_SHARED void undo_fade(pass_arguments a, int x, int y)
{
    if (a.mode == FADE_MEASURE) {
        store_pixel(a.target, x, measure_block(a, x));
    } else if (a.mode == FADE_JUDGE) {
        store_pixel(a.target, FADE_BLOCKS, judge_fade(a.target));
    } else {
        vec4 verdict = load_pixel(a.target, FADE_BLOCKS);
        int earlier = y * a.columns + x, later = earlier + a.rows * a.columns;
        store_float(a.source, earlier, load_float(a.source, earlier) * verdict[0] + verdict[2]);
        store_float(a.source, later, load_float(a.source, later) * verdict[1] + verdict[3]);
    }
}

#endif
