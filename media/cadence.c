#include "media/cadence.h"

#include "base/util.h"

#include <math.h>

/* A time, in output frames times the cadence's `ticks`. */
typedef __int128 place;

bool nr_changes_cadence(const nr_cadence_options *options)
{
    return options->factor > 1 || options->rate.numerator;
}

/* The most output frames that lie strictly inside one interval, where so many take so many intervals. */
static uint64_t most_between(uint64_t frames, uint64_t intervals)
{
    return (frames - nr_common_divisor(frames, intervals) + intervals - 1) / intervals;
}

static int open_factor(nr_cadence *cadence, const nr_cadence_options *options, nr_ratio rate, nr_error *error)
{
    *cadence = (nr_cadence){rate, options->factor, options->factor, 1, 1};
    if (options->slow_motion || options->factor == 1 || !nr_ratio_is_known(rate))
        return 0;
    cadence->rate = nr_ratio_of((uint64_t)rate.numerator * options->factor, rate.denominator);
    return nr_ratio_is_known(cadence->rate)
               ? 0
               : nr_fail(error, -EINVAL, "%u times the input's rate of %u/%u is too large a number",
                         options->factor, rate.numerator, rate.denominator);
}

int nr_cadence_open(nr_cadence *cadence, const nr_cadence_options *options, nr_clock clock, nr_error *error)
{
    const nr_ratio in = clock.rate, out = options->rate;
    if (!out.numerator)
        return open_factor(cadence, options, in, error);
    if (!nr_ratio_is_known(in))
        return nr_fail(error, -EINVAL, "--fps needs the input's rate, which is unknown; give --input-rate");

    const uint64_t slowed = (uint64_t)out.numerator * (options->slow_motion ? options->factor : 1);
    const uint64_t frames = slowed * in.denominator, intervals = (uint64_t)out.denominator * in.numerator;
    if (options->factor > 1 && !options->slow_motion &&
        (frames % intervals || frames / intervals != options->factor))
        return nr_fail(
            error, -EINVAL,
            "--interpolate %u gives %g frames a second, and --fps asks for %g; give one of the two",
            options->factor, options->factor * nr_ratio_value(in), nr_ratio_value(out));

    uint64_t room = most_between(frames, intervals);
    *cadence = (nr_cadence){out, 0, frames, intervals, 1};
    if (clock.tick.numerator) {
        cadence->frames = slowed * clock.tick.numerator;
        cadence->ticks = (uint64_t)out.denominator * clock.tick.denominator;
        cadence->usual_ticks = (int64_t)NR_MAX((uint64_t)in.denominator * clock.tick.denominator /
                                                   ((uint64_t)in.numerator * clock.tick.numerator),
                                               1);
        cadence->is_rounded = clock.is_rounded;
        room = NR_MAX_INTERPOLATION;
    }
    cadence->interpolate = (uint32_t)NR_MIN(room + 1, NR_MAX_INTERPOLATION);
    return 0;
}

static place place_of(const nr_cadence *cadence, int64_t time)
{
    const place exact = (place)time * cadence->frames;
    const place nearest = (exact + cadence->ticks / 2) / cadence->ticks * cadence->ticks;
    const place distance = exact > nearest ? exact - nearest : nearest - exact;
    return cadence->is_rounded && distance < cadence->frames ? nearest : exact;
}

uint64_t nr_cadence_count(const nr_cadence *cadence, int64_t time)
{
    return time < 0 ? 0 : (uint64_t)NR_MIN(place_of(cadence, time) / cadence->ticks, INT64_MAX / 2) + 1;
}

static bool is_pause(const nr_cadence *cadence, int64_t ticks)
{
    return ticks / 2 > cadence->usual_ticks &&
           (place)ticks * cadence->frames > (place)NR_MAX_INTERPOLATION * cadence->ticks;
}

nr_step nr_cadence_step(const nr_cadence *cadence, int64_t earlier, int64_t time)
{
    if (earlier >= 0 && is_pause(cadence, time - earlier))
        earlier = time - cadence->usual_ticks;
    nr_step step = {nr_cadence_count(cadence, earlier)};
    if (time <= earlier || !(step.count = nr_cadence_count(cadence, time) - step.first))
        return step;
    const place from = place_of(cadence, earlier), to = place_of(cadence, time);
    step.made = step.count - (to % cadence->ticks == 0);
    if (step.made >= cadence->interpolate) {
        step.between = nr_evenly_between(cadence->interpolate);
        return step;
    }
    for (; step.between.count < step.made; step.between.count++) {
        const place at = (place)(step.first + step.between.count) * cadence->ticks;
        const float phase = (float)((double)(at - from) / (double)(to - from));
        step.between.phases[step.between.count] = fminf(phase, nextafterf(1, 0));
    }
    return step;
}

/* Where there are more frames than pictures, each picture takes its share of them. */
int nr_step_picture(const nr_step *step, uint64_t i)
{
    return i < step->made ? (int)((2 * (place)i + 1) * step->between.count / (2 * (place)step->made))
                          : NR_OWN_PICTURE;
}
