/* All that the per-pixel source knows about a frame. The host works it out once, in engine/frame/. */
#ifndef NR_COMMON_PARAMETERS_H
#define NR_COMMON_PARAMETERS_H

/* The values of nr_sample_type. */
#define SAMPLE_U8 0
#define SAMPLE_U16 1
#define SAMPLE_F16 2
#define SAMPLE_F32 3
#define SAMPLE_ABSENT 4

/* The filter overshoots, so wild motion could make the history grow from frame to frame without this. */
#define HISTORY_LIMIT 16.0F

/* One axis of a transform: a side of `pixels` is stretched over `extent` texels, starting at `base`. */
NR_STRUCT(axis_map)
{
    int base;
    int extent;
    int pixels;
};

/* Samples in a buffer. All distances are in bytes. */
NR_STRUCT(plane_view)
{
    memory data;
    int type;
    int row_stride;
    int pixel_stride;
    int channel_stride;
    axis_map across;
    axis_map down;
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
    int subsampled;
    chroma_axis across;
    chroma_axis down;
};

NR_STRUCT(frame_parameters)
{
    int width;
    int height;
    uint index;
    int has_history;

    picture_view source;
    picture_view target;
    colour_coding coding;
    plane_view motion;
    plane_view depth;
    plane_view mask;
    plane_view confidence;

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

    float blend_scale;
    float intensity;
    int graded;
    float exposure;
    float contrast;
    float saturation;

    /* Surfaces of the picture's size. `past` and `result` may be the same memory. */
    memory colour;      /* RGB in 0..1, and the weight of a change: the premultiplied alpha, or 1 */
    memory past;        /* the history carried to this frame, and the confidence in it */
    memory result;      /* the finished RGB */
    memory history_in;  /* halves */
    memory history_out; /* halves */
};

#endif
