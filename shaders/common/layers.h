/* The few motions that each cell of the finest grid is drawn with. The nodes around a cell, on all the grids,
 * mostly guess alike, and what they share is drawn once.
 *
 * A layer is three pixels: its motion in texels, its weight and its softness; and the weights of the earlier
 * picture and of the later at the cell's corners, row by row. */
#ifndef NR_COMMON_LAYERS_H
#define NR_COMMON_LAYERS_H

#include "shaders/common/guesses.h"

#define LAYERS 6

/* Motions within this squared distance, which grows with their speed, are one layer. */
#define SAME_LAYER 0.4F
#define SAME_LAYER_PER_SPEED 0.005F

/* Shares of a cell's weight that are left out. */
#define NEGLIGIBLE_GUESS 0.005F
#define NEGLIGIBLE_LAYER 0.02F

NR_STRUCT(layer_list)
{
    vec4 motion[LAYERS];
    vec4 earlier[LAYERS];
    vec4 later[LAYERS];
};

/* The mean of two motions and of their softnesses, with the sum of their weights. */
NR_SHARED vec4 merged(vec4 held, vec4 added)
{
    float sum = held[2] + added[2];
    float inverse = bits_float(0x7ef311c7U - float_bits(sum));
    vec4 mean = held + (added - held) * (added[2] * inverse * (2.0F - sum * inverse));
    return make_vec4(mean[0], mean[1], sum, mean[3]);
}

/* A guess joins the nearest layer that is near enough, or else replaces the lightest if it is heavier. */
NR_SHARED layer_list with_layer(layer_list list, vec4 motion, vec4 earlier, vec4 later)
{
    float nearest = SAME_LAYER + SAME_LAYER_PER_SPEED * (motion[0] * motion[0] + motion[1] * motion[1]);
    /* Most cells have one layer. */
    vec4 first = motion - list.motion[0];
    if (list.motion[1][2] == 0.0F && first[0] * first[0] + first[1] * first[1] < nearest) {
        list.motion[0] = merged(list.motion[0], motion);
        list.earlier[0] = list.earlier[0] + earlier;
        list.later[0] = list.later[0] + later;
        return list;
    }
    float lightest = motion[2];
    int joined = -1, replaced = -1;
    FOR (i, LAYERS) {
        vec4 apart = motion - list.motion[i];
        float distance = apart[0] * apart[0] + apart[1] * apart[1];
        joined = distance < nearest ? i : joined;
        nearest = smaller(nearest, distance);
        replaced = list.motion[i][2] < lightest ? i : replaced;
        lightest = smaller(lightest, list.motion[i][2]);
    }
    FOR (i, LAYERS) {
        if (i == joined) {
            list.motion[i] = merged(list.motion[i], motion);
            list.earlier[i] = list.earlier[i] + earlier;
            list.later[i] = list.later[i] + later;
        } else if (joined < 0 && i == replaced) {
            list.motion[i] = motion;
            list.earlier[i] = earlier;
            list.later[i] = later;
        }
    }
    return list;
}

/* One of the nodes around a cell: where its guesses begin, and its share of the cell's corners. */
NR_STRUCT(near_node)
{
    int first;
    vec4 window;
};

/* The grids follow each other in memory, the finest first. `corner` is from 0 to 3. */
NR_SHARED near_node node_around(pass_arguments a, int column, int row, int grid, int corner)
{
    int first = 0, width = a.width, height = a.height;
    for (int i = 0; i < grid; i++) {
        first += node_count(width) * node_count(height);
        width = halved(width);
        height = halved(height);
    }
    int x = (column >> grid) + (corner & 1), y = (row >> grid) + (corner >> 1);
    float step = whole_power(-grid);
    float left = 1.0F - absolute(to_float(column) * step - to_float(x));
    float right = 1.0F - absolute(to_float(column + 1) * step - to_float(x));
    float top = 1.0F - absolute(to_float(row) * step - to_float(y));
    float bottom = 1.0F - absolute(to_float(row + 1) * step - to_float(y));
    near_node node;
    node.first = 2 * GUESSES * (first + y * node_count(width) + x);
    node.window = make_vec4(left, right, left, right) * make_vec4(top, top, bottom, bottom);
    return node;
}

/* The source holds the guesses, for a finest level of `width` and `height`. The threads are its cells. */
NR_SHARED void merge_layers(pass_arguments a, int column, int row)
{
    float total = 0.0F;
    for (int n = 0; n < 4 * GRIDS; n++) {
        near_node node = node_around(a, column, row, n >> 2, n & 3);
        for (int i = 0; i < GUESSES; i++)
            total += load_pixel(a.source, node.first + 2 * i)[2] * total_of(node.window);
    }
    layer_list list;
    FOR (i, LAYERS) {
        list.motion[i] = make_vec4(1e9F, 1e9F, 0.0F, 0.0F);
        list.earlier[i] = all_four(0.0F);
        list.later[i] = all_four(0.0F);
    }
    float inverse = reciprocal(total);
    for (int n = 0; n < 4 * GRIDS; n++) {
        near_node node = node_around(a, column, row, n >> 2, n & 3);
        float scale = whole_power(n >> 2);
        for (int i = 0; i < GUESSES; i++) {
            vec4 guess = load_pixel(a.source, node.first + 2 * i);
            vec4 corners = node.window * (guess[2] * inverse);
            if (total_of(corners) > NEGLIGIBLE_GUESS) {
                vec4 shares = load_pixel(a.source, node.first + 2 * i + 1);
                list = with_layer(list,
                                  make_vec4(guess[0] * scale, guess[1] * scale, total_of(corners), guess[3]),
                                  corners * shares[0], corners * shares[1]);
            }
        }
    }
    FOR (i, LAYERS) {
        int index = 3 * ((row * a.columns + column) * LAYERS + i);
        store_pixel(a.target, index, list.motion[i]);
        store_pixel(a.target, index + 1, list.earlier[i]);
        store_pixel(a.target, index + 2, list.later[i]);
    }
}

#endif
