/* Black bars: the rows and columns, from each edge inwards, that hold nothing but black. */
#ifndef NR_COMMON_BARS_H
#define NR_COMMON_BARS_H

#include "shaders/common/pass.h"
#include "shaders/common/unpack.h"

/* A line is a row or, after those, a column. Each is scanned in this many pieces at once. */
#define LINE_PIECES 32

/* Chroma is no guide, since the picture's bleeds into the bar. */
NR_SHARED bool is_black(frame_parameters p, int x, int y)
{
    float level = tamed(source_component(p, 0, x, y));
    if (p.coding.planar == 0)
        level =
            larger(level, larger(tamed(source_component(p, 1, x, y)), tamed(source_component(p, 2, x, y))));
    return level <= p.black_level;
}

NR_SHARED void scan_line(frame_parameters p, pass_arguments a, int line, int piece)
{
    bool is_row = line < p.whole_height;
    int count = is_row ? p.whole_width : p.whole_height;
    int end = (piece + 1) * count / LINE_PIECES;
    int i = piece * count / LINE_PIECES;
    while (i < end && is_black(p, is_row ? i : line - p.whole_height, is_row ? line : i))
        i++;
    store_byte(a.target, piece * a.columns + line, i < end ? 1 : 0);
}

NR_SHARED void join_line(pass_arguments a, int line)
{
    int lit = 0;
    for (int piece = 0; piece < LINE_PIECES; piece++)
        lit |= load_byte(a.source, piece * a.columns + line);
    store_byte(a.target, line, lit);
}

/* The edges are the top, the bottom, the left and the right. */
NR_SHARED void find_bar(frame_parameters p, pass_arguments a, int edge)
{
    int first = edge < 2 ? 0 : p.whole_height;
    int count = edge < 2 ? p.whole_height : p.whole_width;
    int depth = 0;
    while (depth < count && load_byte(a.source, first + ((edge & 1) == 0 ? depth : count - 1 - depth)) == 0)
        depth++;
    store_int(p.findings, FOUND_BARS + edge, depth);
}

NR_SHARED bool is_in_bar(frame_parameters p, int x, int y)
{
    return y < load_int(p.findings, FOUND_BARS) ||
           y >= p.whole_height - load_int(p.findings, FOUND_BARS + 1) ||
           x < load_int(p.findings, FOUND_BARS + 2) ||
           x >= p.whole_width - load_int(p.findings, FOUND_BARS + 3);
}

NR_SHARED void restore_bar(frame_parameters p, pass_arguments a, int x, int y)
{
    int index = y * p.whole_width + x;
    if (is_in_bar(p, x, y))
        store_pixel(a.target, index,
                    p.light.transfer == TRANSFER_SDR ? load_pixel(p.whole, index)
                                                     : make_vec4(0.0F, 0.0F, 0.0F, 0.0F));
}

#endif
