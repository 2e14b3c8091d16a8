/* network.py's window block with its gradients, a window at a time, so that activations never leave the
 * cache. fused.py compiles it for the processor at hand. Matrices lie in rows, and a window's tokens in row
 * order. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
enum { LANES = 16, TILE_ROWS = 8 };
#else
enum { LANES = 8, TILE_ROWS = 4 };
#endif

enum { SIDE = 8, TOKENS = 64, HEAD = 32, HIDDEN = 128, MOST_HEADS = 8, WIDEST = MOST_HEADS * HEAD };

/* The slope of wexp's logarithm. */
#define WEXP_SLOPE (0.044921875F * 32 * 0.69314718F)

typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* The weights, the same with each matrix transposed, or their gradients. */
typedef struct parts {
    float *w1, *w2, *w3, *wqkv, *wproj, *ffn_skip, *attn_skip, *bias, *temperature;
} parts;

typedef struct job {
    long height, width, channels, left, top; /* the last two move the grid of windows */
    long first, last;                        /* windows, counted through the batch */
    parts weights, transposed, gradients;
    float *input, *output, *input_gradient, *output_gradient;
} job;

typedef float token_rows[TOKENS * WIDEST];

typedef struct head_values {
    float z[TOKENS * HIDDEN], hidden[TOKENS * HIDDEN];
    float q_unit[TOKENS * HEAD], k_unit[TOKENS * HEAD], q_norm[TOKENS], k_norm[TOKENS]; /* inverse norms */
    float q[TOKENS * HEAD], k[TOKENS * HEAD], v[TOKENS * HEAD];
    float scores[TOKENS * TOKENS], shares[TOKENS * TOKENS], rounded_shares[TOKENS * TOKENS];
} head_values;

typedef struct window {
    token_rows r, x, joined, y, rounded_y, mixed, raw;
    token_rows d_raw, d_mixed, d_y, d_joined, d_r;
    float qkv[TOKENS * 3 * WIDEST], d_qkv[TOKENS * 3 * WIDEST];
    float turned[HEAD * TOKENS], d_scores[TOKENS * TOKENS], d_z[TOKENS * HIDDEN];
    head_values heads[MOST_HEADS];
} window;

typedef struct matrix {
    float *data;
    long down, across; /* strides */
} matrix;

static matrix rows_of(float *data, long stride)
{
    return (matrix){data, stride, 1};
}

static matrix columns_of(float *data, long stride)
{
    return (matrix){data, 1, stride};
}

enum { SET, ADD };

/* out [rows x columns] gets a [rows x inner] times b. Only `a` may be transposed. */
static inline __attribute__((always_inline)) void multiply(int mode, matrix out, matrix a, matrix b,
                                                           long rows, long inner, long columns)
{
    for (long n = 0; n < columns; n += 2L * LANES) {
        for (long m = 0; m < rows; m += TILE_ROWS) {
            vector sums[TILE_ROWS][2];
#pragma GCC unroll 16
            for (int i = 0; i < 2 * TILE_ROWS; i++)
                sums[i / 2][i % 2] =
                    mode == ADD ? ((vector *)&out.data[(m + i / 2) * out.down + n])[i % 2] : (vector){0};
            for (long k = 0; k < inner; k++) {
                const vector *row = (vector *)&b.data[k * b.down + n];
#pragma GCC unroll 16
                for (int i = 0; i < 2 * TILE_ROWS; i++)
                    sums[i / 2][i % 2] += row[i % 2] * a.data[(m + i / 2) * a.down + k * a.across];
            }
#pragma GCC unroll 16
            for (int i = 0; i < 2 * TILE_ROWS; i++)
                ((vector *)&out.data[(m + i / 2) * out.down + n])[i % 2] = sums[i / 2][i % 2];
        }
    }
}

#define INLINE static inline __attribute__((always_inline))

typedef union word {
    float value;
    int32_t bits;
} word;

INLINE float clamped(float x, float low, float high)
{
    x = x > low ? x : low;
    return x < high ? x : high;
}

/* These three are numbers.py's. */
INLINE float quantised(float x)
{
    word power = {x = clamped(x, -448, 448)};
    power.bits &= 0x7f800000;
    float spacer = (power.value > 0x1p-6F ? power.value : 0x1p-6F) * (3 << 19);
    return (x + spacer) - spacer;
}

INLINE float gate_factor(float z)
{
    float c = clamped(z, -4, 4);
    return c * (229.0F / 512 - 229.0F / 4096 * __builtin_fabsf(c)) + 229.0F / 256;
}

INLINE float wexp_argument(float s)
{
    return s * 0.044921875F + 1.30078125F;
}

INLINE float wexp(float s)
{
    int32_t fraction =
        (int32_t)__builtin_rintf((clamped(wexp_argument(s), 1.03125F, 1.5693359375F) - 1) * 1024);
    return (word){.bits = fraction * (1 << 18) + (112 << 23)}.value;
}

void quantise(float *out, const float *in, long count);
void quantise(float *out, const float *in, long count)
{
#pragma omp simd
    for (long i = 0; i < count; i++)
        out[i] = quantised(in[i]);
}

INLINE float dot(const float *a, const float *b, int count)
{
    vector sums = {0};
    for (int i = 0; i < count; i += LANES)
        sums += *(const vector *)&a[i] * *(const vector *)&b[i];
    typedef float four __attribute__((vector_size(16)));
    union {
        vector whole;
        four quarters[LANES / 4];
    } split = {sums};
    four sum = split.quarters[0];
    for (int i = 1; i < LANES / 4; i++)
        sum += split.quarters[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* out = in times a factor for each channel. */
INLINE void scale(float *restrict out, const float *in, const float *factors, long c)
{
    for (long t = 0; t < TOKENS; t++)
        for (long i = 0; i < c; i++)
            out[t * c + i] = in[t * c + i] * factors[i];
}

INLINE void add_scale_gradient(float *restrict sums, const float *a, const float *b, long c)
{
    for (long t = 0; t < TOKENS; t++)
        for (long i = 0; i < c; i++)
            sums[i] += a[t * c + i] * b[t * c + i];
}

INLINE matrix turn(window *w, const float *values)
{
    for (int i = 0; i < HEAD; i++)
        for (int t = 0; t < TOKENS; t++)
            w->turned[i * TOKENS + t] = values[t * HEAD + i];
    return rows_of(w->turned, TOKENS);
}

INLINE void feed_forward(const parts *p, window *w, long c)
{
    quantise(w->x, w->r, TOKENS * c);
    scale(w->y, c == HEAD ? w->r : w->x, p->ffn_skip, c);
    for (long h = 0; h < c / HEAD; h++) {
        head_values *own = &w->heads[h];
        multiply(SET, rows_of(own->z, HIDDEN), rows_of(w->x, c), rows_of(p->w1 + h * c * HIDDEN, HIDDEN),
                 TOKENS, c, HIDDEN);
        for (int i = 0; i < TOKENS * HIDDEN; i++)
            own->hidden[i] = quantised(own->z[i] * gate_factor(own->z[i]));
        multiply(c == HEAD ? ADD : SET, rows_of(c == HEAD ? w->y : w->joined + h * HEAD, c),
                 rows_of(own->hidden, HIDDEN), rows_of(p->w2 + h * HIDDEN * HEAD, HEAD), TOKENS, HIDDEN,
                 HEAD);
    }
    if (c > HEAD) {
        quantise(w->joined, w->joined, TOKENS * c);
        multiply(ADD, rows_of(w->y, c), rows_of(w->joined, c), rows_of(p->w3, c), TOKENS, c, c);
    }
    quantise(w->rounded_y, w->y, TOKENS * c);
}

INLINE void normalise(float *restrict rounded, float *restrict unit, float *restrict norms, matrix in,
                      float factor)
{
    for (long t = 0; t < TOKENS; t++)
        norms[t] = dot(&in.data[t * in.down], &in.data[t * in.down], HEAD);
    for (long t = 0; t < TOKENS; t++)
        norms[t] = 1 / __builtin_sqrtf(norms[t] + 1e-12F);
    for (long t = 0; t < TOKENS; t++)
        for (long i = 0; i < HEAD; i++)
            unit[t * HEAD + i] = in.data[t * in.down + i] * norms[t];
    for (long i = 0; i < (long)TOKENS * HEAD; i++)
        rounded[i] = quantised(unit[i] * factor);
}

INLINE void attend(const parts *p, window *w, long c, long h)
{
    head_values *own = &w->heads[h];
    float *qkv = w->qkv + h * HEAD, ones[TOKENS];
    normalise(own->q, own->q_unit, own->q_norm, rows_of(qkv, 3 * c), p->temperature[h]);
    normalise(own->k, own->k_unit, own->k_norm, rows_of(qkv + c, 3 * c), 1);
    for (long t = 0; t < TOKENS; t++) {
        ones[t] = 1;
        for (long i = 0; i < HEAD; i++)
            own->v[t * HEAD + i] = quantised(qkv[t * 3 * c + 2 * c + i]);
    }
    memcpy(own->scores, p->bias + h * TOKENS * TOKENS, sizeof own->scores);
    multiply(ADD, rows_of(own->scores, TOKENS), rows_of(own->q, HEAD), turn(w, own->k), TOKENS, HEAD, TOKENS);
    for (int i = 0; i < TOKENS * TOKENS; i++)
        own->shares[i] = wexp(own->scores[i]);
    for (long t = 0; t < TOKENS; t++) {
        float *shares = &own->shares[t * TOKENS], each = 1 / dot(shares, ones, TOKENS);
        for (int j = 0; j < TOKENS; j++)
            shares[j] *= each;
    }
    quantise(own->rounded_shares, own->shares, (long)TOKENS * TOKENS);
    multiply(SET, rows_of(w->mixed + h * HEAD, c), rows_of(own->rounded_shares, TOKENS),
             rows_of(own->v, HEAD), TOKENS, TOKENS, HEAD);
}

INLINE void mix(const parts *p, window *w, long c)
{
    feed_forward(p, w, c);
    multiply(SET, rows_of(w->qkv, 3 * c), rows_of(w->rounded_y, c), rows_of(p->wqkv, 3 * c), TOKENS, c,
             3 * c);
    for (long h = 0; h < c / HEAD; h++)
        attend(p, w, c, h);
    quantise(w->mixed, w->mixed, TOKENS * c);
}

/* Turns the gradient of a scaled unit vector into that of the vector, in place. Returns that of the factor.
 */
INLINE float normalise_back(matrix d, const float *unit, const float *norms, float factor)
{
    float total = 0;
    for (long t = 0; t < TOKENS; t++) {
        float *restrict row = &d.data[t * d.down], along = dot(row, &unit[t * HEAD], HEAD);
        for (long i = 0; i < HEAD; i++)
            row[i] = (row[i] - along * unit[t * HEAD + i]) * (norms[t] * factor);
        total += along;
    }
    return total;
}

INLINE void attend_back(const job *j, window *w, long c, long h)
{
    head_values *own = &w->heads[h];
    matrix d_mixed = rows_of(w->d_mixed + h * HEAD, c), d_q = rows_of(w->d_qkv + h * HEAD, 3 * c);
    matrix d_k = rows_of(d_q.data + c, 3 * c), d_v = rows_of(d_q.data + 2 * c, 3 * c);
    multiply(SET, d_v, columns_of(own->rounded_shares, TOKENS), d_mixed, TOKENS, TOKENS, HEAD);
    multiply(SET, rows_of(w->d_scores, TOKENS), d_mixed, turn(w, own->v), TOKENS, HEAD, TOKENS);
    float *restrict d_bias = j->gradients.bias + h * TOKENS * TOKENS;
    for (long t = 0; t < (long)TOKENS * TOKENS; t += TOKENS) {
        float mean = dot(&w->d_scores[t], &own->shares[t], TOKENS);
#pragma omp simd
        for (long i = t; i < t + TOKENS; i++) {
            float argument = wexp_argument(own->scores[i]);
            float slope = ((argument > 1.03125F) & (argument < 1.5693359375F)) ? WEXP_SLOPE : 0;
            w->d_scores[i] = (w->d_scores[i] - mean) * own->shares[i] * slope;
            d_bias[i] += w->d_scores[i];
        }
    }
    multiply(SET, d_q, rows_of(w->d_scores, TOKENS), rows_of(own->k, HEAD), TOKENS, TOKENS, HEAD);
    multiply(SET, d_k, columns_of(w->d_scores, TOKENS), rows_of(own->q, HEAD), TOKENS, TOKENS, HEAD);
    j->gradients.temperature[h] += normalise_back(d_q, own->q_unit, own->q_norm, j->weights.temperature[h]);
    normalise_back(d_k, own->k_unit, own->k_norm, 1);
}

/* For out = in times a matrix [inputs x outputs]: adds to the matrix's gradient, and gives the input's. */
INLINE void multiply_back(int mode, matrix d_in, float *d_matrix, matrix in, float *transposed, matrix d_out,
                          long inputs, long outputs)
{
    multiply(ADD, rows_of(d_matrix, outputs), columns_of(in.data, in.down), d_out, inputs, TOKENS, outputs);
    multiply(mode, d_in, d_out, rows_of(transposed, inputs), TOKENS, outputs, inputs);
}

INLINE void feed_forward_back(const job *j, window *w, long c)
{
    const parts *t = &j->transposed, *d = &j->gradients;
    add_scale_gradient(d->ffn_skip, w->d_y, c == HEAD ? w->r : w->x, c);
    scale(w->d_r, w->d_y, j->weights.ffn_skip, c);
    if (c > HEAD)
        multiply_back(SET, rows_of(w->d_joined, c), d->w3, rows_of(w->joined, c), t->w3, rows_of(w->d_y, c),
                      c, c);
    for (long h = 0; h < c / HEAD; h++) {
        head_values *own = &w->heads[h];
        multiply_back(SET, rows_of(w->d_z, HIDDEN), d->w2 + h * HIDDEN * HEAD, rows_of(own->hidden, HIDDEN),
                      t->w2 + h * HIDDEN * HEAD, rows_of(c == HEAD ? w->d_y : w->d_joined + h * HEAD, c),
                      HIDDEN, HEAD);
        for (int i = 0; i < TOKENS * HIDDEN; i++) {
            float z = clamped(own->z[i], -4, 4);
            w->d_z[i] *= gate_factor(z) + z * (229.0F / 512 - 229.0F / 2048 * __builtin_fabsf(z));
        }
        multiply_back(ADD, rows_of(w->d_r, c), d->w1 + h * c * HIDDEN, rows_of(w->x, c),
                      t->w1 + h * c * HIDDEN, rows_of(w->d_z, HIDDEN), c, HIDDEN);
    }
}

INLINE void go_back(const job *j, window *w, long c)
{
    const parts *t = &j->transposed, *d = &j->gradients;
    add_scale_gradient(d->attn_skip, w->d_raw, c == HEAD ? w->y : w->rounded_y, c);
    scale(w->d_y, w->d_raw, j->weights.attn_skip, c);
    multiply_back(SET, rows_of(w->d_mixed, c), d->wproj, rows_of(w->mixed, c), t->wproj, rows_of(w->d_raw, c),
                  c, c);
    for (long h = 0; h < c / HEAD; h++)
        attend_back(j, w, c, h);
    multiply_back(ADD, rows_of(w->d_y, c), d->wqkv, rows_of(w->rounded_y, c), t->wqkv,
                  rows_of(w->d_qkv, 3 * c), c, 3 * c);
    feed_forward_back(j, w, c);
}

enum { GATHER, SCATTER };

/* Tokens outside the tensor are zeros, whose keys and values are zeros too. */
INLINE void copy_window(int direction, const job *j, long number, float *tokens, float *tensor, long c)
{
    long columns = (j->width + j->left + SIDE - 1) / SIDE, rows = (j->height + j->top + SIDE - 1) / SIDE;
    long left = number % columns * SIDE - j->left, top = number / columns % rows * SIDE - j->top;
    tensor += number / columns / rows * j->height * j->width * c;
    for (long t = 0; t < TOKENS; t++) {
        long x = left + t % SIDE, y = top + t / SIDE;
        int inside = x >= 0 && y >= 0 && x < j->width && y < j->height;
        if (inside && direction == SCATTER)
            memcpy(tensor + (y * j->width + x) * c, tokens + t * c, c * sizeof(float));
        else if (inside)
            memcpy(tokens + t * c, tensor + (y * j->width + x) * c, c * sizeof(float));
        else
            memset(tokens + t * c, 0, c * sizeof(float));
    }
}

INLINE void run_windows(const job *j, window *w, long c)
{
    for (long number = j->first; number < j->last; number++) {
        copy_window(GATHER, j, number, w->r, j->input, c);
        mix(&j->weights, w, c);
        if (j->output) {
            scale(w->raw, c == HEAD ? w->y : w->rounded_y, j->weights.attn_skip, c);
            multiply(ADD, rows_of(w->raw, c), rows_of(w->mixed, c), rows_of(j->weights.wproj, c), TOKENS, c,
                     c);
            copy_window(SCATTER, j, number, w->raw, j->output, c);
        } else {
            copy_window(GATHER, j, number, w->d_raw, j->output_gradient, c);
            go_back(j, w, c);
            copy_window(SCATTER, j, number, w->d_r, j->input_gradient, c);
        }
    }
}

/* Forward if the job has an output, and otherwise back. Returns 0, or -1 if memory ran out. */
int run(const job *j);
int run(const job *j)
{
    window *w = aligned_alloc(64, sizeof *w);
    if (!w)
        return -1;
    /* Most of the time goes on the narrow blocks, and constant strides save them address arithmetic. */
    if (j->channels == HEAD)
        run_windows(j, w, HEAD);
    else
        run_windows(j, w, j->channels);
    free(w);
    return 0;
}
