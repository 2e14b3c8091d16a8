#include "engine/gpu/command_cache.h"

bool nr_command_cache_find(nr_command_cache *all, const nr_pass_list *list, bool time_stages, uint32_t *place)
{
    bool found = false;
    *place = 0;
    for (uint32_t i = 0; i < NR_CACHED_LISTS && !found; i++) {
        found = all->places[i].time_stages == time_stages && nr_pass_list_equal(&all->places[i].list, list);
        if (found || all->places[i].used < all->places[*place].used)
            *place = i;
    }
    all->places[*place].used = ++all->clock;
    if (!found) {
        all->places[*place].list = *list;
        all->places[*place].time_stages = time_stages;
    }
    return found;
}
