#include "engine/frame/coding.h"

static vec4 rgb(double r, double g, double b)
{
    return make_vec4((float)r, (float)g, (float)b, 0);
}

static chroma_axis chroma_axis_of(uint32_t shift, bool centred)
{
    float step = (float)(1U << shift);
    return (chroma_axis){.shift = (int)shift, .site = centred ? (step - 1) / 2 : 0, .inverse_step = 1 / step};
}

static void set_rgb(colour_coding *coding)
{
    for (int c = 0; c < 3; c++) {
        coding->to_rgb[c][c] = 1 / coding->largest;
        coding->from_rgb[c][c] = coding->largest;
    }
}

static void set_yuv(colour_coding *coding, const nr_format *format)
{
    static const double red_share[] = {[NR_BT601] = 0.299, [NR_BT709] = 0.2126, [NR_BT2020] = 0.2627};
    static const double blue_share[] = {[NR_BT601] = 0.114, [NR_BT709] = 0.0722, [NR_BT2020] = 0.0593};
    double kr = red_share[format->matrix], kb = blue_share[format->matrix], kg = 1 - kr - kb;

    bool full = format->range == NR_RANGE_FULL;
    double code = 1U << (format->bits - 8);
    double luma = full ? coding->largest : 219 * code, chroma = full ? coding->largest : 224 * code;
    coding->zero = rgb(full ? 0 : 16 * code, 128 * code, 128 * code);
    coding->to_rgb[0] = rgb(1 / luma, 1 / luma, 1 / luma);
    coding->from_rgb[0] = rgb(kr * luma, kg * luma, kb * luma);
    if (format->layout == NR_GREY)
        return;

    /* Steps of Cb per unit of B - Y, and of Cr per unit of R - Y. */
    double cb = chroma / (2 - 2 * kb), cr = chroma / (2 - 2 * kr);
    coding->to_rgb[1] = rgb(0, -kb / kg / cb, 1 / cb);
    coding->to_rgb[2] = rgb(1 / cr, -kr / kg / cr, 0);
    coding->from_rgb[1] = rgb(-kr * cb, -kg * cb, (1 - kb) * cb);
    coding->from_rgb[2] = rgb((1 - kr) * cr, -kg * cr, -kb * cr);
}

colour_coding nr_colour_coding(const nr_format *format)
{
    bool integer = format->type == NR_U8 || format->type == NR_U16;
    float largest = integer ? (float)((1U << format->bits) - 1) : 1;
    colour_coding coding = {
        .largest = largest,
        .alpha_scale = 1 / largest,
        .premultiplied = format->premultiplied,
        .planar = nr_format_is_planar(format),
        .subsampled = format->chroma_shift_x || format->chroma_shift_y,
        .across = chroma_axis_of(format->chroma_shift_x, format->siting == NR_SITING_CENTRE),
        .down = chroma_axis_of(format->chroma_shift_y, format->siting != NR_SITING_TOP_LEFT)};
    if (nr_format_is_planar(format))
        set_yuv(&coding, format);
    else
        set_rgb(&coding);
    return coding;
}

static double cofactor(const double m[3][3], int row, int column)
{
    int r1 = (row + 1) % 3, r2 = (row + 2) % 3, c1 = (column + 1) % 3, c2 = (column + 2) % 3;
    return m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1];
}

light_coding nr_light_coding(const nr_format *format, const nr_stream_settings *settings)
{
    static const double unit_nits[] = {NR_USUAL_PAPER_WHITE, NR_USUAL_PAPER_WHITE, 10000, 1000};
    static const float white_signal[] = {1, 1, 0.58F, 0.75F};
    light_coding coding = {.transfer = (int)format->transfer,
                           .to_paper = (float)(unit_nits[format->transfer] / settings->paper_white),
                           .from_paper = (float)(settings->paper_white / unit_nits[format->transfer]),
                           .white = white_signal[format->transfer],
                           .strength = settings->transfer_strength};
    const double(*m)[3] = nr_to_bt709[format->primaries];
    double scale =
        1 / (m[0][0] * cofactor(m, 0, 0) + m[0][1] * cofactor(m, 0, 1) + m[0][2] * cofactor(m, 0, 2));
    for (int i = 0; i < 3; i++) {
        coding.to_bt709[i] = rgb(m[i][0], m[i][1], m[i][2]);
        coding.from_bt709[i] =
            rgb(cofactor(m, 0, i) * scale, cofactor(m, 1, i) * scale, cofactor(m, 2, i) * scale);
    }
    return coding;
}

float nr_black_level(const nr_format *format, const colour_coding *coding)
{
    /* Two and a half 8-bit codes, which a codec may leave in a bar. */
    float signal = format->transfer == NR_LINEAR ? 0.00076F : 0.0098F;
    return coding->zero[0] + signal / coding->to_rgb[0][0];
}
