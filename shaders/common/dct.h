/* The orthonormal 8x8 DCT, and the colour axes, that noise is measured and filtered in. */
#ifndef NR_COMMON_DCT_H
#define NR_COMMON_DCT_H

#include "shaders/common/planes.h"

#define DCT_SIDE 8
#define COLOUR_AXES 3 /* brightness, and two differences */
#define RINGS 8       /* of coefficients with about the same frequency */

/* Half the cosines of so many sixteenths of pi. */
#define WAVE_1 0.49039264F
#define WAVE_2 0.461939766F
#define WAVE_3 0.415734806F
#define WAVE_4 0.353553391F
#define WAVE_5 0.277785117F
#define WAVE_6 0.191341716F
#define WAVE_7 0.097545161F

NR_STRUCT(dct_line)
{
    float at[DCT_SIDE];
};

NR_STRUCT(half_line)
{
    float at[4];
};

NR_STRUCT(dct_block)
{
    dct_line row[DCT_SIDE];
};

NR_SHARED vec4 colour_axis(int axis)
{
    return axis == 0   ? make_vec4(0.577350269F, 0.577350269F, 0.577350269F, 0.0F)
           : axis == 1 ? make_vec4(0.707106781F, 0.0F, -0.707106781F, 0.0F)
                       : make_vec4(0.40824829F, -0.816496581F, 0.40824829F, 0.0F);
}

NR_SHARED int reflected(int i, int side)
{
    return i < 0 ? smaller_int(-1 - i, side - 1) : i < side ? i : larger_int(2 * side - 1 - i, 0);
}

NR_SHARED vec4 reflected_pixel(frame_parameters p, memory surface, int x, int y)
{
    return load_pixel(surface, reflected(y, p.height) * p.width + reflected(x, p.width));
}

/* Its rows move up by one. A loop that does this keeps the block in registers without being unrolled. */
NR_SHARED dct_block scrolled(dct_block block, dct_line last)
{
    FOR (y, DCT_SIDE - 1)
        block.row[y] = block.row[y + 1];
    block.row[DCT_SIDE - 1] = last;
    return block;
}

NR_SHARED dct_block axis_block(frame_parameters p, memory surface, int left, int top, int axis)
{
    dct_block block;
    FOR (y, DCT_SIDE)
        FOR (x, DCT_SIDE)
            block.row[y].at[x] = 0.0F;
    FOR_ROLLED (y, DCT_SIDE) {
        dct_line line;
        FOR (x, DCT_SIDE)
            line.at[x] = dot_rgb(reflected_pixel(p, surface, left + x, top + y), colour_axis(axis));
        block = scrolled(block, line);
    }
    return block;
}

/* A coefficient's rounded frequency, less one. */
NR_SHARED int ring_of(int across, int down)
{
    int square = across * across + down * down, ring = 0;
    FOR (edge, RINGS - 1)
        ring += square > (edge + 1) * (edge + 2) ? 1 : 0;
    return ring;
}

/* The odd half of the transform, which is the same both ways. */
NR_SHARED half_line odd_waves(float a, float b, float c, float d)
{
    half_line waves;
    waves.at[0] = (a * WAVE_1 + b * WAVE_3) + (c * WAVE_5 + d * WAVE_7);
    waves.at[1] = (a * WAVE_3 - b * WAVE_7) - (c * WAVE_1 + d * WAVE_5);
    waves.at[2] = (a * WAVE_5 - b * WAVE_1) + (c * WAVE_7 + d * WAVE_3);
    waves.at[3] = (a * WAVE_7 - b * WAVE_5) + (c * WAVE_3 - d * WAVE_1);
    return waves;
}

NR_SHARED dct_line line_dct(dct_line x)
{
    dct_line y;
    half_line odd = odd_waves(x.at[0] - x.at[7], x.at[1] - x.at[6], x.at[2] - x.at[5], x.at[3] - x.at[4]);
    float s0 = x.at[0] + x.at[7], s1 = x.at[1] + x.at[6], s2 = x.at[2] + x.at[5], s3 = x.at[3] + x.at[4];
    y.at[0] = ((s0 + s3) + (s1 + s2)) * WAVE_4;
    y.at[2] = (s0 - s3) * WAVE_2 + (s1 - s2) * WAVE_6;
    y.at[4] = ((s0 + s3) - (s1 + s2)) * WAVE_4;
    y.at[6] = (s0 - s3) * WAVE_6 - (s1 - s2) * WAVE_2;
    FOR (i, 4)
        y.at[2 * i + 1] = odd.at[i];
    return y;
}

NR_SHARED dct_line inverse_line_dct(dct_line y)
{
    dct_line x;
    half_line even, odd = odd_waves(y.at[1], y.at[3], y.at[5], y.at[7]);
    float outer = (y.at[0] + y.at[4]) * WAVE_4, outer_slope = y.at[2] * WAVE_2 + y.at[6] * WAVE_6;
    float inner = (y.at[0] - y.at[4]) * WAVE_4, inner_slope = y.at[2] * WAVE_6 - y.at[6] * WAVE_2;
    even.at[0] = outer + outer_slope;
    even.at[1] = inner + inner_slope;
    even.at[2] = inner - inner_slope;
    even.at[3] = outer - outer_slope;
    FOR (i, 4) {
        x.at[i] = even.at[i] + odd.at[i];
        x.at[DCT_SIDE - 1 - i] = even.at[i] - odd.at[i];
    }
    return x;
}

NR_SHARED dct_block transposed(dct_block block)
{
    dct_block turned;
    FOR (y, DCT_SIDE)
        FOR (x, DCT_SIDE)
            turned.row[x].at[y] = block.row[y].at[x];
    return turned;
}

/* Columns first. */
NR_SHARED dct_block block_dct(dct_block block)
{
    FOR (turn, 2) {
        block = transposed(block);
        FOR (i, DCT_SIDE)
            block.row[i] = line_dct(block.row[i]);
    }
    return block;
}

/* Rows first. */
NR_SHARED dct_block inverse_block_dct(dct_block block)
{
    FOR (turn, 2) {
        FOR (i, DCT_SIDE)
            block.row[i] = inverse_line_dct(block.row[i]);
        block = transposed(block);
    }
    return block;
}

#endif
