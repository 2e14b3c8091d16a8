/* A course: passes in order. It holds nothing that differs between like frames, so a GPU records it once. */
#pragma once

#include "engine/frame/surfaces.h"
#include "shaders/common/pass.h"

enum { NR_MAX_COURSE = 96 };

typedef struct nr_course {
    uint32_t count;
    pass_arguments passes[NR_MAX_COURSE];
} nr_course;

/* A course runs the network once, and perhaps what comes before or after all of a frame's runs. */
typedef struct nr_course_outline {
    bool begins, ends;
    bool estimates; /* the motion */
    bool is_sdr;
} nr_course_outline;

void nr_course_plan(nr_course *course, const nr_surfaces *surfaces, const nr_treatment *treatment,
                    nr_course_outline outline);

bool nr_course_equal(const nr_course *a, const nr_course *b);

/* Whether it ends with a picture. */
bool nr_course_packs(const nr_course *course);

/* The timed stage of any pass but the network. */
int nr_pass_stage(const pass_arguments *pass);
