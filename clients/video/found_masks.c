#include "clients/video/found_masks.h"

#include "base/util.h"
#include "clients/video/page_frames.h"
#include "clients/video/picture_sessions.h"

/* In the reader's frames, which are a file's views one after another. */
static uint32_t reach_of(const nr_found_masks *masks, const AVFrame *frame)
{
    const nr_origin *origin = nr_origin_of(frame);
    uint32_t views = origin ? NR_MIN(origin->count, NR_MOST_VIEWS) : 1;
    return nr_reader_moves(masks->reader) ? nr_mask_earlier_frames(masks->job->finder) * views : 0;
}

bool nr_found_masks_need(const nr_found_masks *masks, const nr_media_item *item, uint64_t finished)
{
    return item->number < finished && item->number + reach_of(masks, item->frame) >= finished;
}

int nr_found_masks_take(nr_found_masks *masks, nr_media_item *item, void *floats, nr_plane *mask,
                        nr_error *error)
{
    if (!masks->job->finder)
        return 0;
    masks->entries[masks->count++ % NR_COUNT(masks->entries)] = item->entry;
    uint64_t back = NR_MIN(NR_MAX(reach_of(masks, item->frame), 1), masks->count);
    item->entry = masks->entries[(masks->count - back) % NR_COUNT(masks->entries)];

    const nr_frame_parts whole = nr_parts_of(masks->job, masks->reader, item->frame, false, floats);
    const uint32_t view = whole.first_session;
    const bool follows = nr_reader_moves(masks->reader) && masks->seen_views >> view & 1;
    masks->seen_views |= 1U << view;
    return nr_find_mask(masks->job->finder, &(nr_mask_request){whole.pictures[0], view, !follows}, mask,
                        error);
}
