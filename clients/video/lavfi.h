/* libavfilter. It is loaded only where it is used, since its many libraries would add a third to every start.
 */
#pragma once

#include "base/symbols.h"
#include "clients/video/libav.h"

#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>

#define NR_LAVFI_FUNCTIONS(X)          \
    X(av_buffersink_get_frame)         \
    X(av_buffersink_get_frame_rate)    \
    X(av_buffersink_get_samples)       \
    X(av_buffersink_get_time_base)     \
    X(av_buffersrc_add_frame)          \
    X(av_buffersrc_close)              \
    X(avfilter_get_by_name)            \
    X(avfilter_graph_alloc)            \
    X(avfilter_graph_config)           \
    X(avfilter_graph_create_filter)    \
    X(avfilter_graph_free)             \
    X(avfilter_graph_parse2)           \
    X(avfilter_graph_set_auto_convert) \
    X(avfilter_inout_free)             \
    X(avfilter_link)                   \
    X(avfilter_pad_get_type)

extern struct nr_lavfi {
    NR_LAVFI_FUNCTIONS(NR_FUNCTION_POINTER)
} nr_lavfi;

/* Fills that table in, for the option that needs it. Returns 0 or -EINVAL. */
int nr_lavfi_load(const char *option, nr_error *error);
