#include "media/progress.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SECONDS_BETWEEN_UPDATES 0.2
#define FULL_BAR "####################"

nr_progress nr_progress_start(bool wanted, uint64_t expected)
{
    return (nr_progress){
        .enabled = wanted && isatty(STDERR_FILENO), .expected = expected, .started = nr_now()};
}

double nr_progress_rate(const nr_progress *progress)
{
    return (double)(progress->done - progress->kept) / (nr_now() - progress->started);
}

static void show(const nr_progress *progress, char end)
{
    double rate = nr_progress_rate(progress);
    char bar[sizeof FULL_BAR + 3] = "", outlook[64] = "";
    if (progress->expected > progress->done) {
        int width = sizeof FULL_BAR - 1,
            filled = (int)(progress->done * (uint64_t)width / progress->expected);
        snprintf(bar, sizeof bar, "[%-*.*s] ", width, filled, FULL_BAR);
        uint64_t left = (uint64_t)((double)(progress->expected - progress->done) / rate);
        snprintf(outlook, sizeof outlook, " of %" PRIu64 ", %" PRIu64 ":%02d left", progress->expected,
                 left / 60, (int)(left % 60));
    }
    fprintf(stderr, "%s%sframe %" PRIu64 "%s, %.2f fps\033[K%c", progress->label ? progress->label : "", bar,
            progress->done, outlook, rate, end);
}

bool nr_progress_advance(nr_progress *progress)
{
    progress->done++;
    if (nr_now() - progress->shown < SECONDS_BETWEEN_UPDATES)
        return false;
    progress->shown = nr_now();
    if (progress->enabled)
        show(progress, '\r');
    return true;
}

void nr_progress_finish(nr_progress *progress)
{
    progress->expected = 0;
    if (progress->enabled && progress->done > 0)
        show(progress, '\n');
}
