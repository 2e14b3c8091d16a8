#include "clients/video/input/timeline.h"

#include "base/util.h"

#define SECOND ((int64_t)AV_TIME_BASE)

/* Less than this, between sound and picture, goes unnoticed. */
#define TOLERANCE (SECOND / 10)

/* Streams whose clocks differ by less than this after a jump have made the same one. */
#define SAME_JUMP (10 * SECOND)

int nr_timeline_open(nr_timeline *timeline, const AVFormatContext *file, const AVStream *video)
{
    *timeline =
        (nr_timeline){file, video, av_calloc(file->nb_streams, sizeof(nr_stream_clock)), file->nb_streams};
    return timeline->clocks ? 0 : -ENOMEM;
}

void nr_timeline_close(nr_timeline *timeline)
{
    av_freep(&timeline->clocks);
}

static bool is_of_type(const nr_timeline *timeline, unsigned index, enum AVMediaType type)
{
    return timeline->file->streams[index]->codecpar->codec_type == type;
}

/* Only a broadcast's clock jumps forwards. Elsewhere a gap is a pause, and so is a short one with no sound.
 */
static bool jumps(const nr_timeline *timeline, const nr_stream_clock *own, int64_t dts)
{
    const AVInputFormat *demuxer = timeline->file->iformat;
    /* An edit list steps back by a few frames. */
    if (dts < own->last_dts - (av_match_name("mov", demuxer->name) ? SECOND : TOLERANCE))
        return true;
    int64_t latest = own->end, longest_pause = 10 * SECOND;
    for (unsigned i = 0; i < timeline->count; i++) {
        const nr_stream_clock *other = &timeline->clocks[i];
        if (other->has_begun && other->jumps > own->jumps &&
            llabs(dts + other->offset - other->end) < SAME_JUMP && dts + own->offset > own->end + SECOND)
            return true;
        latest = other->has_begun ? NR_MAX(latest, other->end) : latest;
        longest_pause =
            other->has_begun && is_of_type(timeline, i, AVMEDIA_TYPE_AUDIO) ? 2 * SECOND : longest_pause;
    }
    return demuxer->flags & AVFMT_TS_DISCONT && dts + own->offset > latest + longest_pause;
}

/* The picture waits, by whole frames, for sound that is still playing. */
static int64_t wait_for_sound(const nr_timeline *timeline, const nr_stream_clock *own, int64_t duration)
{
    int64_t wait = 0;
    for (unsigned i = 0; i < timeline->count; i++)
        if (timeline->clocks[i].has_begun && timeline->clocks[i].jumps <= own->jumps &&
            is_of_type(timeline, i, AVMEDIA_TYPE_AUDIO))
            wait = NR_MAX(wait, timeline->clocks[i].end - own->end);
    return wait <= TOLERANCE ? 0 : duration > 0 ? wait - wait % duration : wait;
}

/* The streams of the new part share one offset, unless that would lay one of them over its own past. */
static void follow_jump(nr_timeline *timeline, unsigned index, int64_t pts, int64_t duration)
{
    nr_stream_clock *own = &timeline->clocks[index];
    bool is_video = is_of_type(timeline, index, AVMEDIA_TYPE_VIDEO);
    int64_t offset = own->end - pts + (is_video ? wait_for_sound(timeline, own, duration) : 0);
    for (nr_stream_clock *other = timeline->clocks; other < timeline->clocks + timeline->count; other++) {
        if (other->jumps <= own->jumps || llabs(other->offset - offset) > SAME_JUMP)
            continue;
        if (other->offset > offset + (is_video ? TOLERANCE : 0))
            offset = other->offset;
        else if (is_video && offset > other->offset + TOLERANCE)
            other->offset = offset;
    }
    own->offset = offset;
    own->jumps++;
}

static void follow_packet(nr_timeline *timeline, const AVPacket *packet, AVRational time_base)
{
    const int64_t farthest = INT64_MAX / 16;
    nr_stream_clock *own = &timeline->clocks[packet->stream_index];
    int64_t dts =
        av_rescale_q(packet->dts == AV_NOPTS_VALUE ? packet->pts : packet->dts, time_base, AV_TIME_BASE_Q);
    int64_t pts = packet->pts == AV_NOPTS_VALUE ? av_sat_add64(dts, own->delay)
                                                : av_rescale_q(packet->pts, time_base, AV_TIME_BASE_Q);
    int64_t duration = av_clip64(av_rescale_q(packet->duration, time_base, AV_TIME_BASE_Q), 0, farthest);
    if (dts < -farthest || dts > farthest || pts < -farthest || pts > farthest || own->end > farthest)
        return;
    if (!own->has_begun) {
        const nr_stream_clock *video = &timeline->clocks[timeline->video->index];
        *own = (nr_stream_clock){true, dts, video->offset, pts + video->offset, pts - dts, video->jumps};
    } else if (packet->dts != AV_NOPTS_VALUE && jumps(timeline, own, dts)) {
        follow_jump(timeline, (unsigned)packet->stream_index, pts, duration);
    }
    own->last_dts = packet->dts == AV_NOPTS_VALUE ? NR_MIN(own->last_dts, dts) : dts;
    own->end = NR_MAX(own->end, NR_MAX(pts, dts + own->delay) + duration + own->offset);
}

void nr_timeline_mend(nr_timeline *timeline, AVPacket *packet)
{
    unsigned index = (unsigned)packet->stream_index;
    if (index >= timeline->count)
        return;
    AVRational time_base = timeline->file->streams[index]->time_base;
    bool is_steady =
        is_of_type(timeline, index, AVMEDIA_TYPE_VIDEO) || is_of_type(timeline, index, AVMEDIA_TYPE_AUDIO);
    if (is_steady && !(packet->flags & AV_PKT_FLAG_DISCARD) &&
        NR_MAX(packet->pts, packet->dts) != AV_NOPTS_VALUE)
        follow_packet(timeline, packet, time_base);
    int64_t offset =
        av_rescale_q(timeline->clocks[is_steady ? index : (unsigned)timeline->video->index].offset,
                     AV_TIME_BASE_Q, time_base);
    packet->pts = packet->pts == AV_NOPTS_VALUE ? packet->pts : av_sat_add64(packet->pts, offset);
    packet->dts = packet->dts == AV_NOPTS_VALUE ? packet->dts : av_sat_add64(packet->dts, offset);
}
