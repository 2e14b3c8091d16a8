/* Any wide layer that ends in a tensor. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#define TILES PRODUCT_TILES
#define SLICE_GROUPS WIDE_WARPS
#define SHARED_UNITS (SLICE_GROUPS * TILES)
#define SCRATCH_UNITS 1
#define tile_index(t) tile_or_outside(args.source, workgroup().x * TILES + (t))

#include "shaders/vulkan/pieces.glsl"
#include "shaders/vulkan/product.glsl"

#include "shaders/vulkan/norms.glsl"

/* Which of the layer's warps this is, along the columns. */
int column_warp()
{
    return workgroup().z * WARPS + warp();
}

void start_from_skip(int group)
{
    FOR_LARGE(t, TILES) {
        sync_warp();
        FOR_PIECES(p) {
            piece skip = from_codes(fetch_tile_codes(args.skip, t, group, p));
            write_piece(scratch(), p, scaled(skip, fetch_scale(args.skip_scale, group, p)));
        }
        sync_warp();
        load_sums(products[t][0], scratch());
    }
}

/* Where the target has fewer groups than there are warps, the rest bring tiles and store nothing. */
void make_tensor()
{
    int group = column_warp() % args.target.groups;
    if (is_present(args.skip))
        start_from_skip(group);
    else
        clear_products(1);
    add_tensor(args.source, weights(args.matrix, args.target.groups, group), 1, args.span);
    FOR_LARGE(t, TILES) {
        tile_place place = place_of(args.target, workgroup().x * TILES + t);
        place.index = group == column_warp() ? place.index : OUTSIDE;
        put(scratch(), products[t][0], unchanged);
        if (args.target.halves == 0)
            store_block_output(place, group);
        else
            store_scratch_halves(args.target, place.index, group);
    }
}

void make_hidden()
{
    clear_products(2);
    weights w1 = weights(args.parts[NR_W1], args.target.groups, 2 * column_warp());
    add_tensor(args.source, w1, 2, args.source.groups);
    FOR_LARGE(t, TILES) FOR_LARGE(c, 2) {
        put(scratch(), products[t][c], act);
        store_scratch(args.target, tile_index(t), 2 * column_warp() + c);
    }
}

/* The queries go to the target. `keys` is a tensor of each head's keys and values. */
void store_qkv(int t, int group, int p)
{
    const float ROOT_OF_32 = 5.65625;
    int head = group / HEAD_GROUPS, kind = group % HEAD_GROUPS;
    piece value = read_piece(scratch(), p), unit_length = normalised(scratch(), p);
    tensor_view to = args.target;
    if (kind == QUERY) {
        value = scaled(scaled(unit_length, ROOT_OF_32), temperature(head));
    } else {
        value = kind == KEY ? unit_length : value;
        to.data = args.keys;
        to.groups *= 2;
    }
    store_codes(to, piece_index(to, tile_index(t), kind == QUERY ? head : 2 * head + kind - KEY, p), value);
}

void make_qkv()
{
    clear_products(2);
    weights wqkv = weights(args.parts[NR_WQKV], HEAD_GROUPS * args.source.groups, 2 * column_warp());
    add_tensor(args.source, wqkv, 2, args.span);
    FOR_LARGE(t, TILES) FOR_LARGE(c, 2) {
        put(scratch(), products[t][c], unchanged);
        FOR_PIECES(p) store_qkv(t, 2 * column_warp() + c, p);
    }
}

void main()
{
    if (FORM == FORM_TENSOR)
        make_tensor();
    else if (FORM == FORM_HIDDEN)
        make_hidden();
    else
        make_qkv();
}
