/* Sums across a token, whose pieces belong to two threads. Each returns once the units may be written
 * again. */
#if MATRICES

float token_total(float own)
{
    return own + subgroupShuffleXor(own, 1);
}

float sum_of_squares(int unit, int p)
{
    piece v = read_piece(unit, p);
    float sum = 0;
    FOR(i, 16) sum = fma(v.at[i], v.at[i], sum);
    return token_total(sum);
}

/* Over this unit and the next. */
float sum64(int unit, int p)
{
    piece both = added(read_piece(unit, p), read_piece(unit + 1, p));
    float sum = 0;
    FOR(i, 16) sum += both.at[i];
    return token_total(sum);
}

#else

/* Each thread reads the whole token, in the order of docs/network.md's "Attention". */

float sum_of_squares(int unit, int p)
{
    piece s = read_piece(unit, p & ~1), high = read_piece(unit, p | 1);
    sync_warp();
    FOR(c, 16) s.at[c] = fused(s.at[c], s.at[c], H(high.at[c] * high.at[c]));
    FOR(fold, 4) FOR(c, 8) {
        if (c < 8 >> fold)
            s.at[c] = H(s.at[c] + s.at[c + (8 >> fold)]);
    }
    return s.at[0];
}

float sum64(int unit, int p)
{
    float t[8];
    FOR_LARGE(i, 4) {
        piece e = read_piece(unit + i / 2, (p & ~1) + i % 2);
        FOR(j, 8) t[j] = H((i == 0 ? 0 : t[j]) + H(e.at[j] + e.at[j + 8]));
    }
    sync_warp();
    return H(H(H(H(t[0] + t[2]) + t[4]) + t[6]) + H(H(H(t[1] + t[3]) + t[5]) + t[7]));
}

#endif

/* v * inorm(v) */
piece normalised(int unit, int p)
{
    piece v = read_piece(unit, p);
    return scaled(v, inverse_root(sum_of_squares(unit, p)));
}

float temperature(int head)
{
    return half_bits_float(words(args.parts[NR_TEMPERATURE]).at[head]);
}
