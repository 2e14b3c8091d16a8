/* A warp as 32 threads of any subgroups, each with eight tokens of two columns. matrices.glsl is this file's
 * twin. Warps wait for each other here, so all must take the same path. */
#include "shaders/vulkan/exact_dot.glsl"

/* A part of the sums is one token. A part of a panel is four channels, each a pair of halves. */
#define sums_part vec2
#define panel_part uvec4
const int SUMS_PARTS = TILE_TOKENS / 2, PANEL_PARTS = GROUP_CHANNELS / 4;

shared uint shared_words[4 * SHARED_QUADS];

int warp()
{
    return WARPS == 1 ? 0 : int(gl_LocalInvocationIndex / PLAIN_WARP);
}

int lane()
{
    return int(gl_LocalInvocationIndex % PLAIN_WARP);
}

int column_pair()
{
    return lane() % 16;
}

/* Neighbours, which lie in different banks. */
int own_token(int part)
{
    return 2 * part + lane() / 16;
}

void sync_warp()
{
    barrier();
}

uvec4 load_quad(int index)
{
    return uvec4(shared_words[4 * index], shared_words[4 * index + 1], shared_words[4 * index + 2],
                 shared_words[4 * index + 3]);
}

void store_quad(int index, uvec4 value)
{
    FOR(i, 4) shared_words[4 * index + i] = value[i];
}

#define OWN_WORD(unit, token) shared_words[4 * quad_at(unit, token, 0) + column_pair()]

void store_sums_part(int unit, int part, sums_part values)
{
    OWN_WORD(unit, own_token(part)) = pack_halves(values);
}

sums_part load_sums_part(int unit, int part)
{
    return unpackHalf2x16(OWN_WORD(unit, own_token(part)));
}

sums_part fetch_sums_part(memory array, int index, int part)
{
    return unpackHalf2x16(words(array).at[(index * TILE_TOKENS + own_token(part)) * 16 + column_pair()]);
}

/* A panel lies as [part][pair of columns] quads. */
panel_part fetch_panel_part(memory array, int index, int part)
{
    return quads(array).at[(index * PANEL_PARTS + part) * 16 + column_pair()];
}

/* Every thread takes the first, so that no part is ever unset. */
bool has_columns(int part, int which)
{
    return which == 0 || column_pair() >= 8;
}

panel_part columns_part(int unit, int part)
{
    int word = 4 * quad_at(unit, column_pair() % 8 * 2, 0) + 2 * part;
    uvec2 left = uvec2(shared_words[word], shared_words[word + 1]);
    uvec2 right = uvec2(shared_words[word + 4 * ROW_QUADS], shared_words[word + 4 * ROW_QUADS + 1]);
    uvec2 even = (left & 0xffff) | right << 16, odd = left >> 16 | (right & 0xffff0000U);
    return uvec4(even.x, odd.x, even.y, odd.y);
}

panel_part rows_part(int unit, int part)
{
    panel_part result;
    FOR(i, 4) result[i] = OWN_WORD(unit, 4 * part + i);
    return result;
}

/* Adds the 16 channels that begin at this quad. */
vec2 add_channels(vec2 sum, int quad, vec2 factors[16], bool of_halves)
{
    float a[16];
    FOR(i, 2) {
        uvec4 halves = load_quad(quad + i);
        FOR(j, 8) a[8 * i + j] = unpackHalf2x16(halves[j / 2])[j % 2];
    }
    if (EXACT)
        return of_halves ? exact_dot16(sum, a, factors) : exact_dot(sum, a, factors);
    FOR(k, 16) sum = fma(vec2(a[k]), factors[k], sum);
    return sum;
}

/* Without the barrier a compiler keeps whole units in registers for their next use, and spills them. */
#define ADD_PRODUCTS(total, unit, w, of_halves)                                               \
    FOR_LARGE(deep, 2) {                                                                      \
        memoryBarrierShared();                                                                \
        vec2 widened[16];                                                                     \
        FOR(four, 4) {                                                                        \
            panel_part some = w[4 * deep + four];                                             \
            FOR(one, 4) widened[4 * four + one] = unpackHalf2x16(some[one]);                  \
        }                                                                                     \
        FOR_SUMS {                                                                            \
            int quad = quad_at(unit, own_token(part), 16 * deep);                             \
            total[part] = add_channels(total[part], quad, widened, of_halves);                \
        }                                                                                     \
    }
