/* One head's keys stream across the shared tiles, past two tiles of queries in each warp. No maximum is subtracted,
 * so sums never need rescaling. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#define TILES PAIR_TILES
#define RUN_UNITS (2 * RUN_TILES)
#define SHARED_UNITS RUN_UNITS
#define SCRATCH_UNITS (2 + TILES)

#include "shaders/vulkan/pieces.glsl"

#include "shaders/vulkan/norms.glsl"

sums mixed[TILES];
float totals[TILES][4]; /* for each of this thread's pieces */

int own_piece(int t, int p)
{
    int tile = tile_or_outside(args.source, (workgroup().x * WARPS + warp()) * TILES + t);
    return piece_index(args.source, tile, workgroup().z, p);
}

int query_unit(int t)
{
    return scratch() + 2 + t;
}

/* Each warp brings one tile's keys and values. Past the last tile they are the padding's zeros. */
void bring_run(int run)
{
    tensor_view both = args.source;
    both.data = args.keys;
    both.groups *= 2;
    int tile = tile_or_outside(both, run * RUN_TILES + warp());
    barrier();
    FOR_LARGE(i, 2) FOR_PIECES(p) {
        uvec4 codes = fetch_codes(both, piece_index(both, tile, 2 * workgroup().z + i, p));
        write_piece(i * RUN_TILES + warp(), p, from_codes(codes));
    }
    barrier();
}

void attend_to_run()
{
    panel keys[2], values[2];
    FOR_LARGE(t, RUN_TILES) {
        set_columns(keys[t / 2], t % 2, t);
        set_rows(values[t / 2], t % 2, RUN_TILES + t);
    }
    FOR_LARGE(t, TILES) {
        FOR_LARGE(i, 2) {
            sums scores;
            clear_sums(scores);
            multiply(scores, query_unit(t), keys[i]);
            put(scratch() + i, scores, gexp);
        }
        FOR_PIECES(p) {
            totals[t][turn] = H(totals[t][turn] + sum64(scratch(), p));
            FOR_LARGE(i, 2) write_piece(scratch() + i, p, quantised(read_piece(scratch() + i, p)));
        }
        sync_warp();
        FOR_LARGE(i, 2) multiply(mixed[t], scratch() + i, values[i]);
    }
}

void main()
{
    FOR_LARGE(t, TILES) {
        clear_sums(mixed[t]);
        FOR_PIECES(p) {
            totals[t][turn] = 0;
            write_piece(query_unit(t), p, from_codes(fetch_codes(args.source, own_piece(t, p))));
        }
    }
    int tiles = tile_count(args.source), runs = (tiles + RUN_TILES - 1) / RUN_TILES;
    [[dont_unroll]] for (int run = 0; run < runs; run++) {
        bring_run(run);
        attend_to_run();
    }

    float surplus = H(gexp(0) * float((runs * RUN_TILES - tiles) * TILE_TOKENS));
    FOR_LARGE(t, TILES) {
        put(scratch(), mixed[t], unchanged);
        FOR_PIECES(p) {
            float share = inverse_of(H(totals[t][turn] - surplus));
            store_codes(args.target, own_piece(t, p), scaled(read_piece(scratch(), p), share));
        }
    }
}
