/* One pass over a grid of independent threads. engine/frame/pass_list.c puts them in order. */
#ifndef NR_COMMON_PASS_H
#define NR_COMMON_PASS_H

#define PASS_UNPACK 0    /* source -> whole */
#define PASS_REPROJECT 1 /* history, motion -> past */
#define PASS_FEATURES 2  /* colour, past -> the features tensor, which only a probing graph has */
#define PASS_COMPOSE 3   /* head, colour, past -> result, history */
#define PASS_PACK 4      /* source, whole, finished -> target */
#define PASS_SEARCH 5    /* flow.h */
#define PASS_NETWORK 6   /* colour, past -> head */

/* Those of run_analysis_pass(). */
#define PASS_REMEMBER 7 /* cut_detection.h */
#define PASS_SAMPLE_NOISE 8
#define PASS_RANK_NOISE 9
#define PASS_HALVE 10   /* pyramid.h */
#define PASS_DENSIFY 11 /* flow.h */
#define PASS_SPREAD 12
#define PASS_COMPARE 13 /* cut_detection.h */
#define PASS_ERODE 14
#define PASS_TALLY 15
#define PASS_SHRINK 16 /* similarity.h */
#define PASS_FIND_SLOPES 17
#define PASS_MATCH_BLOCKS 18
#define PASS_SCORE_BLOCKS 19
#define PASS_SAMPLE_LEVELS 20 /* noise_levels.h */
#define PASS_RANK_LEVELS 21

/* Those of run_finishing_pass(). */
#define PASS_WEIGH 22 /* resample.h */
#define PASS_FILTER 23
#define PASS_SUBTRACT 24 /* finish.h */
#define PASS_FINISH 25
#define PASS_VIEW 26
#define PASS_SCAN_LINES 27 /* bars.h */
#define PASS_JOIN_LINES 28
#define PASS_FIND_BARS 29
#define PASS_RESTORE_BARS 30
#define PASS_AFFINE 31 /* compose.h */

/* Those of run_interpolation_pass(). */
#define PASS_KEEP 32 /* pair.h */
#define PASS_REPEAT 33
#define PASS_POOL_PAIR 34
#define PASS_WARP 35              /* warp.h */
#define PASS_SMOOTH_DIFFERENCE 36 /* two_blocks.h */
#define PASS_FIRST_INPUT 37
#define PASS_SECOND_INPUT 38
#define PASS_FIELD 39

/* Those of run_tracking_pass(). */
#define PASS_FILL_LEVEL 40 /* tracks.h */
#define PASS_SEEK 41
#define PASS_RATE_TRACKS 42
#define PASS_BOUND_TRACKS 43
#define PASS_GATHER_GUESSES 44 /* guesses.h */
#define PASS_WEIGH_GUESSES 45
#define PASS_MERGE_LAYERS 46   /* layers.h */
#define PASS_COPY_COMPONENT 47 /* overlap.h */
#define PASS_UNDO_FADE 48      /* fades.h */

/* Those with a kernel to themselves. */
#define PASS_OVERLAP 49
#define PASS_CONVOLVE 64 /* convolution.h */

/* Each pass says what it takes the members for. They are the same for every frame, so that a GPU can record
 * them once. */
NR_STRUCT(pass_arguments)
{
    memory source;
    memory other;
    memory target;
    int kind;
    int columns; /* of threads */
    int rows;
    int width;
    int height;
    int mode;
};

/* The modes of a pass that works along one axis. */
#define ALONG_ROWS 0
#define ALONG_COLUMNS 1

#endif
