/* The last block, with the merge before it and the head after it. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/vulkan/window_block.glsl"

void enter(int t, int p)
{
    tile_place place = window_tile(t);
    piece x = from_codes(fetch_codes(args.source, coarser_index(place, 0, p)));
    piece r = merged(scaled(x, fetch_scale(args.parts[NR_UP_SCALE], 0, p)), place, 0, p);
    write_trunk(t, p, r, false);
    if (is_present(args.tap_x)) {
        store_codes(args.tap_x, piece_index(args.tap_x, place.index, 0, p), r);
        store_halves(args.tap_r, piece_index(args.tap_r, place.index, 0, p), r);
    }
}

/* From the scratch. */
void store_head(tile_place place)
{
    FOR_PIECES(p) {
        ivec2 pixel = pixel_of(place, p);
        if (place.index != OUTSIDE)
            words_out(args.target.data).at[2 * (pixel.y * args.target.width + pixel.x) + (p & 1)] =
                load_quad(quad_at(scratch(), p >> 1, 0))[p & 1];
    }
}

void main()
{
    FOR_LARGE(t, TILES) FOR_PIECES(p) enter(t, p);
    run_block();
    panel w;
    fetch_panel(w, args.parts[NR_WHEAD], 0);
    FOR_LARGE(t, TILES) {
        put(scratch(), products[t][0], unchanged);
        if (is_present(args.tap_raw))
            store_scratch_halves(args.tap_raw, tile_index(t), 0);
        sums head;
        clear_sums(head);
        multiply_halves(head, scratch(), w);
        put(scratch(), head, unchanged);
        store_head(window_tile(t));
    }
}
