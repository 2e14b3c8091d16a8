#include "clients/video/input/timing.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/video/input/reader.h"

/* In ticks a second. A finer clock is not divided further, and a coarser one may count frames. */
enum { FINEST_DIVIDED = 1000000, COARSEST_ROUNDED = 600, LEAST_TICKS = 10000 };

static nr_ratio ratio_of(AVRational value)
{
    return nr_ratio_of((uint64_t)value.num, (uint64_t)value.den);
}

static bool has_constant_rate(const nr_timing *timing)
{
    return timing->input_tick == 0;
}

static nr_clock clock_of(const nr_reader *reader, int64_t usual_duration)
{
    if (reader->stills.sequence.number && !reader->filter.text)
        return (nr_clock){ratio_of(reader->rate)};
    return (nr_clock){ratio_of(reader->rate), ratio_of(reader->time_base),
                      av_q2d(reader->time_base) * COARSEST_ROUNDED <= 1 && usual_duration > 2};
}

int nr_timing_open(nr_timing *timing, const nr_reader *reader, nr_cadence_options options, nr_error *error)
{
    const AVRational base = reader->time_base;
    *timing = (nr_timing){base,
                          reader->rate,
                          1,
                          1,
                          .cadence.interpolate = 1,
                          .start = reader->first->pts,
                          NR_MAX(av_rescale_q(1, av_inv_q(reader->rate), base), 1),
                          av_rescale_q(1, (AVRational){1, 2}, base)};
    if (!nr_changes_cadence(&options))
        return 0;
    if (!nr_reader_moves(reader) || reader->media.watch.is_still) {
        nr_say("warning: %s is a still, so no frames are made; a sequence is named as in shot_####.png",
               reader->path);
        return 0;
    }
    if (nr_is_interlaced(reader->first))
        return nr_fail(error, -EINVAL,
                       "%s is interlaced, so no frames can be made between its own; give --filter bwdif, or "
                       "--filter setfield=prog if it is only marked so",
                       reader->path);
    if (nr_cadence_open(&timing->cadence, &options, clock_of(reader, timing->usual_duration), error))
        return -EINVAL;

    timing->changes = true;
    timing->slowness = options.slow_motion ? options.factor : 1;
    timing->rate = (AVRational){(int)timing->cadence.rate.numerator, (int)timing->cadence.rate.denominator};
    if (options.rate.numerator) {
        timing->time_base = (AVRational){1, (int)nr_round_up(LEAST_TICKS, (size_t)timing->rate.num)};
        timing->input_tick = 0;
        timing->result_start = av_rescale_q(
            timing->start, av_mul_q(base, (AVRational){(int)timing->slowness, 1}), timing->time_base);
    } else if (options.slow_motion || base.den <= FINEST_DIVIDED) {
        timing->time_base = av_mul_q(base, (AVRational){(int)timing->slowness, (int)options.factor});
        timing->input_tick = options.factor;
    }
    return 0;
}

static int64_t since_start(const nr_timing *timing, int64_t time)
{
    return NR_MAX(av_sat_sub64(time, timing->start), 0);
}

/* Where the last frame's own motion would begin. One that stays for long keeps all of its time before that.
 */
static int64_t end_of_pause(const nr_timing *timing, const nr_frame_times *times)
{
    int64_t duration = av_sat_sub64(times->later, times->own);
    return duration / 2 > timing->usual_duration && duration > timing->half_second
               ? times->later - timing->usual_duration
               : times->own;
}

nr_step nr_timing_step(const nr_timing *timing, const nr_frame_times *times)
{
    const nr_cadence *cadence = &timing->cadence;
    if (!has_constant_rate(timing))
        return nr_cadence_step(cadence, times->number - 1, times->number);
    const int64_t own = since_start(timing, times->own);
    nr_step step = nr_cadence_step(cadence, times->number ? since_start(timing, times->earlier) : -1, own);
    uint64_t next = times->is_last
                        ? nr_cadence_count(cadence, since_start(timing, end_of_pause(timing, times)))
                        : nr_cadence_step(cadence, own, since_start(timing, times->later)).first;
    step.count = NR_MAX(next, step.first + step.count) - step.first;
    return step;
}

static int64_t within_range(__int128 time)
{
    return (int64_t)NR_MAX(NR_MIN(time, INT64_MAX / 2), INT64_MIN / 2);
}

/* The time that lies so many parts of the factor from one frame towards the next. */
static int64_t divide(const nr_timing *timing, __int128 from, __int128 to, uint64_t parts)
{
    const int64_t factor = timing->cadence.interpolate;
    return within_range((from * factor + (to - from) * parts) * timing->input_tick / factor);
}

void nr_timing_stamp(const nr_timing *timing, const nr_frame_times *times, const nr_step *step, uint64_t i,
                     AVFrame *frame)
{
    int64_t end;
    if (has_constant_rate(timing)) {
        const int64_t period = av_rescale_q(1, av_inv_q(timing->rate), timing->time_base);
        frame->pts = within_range(timing->result_start + (__int128)(step->first + i) * period);
        end = frame->pts + period;
    } else if (i < step->made) {
        frame->pts = divide(timing, times->earlier, times->own, i + 1);
        end = divide(timing, times->earlier, times->own, i + 2);
    } else {
        frame->pts = divide(timing, times->own, times->later, 0);
        end = divide(timing, times->is_last ? end_of_pause(timing, times) : times->own, times->later, 1);
    }
    NR_DURATION(frame) = av_sat_sub64(end, frame->pts);
}

uint64_t nr_timing_expected_frames(const nr_reader *reader)
{
    const nr_timing *timing = &reader->timing;
    const int64_t frames = (int64_t)nr_reader_expected_frames(reader);
    if (!timing->changes || frames <= 0)
        return (uint64_t)frames;
    /* A variable rate is mostly below the usual one. */
    const AVStream *stream = reader->media.stream;
    const AVRational rate =
        stream && !reader->filter.text && stream->nb_frames == frames && stream->avg_frame_rate.num > 0
            ? stream->avg_frame_rate
            : reader->rate;
    return nr_cadence_count(
        &timing->cadence,
        has_constant_rate(timing) ? av_rescale_q(frames - 1, av_inv_q(rate), reader->time_base) : frames - 1);
}
