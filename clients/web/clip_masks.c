#include "clients/web/clip_masks.h"

#include "base/util.h"

void nr_clip_masks_forget(nr_clip_masks *masks)
{
    for (size_t i = 0; i < NR_COUNT(masks->planes); i++)
        nr_found_mask_free(&masks->planes[i]);
}

void nr_clip_masks_close(nr_clip_masks *masks)
{
    nr_clip_masks_forget(masks);
    nr_mask_finder_close(masks->finder);
    *masks = (nr_clip_masks){0};
}

int nr_clip_masks_find(nr_clip_masks *masks, const nr_clip *clip, nr_mask_kind kind, void *floats,
                       nr_interruption interruption, nr_error *error)
{
    int status = 0;
    if (kind != masks->kind) {
        nr_clip_masks_close(masks);
        if (!(status = nr_mask_finder_open(&masks->finder, &(nr_mask_search){kind}, error)))
            masks->kind = kind;
    }
    const uint32_t last = clip->count - 1, first = last - NR_MIN(last, clip->last_index);
    for (uint32_t i = first; masks->finder && !status && i <= last; i++) {
        if (masks->planes[i].data || (status = nr_check_interruption(interruption, error)))
            continue;
        const nr_mask_request request = {nr_clip_picture(clip->frames[i], floats), .reset = i == first};
        if ((status = nr_find_mask(masks->finder, &request, &masks->planes[i], error)))
            nr_clip_masks_close(masks);
    }
    /* The request was right, and a part of the service is missing. */
    return status == -ENOTSUP ? -ECONNREFUSED : status;
}
