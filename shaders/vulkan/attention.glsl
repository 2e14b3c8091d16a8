/* One head's attention within a window, in one warp. Its queries, keys and values stay in registers. */
#include "shaders/vulkan/norms.glsl"

uvec4 queries[WINDOW_TILES][LANE_PIECES][2]; /* as halves, which take half the room of sums */
panel keys[2], values[2];

/* The warp's head, before Q. A window block keeps the warp's path here first. */
sums branch[WINDOW_TILES];

/* These two take the products. */
void keep_queries(int head)
{
    FOR_LARGE(t, WINDOW_TILES) {
        put(scratch(), products[t][0], unchanged);
        FOR_PIECES(p) {
            piece query = quantised(scaled(normalised(scratch(), p), temperature(head)));
            FOR(i, 2) queries[t][turn][i] = to_halves(query, i);
        }
    }
}

void keep_keys_and_values()
{
    FOR_LARGE(t, WINDOW_TILES) {
        put(scratch(), products[t][0], unchanged);
        FOR_PIECES(p) write_piece(scratch(), p, quantised(normalised(scratch(), p)));
        sync_warp();
        set_columns(keys[t / 2], t % 2, scratch());
        put(scratch(), products[t][1], quantise);
        set_rows(values[t / 2], t % 2, scratch());
    }
}

/* Makes one tile's branch. It overwrites the unit `spare` and the next. */
void attend(int head, int t, int spare)
{
    sync_warp();
    FOR_PIECES(p) FOR(i, 2) store_quad(piece_quad(scratch(), p) + i, queries[t][turn][i]);
    sync_warp();

    /* The scratch may be the first spare unit, so that one comes last. */
    FOR_LARGE(back, 2) {
        sums scores;
        fetch_sums(scores, args.parts[NR_BIAS], (head * WINDOW_TILES + t) * 2 + 1 - back);
        multiply(scores, scratch(), keys[1 - back]);
        put(spare + 1 - back, scores, wexp);
    }
    FOR_PIECES(p) {
        float share = inverse_of(sum64(spare, p));
        FOR_LARGE(i, 2) write_piece(spare + i, p, quantised(scaled(read_piece(spare + i, p), share)));
    }
    sync_warp();
    clear_sums(branch[t]);
    FOR_LARGE(i, 2) multiply(branch[t], spare + i, values[i]);
}

/* The head's queries, or its keys and values. */
weights head_weights(int groups, int head, int first)
{
    return weights(args.parts[NR_WQKV], HEAD_GROUPS * groups, HEAD_GROUPS * head + first);
}
