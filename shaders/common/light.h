/* Linear, PQ and HLG pictures: the proxy that the network sees, and the way back for its change. */
#ifndef NR_COMMON_LIGHT_H
#define NR_COMMON_LIGHT_H

#include "shaders/common/maths.h"
#include "shaders/common/parameters.h"

/* SMPTE ST 2084 and ITU-R BT.2100. */
#define PQ_M1 0.1593017578125F
#define PQ_M2 78.84375F
#define PQ_INVERSE_M1 6.27739464F
#define PQ_INVERSE_M2 0.0126833135F
#define PQ_C1 0.8359375F
#define PQ_C2 18.8515625F
#define PQ_C3 18.6875F
#define HLG_A 0.17883277F
#define HLG_INVERSE_A 5.59181631F
#define HLG_B 0.28466892F
#define HLG_C 0.55991073F

/* gamma - 1 and 1 / gamma - 1, for the 1.2 of a 1000-nit display. */
#define HLG_BOOST 0.2F
#define HLG_UNDOING (-0.166666667F)

/* The proxy's luminance rolls off from here to 1. */
#define KNEE 0.75F

/* The logarithm of linear light is that of 1 + 256 x, and reaches 1 at 256 paper whites. */
#define LOG_GAIN 256.0F
#define LOG_RANGE 11.0903701F
#define LOG_INVERSE_RANGE 0.0901683184F

NR_SHARED float srgb_encode(float x)
{
    return x <= 0.0031308F ? 12.92F * x : 1.055F * raised(x, 0.416666667F) - 0.055F;
}

NR_SHARED float srgb_decode(float x)
{
    return x <= 0.04045F ? x * 0.0773993808F : raised((x + 0.055F) * 0.947867299F, 2.4F);
}

NR_SHARED vec4 srgb_decoded(vec4 c)
{
    return make_vec4(srgb_decode(c[0]), srgb_decode(c[1]), srgb_decode(c[2]), 0.0F);
}

NR_SHARED float pq_decode(float signal)
{
    float root = raised(smaller(signal, 1.0F), PQ_INVERSE_M2);
    return raised((root - PQ_C1) * reciprocal(PQ_C2 - PQ_C3 * root), PQ_INVERSE_M1);
}

NR_SHARED float pq_encode(float light)
{
    float root = raised(light, PQ_M1);
    return raised((PQ_C1 + PQ_C2 * root) * reciprocal(1.0F + PQ_C3 * root), PQ_M2);
}

NR_SHARED float hlg_decode(float signal)
{
    float s = clamp_float(signal, 0.0F, 2.0F);
    return s <= 0.5F ? s * s * (1.0F / 3.0F)
                     : (exponential((s - HLG_C) * HLG_INVERSE_A) + HLG_B) * (1.0F / 12.0F);
}

NR_SHARED float hlg_encode(float scene)
{
    return scene <= 1.0F / 12.0F ? square_root(3.0F * unless_tiny(larger(scene, 0.0F)))
                                 : HLG_A * natural_log(12.0F * scene - HLG_B) + HLG_C;
}

NR_SHARED vec4 to_bt709(light_coding how, vec4 c)
{
    return make_vec4(dot_rgb(how.to_bt709[0], c), dot_rgb(how.to_bt709[1], c), dot_rgb(how.to_bt709[2], c),
                     0.0F);
}

NR_SHARED vec4 from_bt709(light_coding how, vec4 c)
{
    return make_vec4(dot_rgb(how.from_bt709[0], c), dot_rgb(how.from_bt709[1], c),
                     dot_rgb(how.from_bt709[2], c), 0.0F);
}

/* To linear light with paper white at 1. */
NR_SHARED vec4 decoded_light(light_coding how, vec4 signal)
{
    vec4 light = flushed_rgb(signal);
    if (how.transfer == TRANSFER_PQ) {
        light = make_vec4(pq_decode(light[0]), pq_decode(light[1]), pq_decode(light[2]), 0.0F);
    } else if (how.transfer == TRANSFER_HLG) {
        light = make_vec4(hlg_decode(light[0]), hlg_decode(light[1]), hlg_decode(light[2]), 0.0F);
        light = light * raised(luma(to_bt709(how, light)), HLG_BOOST);
    }
    return flushed_rgb(light * how.to_paper);
}

NR_SHARED vec4 encoded_light(light_coding how, vec4 light)
{
    vec4 c = positive_rgb(light * how.from_paper);
    if (how.transfer == TRANSFER_PQ)
        return make_vec4(pq_encode(c[0]), pq_encode(c[1]), pq_encode(c[2]), 0.0F);
    c = c * raised(luma(to_bt709(how, c)), HLG_UNDOING);
    return make_vec4(hlg_encode(c[0]), hlg_encode(c[1]), hlg_encode(c[2]), 0.0F);
}

NR_SHARED float log_encode(float light)
{
    return sat(natural_log(1.0F + LOG_GAIN * larger(light, 0.0F)) * LOG_INVERSE_RANGE);
}

NR_SHARED float log_decode(float code)
{
    return (exponential(code * LOG_RANGE) - 1.0F) * (1.0F / LOG_GAIN);
}

/* Light past the curve's end stays, unless the network takes it well down, as it does a firefly. */
NR_SHARED float log_change(float light, float proxy, float picture)
{
    float change = log_decode(picture) - log_decode(proxy);
    float excess = larger(light - LOG_GAIN, 0.0F);
    return change - excess * sat((0.95F - picture) * 16.0F);
}

NR_SHARED vec4 whole_range_proxy(light_coding how, vec4 signal)
{
    if (how.transfer != TRANSFER_LINEAR)
        return signal;
    vec4 light = decoded_light(how, signal);
    return make_vec4(log_encode(light[0]), log_encode(light[1]), log_encode(light[2]), 0.0F);
}

NR_SHARED vec4 whole_range_change(light_coding how, vec4 signal, vec4 proxy, vec4 picture)
{
    if (how.transfer != TRANSFER_LINEAR)
        return with_alpha(picture - proxy, 0.0F);
    vec4 light = decoded_light(how, signal);
    return make_vec4(log_change(light[0], proxy[0], picture[0]), log_change(light[1], proxy[1], picture[1]),
                     log_change(light[2], proxy[2], picture[2]), 0.0F) *
           how.from_paper;
}

NR_SHARED vec4 sdr_proxy(light_coding how, vec4 signal)
{
    vec4 c = positive_rgb(to_bt709(how, decoded_light(how, signal)));
    float y = luma(c);
    if (y > KNEE)
        c = c * ((1.0F - (1.0F - KNEE) * exponential((KNEE - y) * (1.0F / (1.0F - KNEE)))) * reciprocal(y));
    c = sat_rgb(c);
    return make_vec4(srgb_encode(c[0]), srgb_encode(c[1]), srgb_encode(c[2]), 0.0F);
}

NR_SHARED vec4 proxy_of(light_coding how, vec4 signal)
{
    return how.whole_range != 0 ? whole_range_proxy(how, signal) : sdr_proxy(how, signal);
}

/* Motion and cuts are judged on this, so that they do not depend on the model. */
NR_SHARED vec4 as_sdr_proxy(light_coding how, vec4 proxy)
{
    if (how.whole_range == 0 || how.transfer == TRANSFER_SDR)
        return proxy;
    if (how.transfer != TRANSFER_LINEAR)
        return sdr_proxy(how, proxy);
    vec4 light = make_vec4(log_decode(proxy[0]), log_decode(proxy[1]), log_decode(proxy[2]), 0.0F);
    return sdr_proxy(how, light * how.from_paper);
}

/* What to add to the signal, given its proxy and the network's picture. It is all worked out from their
 * difference, so that no change is exactly none. */
NR_SHARED vec4 carried_change(light_coding how, vec4 signal, vec4 proxy, vec4 picture)
{
    if (how.whole_range != 0)
        return flushed_rgb(whole_range_change(how, signal, proxy, picture) * how.strength);
    vec4 before = srgb_decoded(proxy);
    vec4 difference = srgb_decoded(picture) - before;
    if (luma(before) <= 1e-6F)
        return make_vec4(0.0F, 0.0F, 0.0F, 0.0F);
    float growth = clamp_float(luma(difference) * reciprocal(luma(before)), -1.0F, 1.0F);
    vec4 light = decoded_light(how, signal);
    vec4 change =
        flushed_rgb((light * growth + from_bt709(how, difference - before * growth)) * how.strength);
    if (how.transfer == TRANSFER_LINEAR)
        return change * how.from_paper;
    return flushed_rgb(encoded_light(how, light + change) - encoded_light(how, light));
}

#endif
