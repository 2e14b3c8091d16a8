/* The ordered passes of one submission. Per-frame values are kept elsewhere, so a GPU backend records the
 * list once and replays it. */
#pragma once

#include "engine/frame/surfaces.h"
#include "shaders/common/pass.h"

enum { NR_MAX_FRAME_PASSES = 96 };

typedef struct nr_pass_list {
    uint32_t count;
    pass_arguments passes[NR_MAX_FRAME_PASSES];
} nr_pass_list;

/* A pass list runs the network once, and perhaps what comes before or after all of a frame's runs. */
typedef struct nr_pass_list_outline {
    bool begins, ends;
    bool compares;  /* the frame with the previous one, if it begins */
    bool estimates; /* the motion */
    bool is_sdr;
    bool measures; /* the noise levels, for a conditioned model */
} nr_pass_list_outline;

void nr_pass_list_plan(nr_pass_list *list, const nr_surfaces *surfaces, const nr_stream_settings *settings,
                       nr_pass_list_outline outline);

bool nr_pass_list_equal(const nr_pass_list *a, const nr_pass_list *b);

/* Whether it ends with a picture. */
bool nr_pass_list_packs(const nr_pass_list *list);

/* The timed stage of any pass but the network. */
int nr_pass_stage(const pass_arguments *pass);
