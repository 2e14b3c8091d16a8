/* The courses that a GPU has recorded. A backend keeps each one's recording at the same place in an array. */
#pragma once

#include "engine/frame/course.h"

/* Twice what one stream can need. */
enum { NR_REPERTOIRE = 8 };

typedef struct nr_repertoire {
    uint64_t clock;
    struct {
        nr_course course;
        bool time_stages;
        uint64_t used; /* 0 for an empty place */
    } places[NR_REPERTOIRE];
} nr_repertoire;

/* Sets `place` to the course's, and returns whether it was there. If not, it has taken the place that was
 * used longest ago. */
bool nr_repertoire_find(nr_repertoire *all, const nr_course *course, bool time_stages, uint32_t *place);
