/* The ordered passes of one submission. Per-frame values are kept elsewhere, so a GPU backend records the
 * list once and replays it. */
#pragma once

#include "engine/engine.h"
#include "engine/frame/surfaces.h"
#include "shaders/common/pass.h"

enum { NR_MAX_FRAME_PASSES = 108 };

typedef struct nr_pass_list {
    uint32_t count;
    bool delivers; /* it ends with a picture for the host */
    pass_arguments passes[NR_MAX_FRAME_PASSES];
} nr_pass_list;

/* These are for the families. Adding returns the pass for the rest to be filled in. */
pass_arguments *nr_pass_add(nr_pass_list *list, int kind, nr_size threads, memory source, memory target);
void nr_pass_set_source(pass_arguments *pass, nr_size size, int mode, memory other);

/* A pass list runs the network once, and perhaps what comes before or after all of a frame's runs. */
typedef struct nr_pass_list_outline {
    const nr_network *network; /* NULL leaves the frame as it is */
    bool begins, ends;
    bool compares;  /* the frame with the previous one, if it begins */
    bool estimates; /* the motion */
    bool is_sdr;
} nr_pass_list_outline;

void nr_pass_list_plan(nr_pass_list *list, const nr_surfaces *surfaces, const nr_stream_settings *settings,
                       nr_pass_list_outline outline);

bool nr_pass_list_equal(const nr_pass_list *a, const nr_pass_list *b);

/* The timed stage of any pass but the network. */
int nr_pass_stage(const pass_arguments *pass);
