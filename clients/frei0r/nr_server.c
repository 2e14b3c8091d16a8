/* A frei0r filter that renders through the daemon, as a live session. docs/players.md has the recipes. */
#include "base/util.h"
#include "clients/lib/nrclient.h"

#include <frei0r.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Hosts disagree on how to pass strings, so all parameters are numbers. */
enum { INTENSITY, LOCAL_TONE, LOCAL_STRUCTURE, STYLE, PROCESSING_SCALE, PARAMETERS };

static const f0r_param_info_t parameters[PARAMETERS] = {
    {"intensity", F0R_PARAM_DOUBLE, "0 is the input, and 1 the full effect"},
    {"local tone", F0R_PARAM_DOUBLE, "The strength of changes to the lighting"},
    {"local structure", F0R_PARAM_DOUBLE, "The strength of changes to the detail"},
    {"style", F0R_PARAM_DOUBLE, "0 is standard, 0.5 natural, and 1 cinematic"},
    {"processing scale", F0R_PARAM_DOUBLE, "From 0.25; less is faster"},
};

enum { CONNECT_MS = 1000, FRAME_MS = 60000 };

/* A step in time this many times the one before is a seek. Hosts disagree on the unit of time too. */
#define SEEK_FACTOR 8

/* FFmpeg loses a frame's time when it copies it to align its rows, and then gives one below this. */
#define EARLIEST_TIME (-1e12)

/* After a failure, connecting takes at most this share of the time. */
#define CONNECTING_SHARE 0.1

typedef struct filter {
    uint32_t width, height, index;
    double values[PARAMETERS];
    double last_time, last_step;
    nrc_session *session;
    double session_scale, next_try;
} filter;

/* For the whole process, since mpv makes a new instance at each seek. */
static atomic_bool told_of_absence;

int f0r_init(void)
{
    return 1;
}

void f0r_deinit(void)
{
}

void f0r_get_plugin_info(f0r_plugin_info_t *info)
{
    *info = (f0r_plugin_info_t){.name = "nr-server",
                                .author = "The nr-server authors",
                                .plugin_type = F0R_PLUGIN_TYPE_FILTER,
                                .color_model = F0R_COLOR_MODEL_RGBA8888,
                                .frei0r_version = FREI0R_MAJOR_VERSION,
                                .major_version = 1,
                                .num_params = PARAMETERS,
                                .explanation = "Neural rendering, through the nr-server daemon"};
}

void f0r_get_param_info(f0r_param_info_t *info, int index)
{
    *info = parameters[index];
}

/* It connects only for a frame, since GStreamer makes instances just to look at them. */
f0r_instance_t f0r_construct(unsigned int width, unsigned int height)
{
    filter *made = malloc(sizeof *made);
    if (made)
        *made = (filter){width, height, .values = {1, 1, 1, 0, 1}, .last_time = NAN, .last_step = INFINITY};
    return made;
}

void f0r_destruct(f0r_instance_t instance)
{
    if (instance)
        nrc_close(((filter *)instance)->session);
    free(instance);
}

void f0r_set_param_value(f0r_instance_t instance, f0r_param_t value, int index)
{
    static const double ranges[PARAMETERS][2] = {{0, 1}, {0, 16}, {0, 16}, {0, 1}, {0.25, 4}};
    ((filter *)instance)->values[index] =
        fmin(fmax(*(const double *)value, ranges[index][0]), ranges[index][1]);
}

void f0r_get_param_value(f0r_instance_t instance, f0r_param_t value, int index)
{
    *(double *)value = ((const filter *)instance)->values[index];
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int open_session(filter *self)
{
    nrc_options options = NRC_OPTIONS_INIT;
    options.server = (nrc_server){setting("NR_SERVER"), setting("NR_SERVER_KEY_FILE"), CONNECT_MS};
    options.model = setting("NR_SERVER_MODEL");
    options.width = self->width;
    options.height = self->height;
    options.live = true;
    options.credits = 1;
    options.processing_scale = (float)(self->session_scale = self->values[PROCESSING_SCALE]);
    double start = nr_now();
    int status = nrc_open(&options, &self->session);
    self->next_try = status ? start + (nr_now() - start) / CONNECTING_SHARE : 0;
    return status;
}

static void close_session(filter *self)
{
    nrc_close(self->session);
    self->session = NULL;
}

static bool is_seek(filter *self, double time)
{
    if (time < EARLIEST_TIME)
        return false;
    double step = time - self->last_time;
    bool seeks = step <= 0 || step > SEEK_FACTOR * self->last_step;
    self->last_time = time;
    self->last_step = step > 0 && !seeks ? step : INFINITY;
    return seeks;
}

static int render(filter *self, const nrc_frame *frame, uint32_t *out)
{
    nrc_result result = NRC_RESULT_INIT;
    int status = self->session ? 0 : open_session(self);
    if (!status)
        status = nrc_send(self->session, frame);
    if (!status)
        status = nrc_receive(self->session, &result, FRAME_MS);
    if (!status)
        memcpy(out, result.pixels, nrc_describe(self->session)->frame_bytes);
    return status;
}

void f0r_update(f0r_instance_t instance, double time, const uint32_t *in, uint32_t *out)
{
    filter *self = instance;
    nrc_frame frame = NRC_FRAME_INIT;
    frame.index = self->index++;
    frame.reset = is_seek(self, time);
    frame.planes[0] = in;
    frame.controls.intensity = (float)self->values[INTENSITY];
    frame.controls.local_tone = (float)self->values[LOCAL_TONE];
    frame.controls.local_structure = (float)self->values[LOCAL_STRUCTURE];
    frame.controls.style_index = (int)lround(2 * self->values[STYLE]);
    if (self->session_scale != self->values[PROCESSING_SCALE])
        close_session(self);

    if (self->session || nr_now() >= self->next_try) {
        if (render(self, &frame, out) == 0) {
            told_of_absence = false;
            return;
        }
        if (!atomic_exchange(&told_of_absence, true))
            fprintf(stderr, "nr-server: frames pass through untouched for now: %s\n", nrc_error());
        close_session(self);
    }
    memmove(out, in, sizeof *in * self->width * self->height);
}
