#include "engine/gpu/repertoire.h"

bool nr_repertoire_find(nr_repertoire *all, const nr_course *course, bool time_stages, uint32_t *place)
{
    bool found = false;
    *place = 0;
    for (uint32_t i = 0; i < NR_REPERTOIRE && !found; i++) {
        found = all->places[i].time_stages == time_stages && nr_course_equal(&all->places[i].course, course);
        if (found || all->places[i].used < all->places[*place].used)
            *place = i;
    }
    all->places[*place].used = ++all->clock;
    if (!found) {
        all->places[*place].course = *course;
        all->places[*place].time_stages = time_stages;
    }
    return found;
}
