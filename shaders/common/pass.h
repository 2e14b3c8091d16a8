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

/* Those of run_conditioning_pass(). */
#define PASS_SAMPLE_LEVELS 20 /* noise_levels.h */
#define PASS_RANK_LEVELS 21
#define PASS_FIND_SPECTRUM 22
#define PASS_WIENER 23 /* wiener.h */

/* Those of run_finishing_pass(). */
#define PASS_WEIGH 24 /* resample.h */
#define PASS_FILTER 25
#define PASS_SUBTRACT 26 /* finish.h */
#define PASS_FINISH 27
#define PASS_VIEW 28
#define PASS_SCAN_LINES 29 /* bars.h */
#define PASS_JOIN_LINES 30
#define PASS_FIND_BARS 31
#define PASS_RESTORE_BARS 32
#define PASS_AFFINE 33 /* compose.h */

/* Those of run_interpolation_pass(). */
#define PASS_KEEP 34 /* pair.h */
#define PASS_REPEAT 35
#define PASS_FORGET_TRACKS 36
#define PASS_POOL_PAIR 37
#define PASS_WARP 38              /* warp.h */
#define PASS_SMOOTH_DIFFERENCE 39 /* two_blocks.h */
#define PASS_FIRST_INPUT 40
#define PASS_SECOND_INPUT 41
#define PASS_FIELD 42

/* Those of run_tracking_pass(). */
#define PASS_FILL_LEVEL 43 /* tracks.h */
#define PASS_SEEK 44
#define PASS_RATE_TRACKS 45
#define PASS_BOUND_TRACKS 46
#define PASS_GATHER_GUESSES 47 /* guesses.h */
#define PASS_WEIGH_GUESSES 48
#define PASS_MERGE_LAYERS 49   /* layers.h */
#define PASS_COPY_COMPONENT 50 /* overlap.h */
#define PASS_UNDO_FADE 51      /* fades.h */

/* Those of run_refinement_pass(). */
#define PASS_KEEP_TRACKS 52 /* acceleration.h */
#define PASS_NOTE_ACCELERATION 53
#define PASS_REFINEMENT_INPUT 54 /* refinement.h */
#define PASS_FIND_CORRECTION 55
#define PASS_SOFTEN 56 /* correction.h */
#define PASS_DISPLACE 57

/* Those with a kernel to themselves. */
#define PASS_OVERLAP 58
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
