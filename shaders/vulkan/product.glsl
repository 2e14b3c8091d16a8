/* The tiled product. A workgroup's warps share TILES tiles, and each has one or two groups of columns. The
 * tiles cross the shared tiles a slice of groups at a time, widened once for all warps, while the next slice is on
 * its way. Weights go straight to registers, and each serves all the tiles.
 *
 * Define TILES, SLICE_GROUPS and tile_index() first; and REREADS if the shader has written what it
 * multiplies. */
#ifndef REREADS
#define REREADS false
#endif

sums products[TILES][2];

/* Weights lie as [group of rows][group of columns] panels. This is a matrix from one group of columns on. */
struct weights {
    memory data;
    int column_groups;
    int first; /* panels to skip */
};

#define fetch_weights(to, w, row_group, column) \
    fetch_panel(to, w.data, w.first + (row_group) * w.column_groups + (column))

int shared_unit(int group, int t)
{
    return group * TILES + t;
}

void clear_products(int columns)
{
    FOR_LARGE(t, TILES) FOR_LARGE(c, columns) clear_sums(products[t][c]);
}

/* Adds what is in the shared tiles, which hold that many groups from `first` on. */
void add_slice(weights w, int columns, int first, int groups)
{
    [[dont_unroll]] for (int k = 0; k < groups; k++) {
        FOR_LARGE(c, columns) {
            panel factors;
            fetch_weights(factors, w, first + k, c);
            FOR_LARGE(t, TILES) multiply(products[t][c], shared_unit(k, t), factors);
        }
    }
}

uvec4 fetch_tile_codes(tensor_view tensor, int t, int group, int p)
{
    int index = piece_index(tensor, group < tensor.groups ? tile_index(t) : OUTSIDE, group, p);
    return REREADS && index != OUTSIDE ? fresh_quads(tensor.data).at[index] : fetch_codes(tensor, index);
}

/* Of a slice's units, those that this warp brings. */
const int BROUGHT = SLICE_GROUPS * TILES / WARPS;
uvec4 arriving[4][4];

void ask_for_slice(tensor_view tensor, int first)
{
    FOR_LARGE(i, BROUGHT) {
        int unit = warp() * BROUGHT + i;
        FOR_PIECES(p) arriving[i][turn] = fetch_tile_codes(tensor, unit % TILES, first + unit / TILES, p);
    }
}

#if !MATRICES
sums earlier_runs[TILES][2];

void end_run(int columns, bool is_first, bool is_last)
{
    FOR_LARGE(t, TILES) FOR_LARGE(c, columns) FOR_SUMS {
        sums_part total = is_first ? products[t][c][part] : earlier_runs[t][c][part] + products[t][c][part];
        total = vec2(H(total.x), H(total.y));
        earlier_runs[t][c][part] = total;
        products[t][c][part] = is_last ? total : sums_part(0);
    }
}
#endif

/* Sums the tensor's groups in runs of `span`, the first from the products as they stand. Only exact precision
 * needs the runs apart. */
void add_tensor(tensor_view tensor, weights w, int columns, int span)
{
    ask_for_slice(tensor, 0);
    [[dont_unroll]] for (int first = 0; first < tensor.groups; first += SLICE_GROUPS) {
        barrier();
        FOR_LARGE(i, BROUGHT) FOR_PIECES(p)
            write_piece(warp() * BROUGHT + i, p, from_codes(arriving[i][turn]));
        int next = first + SLICE_GROUPS;
        ask_for_slice(tensor, next);
        barrier();
        add_slice(w, columns, first, min(SLICE_GROUPS, tensor.groups - first));
#if !MATRICES
        if (EXACT && span < tensor.groups && next % span == 0)
            end_run(columns, next == span, next == tensor.groups);
#endif
    }
}
