/* A warp as a subgroup with cooperative matrices: half operands and float sums, in the device's shape.
 * Nothing here assumes which lane holds which element. plain.glsl is this file's twin. */
#include "shaders/vulkan/matrix_shape.glsl"

/* Sides are 8 or 16. Parts are numbered row by row. */
const int DOWN = TILE_TOKENS / M, ACROSS = GROUP_CHANNELS / N, DEEP = GROUP_CHANNELS / K;
const int SUMS_PARTS = DOWN * ACROSS, PANEL_PARTS = DEEP * ACROSS;

shared uvec4 shared_quads[SHARED_QUADS];

int warp()
{
    return WARPS == 1 ? 0 : int(gl_SubgroupID);
}

int lane()
{
    return int(gl_SubgroupInvocationID);
}

void sync_warp()
{
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

uvec4 load_quad(int index)
{
    return shared_quads[index];
}

void store_quad(int index, uvec4 value)
{
    shared_quads[index] = value;
}

/* Sums become halves on their way through this, since some devices have no matrix of half sums. A lane takes
 * eight of a row at a time. */
const int PART_QUADS = M * N / 4;
shared uvec4 float_quads[WARPS * PART_QUADS];

#define FOR_EIGHTS(i)                                                                                 \
    LARGE_LOOP for (int first = 0, i = lane(); first < M * N / 8; first += WARP_SIZE, i += WARP_SIZE) \
        if (i < M * N / 8)

int eight_quad(int part, int i, int row_quads)
{
    return (part / ACROSS * M + i / (N / 8)) * row_quads + part % ACROSS * N / 8 + i % (N / 8);
}

void store_sums_part(int unit, int part, sums_part values)
{
    sync_warp();
    coopMatStore(values, float_quads, warp() * PART_QUADS, N / 4, BY_ROWS);
    sync_warp();
    FOR_EIGHTS(i) {
        uvec4 halves;
        FOR(side, 2) {
            vec4 some = bits_float(float_quads[warp() * PART_QUADS + 2 * i + side]);
            halves[2 * side] = pack_halves(some.xy);
            halves[2 * side + 1] = pack_halves(some.zw);
        }
        shared_quads[unit * UNIT_QUADS + eight_quad(part, i, ROW_QUADS)] = halves;
    }
}

void widen_eight(int i, uvec4 halves)
{
    FOR(side, 2) {
        vec4 some = vec4(unpackHalf2x16(halves[2 * side]), unpackHalf2x16(halves[2 * side + 1]));
        float_quads[warp() * PART_QUADS + 2 * i + side] = float_bits(some);
    }
}

sums_part take_widened()
{
    sums_part values;
    sync_warp();
    coopMatLoad(values, float_quads, warp() * PART_QUADS, N / 4, BY_ROWS);
    return values;
}

sums_part load_sums_part(int unit, int part)
{
    sync_warp();
    FOR_EIGHTS(i) widen_eight(i, shared_quads[unit * UNIT_QUADS + eight_quad(part, i, ROW_QUADS)]);
    return take_widened();
}

sums_part fetch_sums_part(memory array, int index, int part)
{
    sync_warp();
    FOR_EIGHTS(i) widen_eight(i, quads(array).at[index * TILE_TOKENS * 4 + eight_quad(part, i, 4)]);
    return take_widened();
}

/* A panel lies as [2][column][16 channels] halves, so that a 16x16 matrix is consecutive bytes. */
panel_part fetch_panel_part(memory array, int index, int part)
{
    quads all = quads(array);
    int k = part / ACROSS * K, n = part % ACROSS * N;
    panel_part result;
    coopMatLoad(result, all.at, index * 128 + k / 16 * 64 + n * 2 + k % 16 / 8, 2, BY_COLUMNS);
    return result;
}

bool has_columns(int part, int which)
{
    return part % ACROSS * N / TILE_TOKENS == which;
}

panel_part columns_part(int unit, int part)
{
    panel_part result;
    int first = quad_at(unit, part % ACROSS * N % TILE_TOKENS, part / ACROSS * K);
    coopMatLoad(result, shared_quads, first, ROW_QUADS, BY_COLUMNS);
    return result;
}

panel_part rows_part(int unit, int part)
{
    panel_part result;
    coopMatLoad(result, shared_quads, quad_at(unit, part / ACROSS * K, part % ACROSS * N), ROW_QUADS,
                BY_ROWS);
    return result;
}

#define ADD_PRODUCTS(total, unit, w, of_halves)                                               \
    FOR_LARGE(deep, DEEP) FOR_LARGE(down, DOWN) {                                             \
        operand_part a;                                                                       \
        coopMatLoad(a, shared_quads, quad_at(unit, down * M, deep * K), ROW_QUADS, BY_ROWS);  \
        FOR_LARGE(across, ACROSS) {                                                           \
            int part = down * ACROSS + across;                                                \
            total[part] = coopMatMulAdd(a, w[deep * ACROSS + across], total[part]);           \
        }                                                                                     \
    }
