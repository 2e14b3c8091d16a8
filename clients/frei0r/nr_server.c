/* A frei0r filter that renders through a daemon or a private server, as a live session. docs/players.md has
 * the recipes. */
#include "base/util.h"
#include "clients/frei0r/failure.h"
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

static const double defaults[PARAMETERS] = {1, 1, 1, 0, 1};

/* A step in time this many times the one before is a seek. Hosts disagree on the unit of time too. */
#define SEEK_FACTOR 8

/* FFmpeg loses a frame's time when it copies it to align its rows, and then gives one below this. */
#define EARLIEST_TIME (-1e12)

/* After a failure, connecting takes at most this share of the time. */
#define CONNECTING_SHARE 0.1

typedef struct filter {
    uint32_t width, height, index;
    double values[PARAMETERS], in_force[PARAMETERS]; /* the second are the session's */
    double last_time, last_step;
    nrc_session *session;
    double next_try;
    nr_published_state state;
} filter;

/* For the whole process, since mpv makes a new instance at each seek. */
static atomic_bool told_of_failure;
static _Atomic uint64_t daemons_model; /* the start of its digest, or 0 */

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
                                .explanation = "Neural rendering, through nr-server"};
}

void f0r_get_param_info(f0r_param_info_t *info, int index)
{
    *info = parameters[index];
}

/* It connects only for a frame, since GStreamer makes instances just to look at them. */
f0r_instance_t f0r_construct(unsigned int width, unsigned int height)
{
    filter *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (filter){width, height, .last_time = NAN, .last_step = INFINITY};
    memcpy(made->values, defaults, sizeof defaults);
    nr_publish_state(&made->state, "starting", "");
    return made;
}

void f0r_destruct(f0r_instance_t instance)
{
    filter *self = instance;
    if (!self)
        return;
    nrc_close(self->session);
    nr_withdraw_state(&self->state);
    free(self);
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

/* When a daemon goes away, a private server takes over only if the picture stays the same. */
static const char *check_model(const nrc_info *info)
{
    uint64_t model = nr_load_le(info->model_sha256, strnlen(info->model_sha256, sizeof model));
    if (!info->private_server)
        daemons_model = model;
    return daemons_model && daemons_model != model
               ? "the daemon is gone, and the settings file names another model than its"
               : NULL;
}

/* This, exchange() and render() return NULL, or what went wrong. */
static const char *open_session(filter *self)
{
    const char *model = getenv("NR_SERVER_MODEL");
    nrc_options options = NRC_OPTIONS_INIT;
    options.server.address = "auto";
    options.model = model && *model ? model : NULL;
    options.width = self->width;
    options.height = self->height;
    options.live = true;
    options.credits = 1;
    memcpy(self->in_force, defaults, sizeof defaults);
    options.processing_scale = (float)(self->in_force[PROCESSING_SCALE] = self->values[PROCESSING_SCALE]);
    double start = nr_now();
    const char *failure =
        nrc_open(&options, &self->session) ? nrc_error() : check_model(nrc_describe(self->session));
    self->next_try = failure ? start + (nr_now() - start) / CONNECTING_SHARE : 0;
    return failure;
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

/* NaN if it has not changed, so that the library warns only of controls that the user has set. */
static float change_of(filter *self, int parameter)
{
    bool has_changed = self->values[parameter] != self->in_force[parameter];
    self->in_force[parameter] = self->values[parameter];
    return has_changed ? (float)self->values[parameter] : NAN;
}

static const char *exchange(filter *self, nrc_frame frame, uint32_t *out)
{
    const char *failure = self->session ? NULL : open_session(self);
    if (failure)
        return failure;
    frame.controls.intensity = change_of(self, INTENSITY);
    frame.controls.local_tone = change_of(self, LOCAL_TONE);
    frame.controls.local_structure = change_of(self, LOCAL_STRUCTURE);
    frame.controls.style_index = (int)lround(2 * self->values[STYLE]);
    nrc_result result = NRC_RESULT_INIT;
    if (nrc_process(self->session, &frame, &result))
        return nrc_error();
    memcpy(out, result.pixels, nrc_describe(self->session)->frame_bytes);
    for (const char *notice; (notice = nrc_notice(self->session));)
        fprintf(stderr, "nr-server: %s\n", notice);
    return NULL;
}

static const char *render(filter *self, const nrc_frame *frame, uint32_t *out)
{
    /* A session that has died with its server is worth replacing at once. */
    if (self->session && self->in_force[PROCESSING_SCALE] == self->values[PROCESSING_SCALE] &&
        !exchange(self, *frame, out))
        return NULL;
    close_session(self);
    return exchange(self, *frame, out);
}

void f0r_update(f0r_instance_t instance, double time, const uint32_t *in, uint32_t *out)
{
    filter *self = instance;
    nrc_frame frame = NRC_FRAME_INIT;
    frame.index = self->index++;
    frame.reset = is_seek(self, time);
    frame.planes[0] = in;
    if (self->session || nr_now() >= self->next_try) {
        const char *failure = render(self, &frame, out);
        if (!failure) {
            nr_publish_state(&self->state, "rendering",
                             nrc_describe(self->session)->builtin ? "builtin" : "");
            told_of_failure = false;
            return;
        }
        nr_publish_state(&self->state, "failed", failure);
        if (!atomic_exchange(&told_of_failure, true))
            fprintf(stderr, "nr-server: frames become stripes, since they cannot be rendered: %s\n", failure);
        close_session(self);
    }
    nr_fail_frame(out, self->width, self->height);
}
