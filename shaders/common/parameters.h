/* All that the per-pixel source knows about a frame. The host works it out once, in engine/frame/. */
#ifndef NR_COMMON_PARAMETERS_H
#define NR_COMMON_PARAMETERS_H

/* The values of nr_sample_type. */
#define SAMPLE_U8 0
#define SAMPLE_U16 1
#define SAMPLE_F16 2
#define SAMPLE_F32 3
#define SAMPLE_ABSENT 4

/* The values of nr_transfer. */
#define TRANSFER_SDR 0
#define TRANSFER_LINEAR 1
#define TRANSFER_PQ 2
#define TRANSFER_HLG 3

#define MOTION_GIVEN 0 /* in a plane, or else zero */
#define MOTION_ESTIMATED 1
#define MOTION_NONE 2 /* as in a warm-up, where no guide but the mask applies */

/* What one pass finds out for later ones, as the words of `findings`. */
#define FOUND_CUT 0
#define FOUND_NOISE 1     /* its sigma */
#define FOUND_BARS 2      /* the depths of all four */
#define FOUND_LEVELS 6    /* five of a conditioned model's features */
#define FOUND_SPECTRUM 11 /* the noise's variance in each axis and ring */
#define FOUND_WORDS 35

/* What `finished` holds. */
#define FINISHED_PICTURE 0
#define FINISHED_CHANGE 1 /* to add to the source's signal */
#define FINISHED_SIGNAL 2 /* to replace it */

/* The filter overshoots, so wild motion could make the history grow from frame to frame without this. */
#define HISTORY_LIMIT 16.0F

/* One axis of a transform: a side of `pixels` is stretched over `extent` texels, starting at `base`. */
NR_STRUCT(axis_map)
{
    int base;
    int extent;
    int pixels;
};

NR_STRUCT(texel_map)
{
    axis_map across;
    axis_map down;
};

/* Samples in a buffer. All distances are in bytes. */
NR_STRUCT(plane_view)
{
    memory data;
    int type;
    int row_stride;
    int pixel_stride;
    int channel_stride;
};

NR_STRUCT(guide_view)
{
    plane_view plane;
    texel_map map;
};

/* One axis of the chroma grid: sample i lies at pixel i * 2^shift + site. */
NR_STRUCT(chroma_axis)
{
    int shift;
    float site;
    float inverse_step;
};

/* A picture as up to four components: R, G, B or Y, Cb, Cr, then alpha. */
NR_STRUCT(picture_view)
{
    plane_view component[4];
};

NR_STRUCT(colour_coding)
{
    vec4 zero;        /* the samples of black */
    vec4 to_rgb[3];   /* what one step of each component adds */
    vec4 from_rgb[3]; /* the steps of each component that a change in RGB makes */
    float largest;    /* that an integer sample holds */
    float alpha_scale;
    int premultiplied;
    int planar;
    int subsampled;
    chroma_axis across;
    chroma_axis down;
};

NR_STRUCT(light_coding)
{
    vec4 to_bt709[3]; /* rows */
    vec4 from_bt709[3];
    int transfer;
    float to_paper; /* from the curve's own unit of light to paper whites */
    float from_paper;
    float white; /* the signal of paper white, roughly */
    float strength;
    int whole_range; /* the proxy keeps all of it: PQ and HLG as they are, and linear light as a logarithm */
};

NR_LARGE_STRUCT(frame_parameters)
{
    int width; /* that the network sees */
    int height;
    int whole_width; /* of the source and the target */
    int whole_height;
    uint index;
    int has_history;

    picture_view source;
    picture_view target;
    picture_view earlier; /* the outputs that a stream keeps, to make pictures between them */
    picture_view later;
    colour_coding coding;
    light_coding light;
    texel_map source_map;
    guide_view motion;
    guide_view depth;
    guide_view mask;
    guide_view confidence;

    /* Per axis, pixels of the picture = (motion * scale + jitter) * to_pixels. */
    float motion_scale[2];
    float jitter[2];
    float motion_to_pixels[2];
    float depth_sign; /* -1 when larger is closer */
    float history_base[2];
    float history_step[2];

    float style;
    float tone;
    float structure;
    float skin;
    int auto_mask;
    int conditioned; /* the model takes noise levels in place of those */

    float blend_scale;
    float intensity;
    int graded;
    float exposure;
    float contrast;
    float saturation;

    int motion_source;
    float cut_threshold; /* 0 when no cut is looked for */
    int feeds_next_pass;
    float detail_strength;
    float colour_strength;
    int keeps_bars;
    float black_level; /* in the source's samples */
    int finished_kind;
    int renders;
    float phase;

    /* Surfaces of the source's size. */
    memory whole; /* RGB in 0..1, and the weight of a change: the premultiplied alpha, or 1 */
    memory finished;

    /* Surfaces of the network's size, some of which may be the same memory. */
    memory original;    /* `whole`, resized */
    memory colour;      /* that this pass starts from */
    memory past;        /* the history carried to this frame, and the confidence in it */
    memory result;      /* RGB */
    memory history_in;  /* halves */
    memory history_out; /* halves; until the composition, wiener.h's sums */
    memory previous;    /* the remembered frames */
    memory current;
    memory flow;  /* pairs of floats */
    memory trust; /* bytes */

    memory earlier_tracks; /* that led to `earlier` and to `later`: see acceleration.h */
    memory later_tracks;

    memory findings;
    memory cut_flag; /* a pixel that is not zero after a cut, for the host */
};

#endif
