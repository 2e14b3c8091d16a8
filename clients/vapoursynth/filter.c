/* core.nr.Render: a VapourSynth filter that renders through a daemon or a private server, as a live session.
 *
 * VapourSynth's threads ask for frames in any order, but the history needs them in turn. So a request a
 * little ahead renders the frames before it too, and keeps them for their own requests. Any other is a seek.
 * The first request after a seek may be overtaken on its way here, and then takes the seek back to itself.
 *
 * With a factor N, source frame s gives output s * N, and the N - 1 outputs before that if it follows s - 2
 * and s - 1, whose motion they depend on too. The last source frame also fills the N - 1 after it, so the
 * clip lasts as long as it did. */
#include "base/frame.h"
#include "base/util.h"
#include "clients/vapoursynth/arguments.h"
#include "clients/vapoursynth/frames.h"

#include <VSHelper4.h>
#include <limits.h>
#include <stdio.h>
#include <sys/queue.h>

enum { COLOUR, MOTION, MASK, CLIPS };
enum { MOST_AHEAD = 128, SPARE_AHEAD = 4, MOST_RECENT = MOST_AHEAD + 2 * NR_MAX_INTERPOLATION };

/* A request that waits for its sources. Its thread may stall for any number of later frames, so it holds its
 * output itself if another request renders that. */
typedef struct waiting_request {
    int number, first_source;
    const VSFrame *frame;
    LIST_ENTRY(waiting_request) link;
} waiting_request;

typedef struct filter {
    const VSAPI *api;
    VSNode *clips[CLIPS];
    VSMap *arguments; /* holds the options' strings */
    nrc_options options;
    nr_settings_text settings[2]; /* by scope */
    int factor, last_source;
    int ahead; /* in source frames */

    nrc_session *session;
    int next;                  /* the source frame whose turn it is */
    int first_sent, last_sent; /* of the latest run of frames with no gap; the last is -1 before any */
    const VSFrame *previous;   /* the last, if the factor is above 1, for its properties */
    struct {
        int number;
        const VSFrame *frame;
    } recent[MOST_RECENT];
    LIST_HEAD(, waiting_request) waiting;
} filter;

static const VSFrame *recall(const filter *self, int number)
{
    int place = number % (self->ahead * self->factor);
    return self->recent[place].number == number ? self->api->addFrameRef(self->recent[place].frame) : NULL;
}

static void remember(filter *self, int number, const VSFrame *frame)
{
    int place = number % (self->ahead * self->factor);
    self->api->freeFrame(self->recent[place].frame);
    self->recent[place].number = number;
    self->recent[place].frame = frame;
    for (waiting_request *each = LIST_FIRST(&self->waiting); each; each = LIST_NEXT(each, link))
        if (each->number == number && !each->frame)
            each->frame = self->api->addFrameRef(frame);
}

/* Makes the output `number`, which lies in the time of the source frame `like`. */
static void make_output(filter *self, int number, const VSFrame *like, const uint8_t *pixels, VSCore *core)
{
    const VSAPI *api = self->api;
    VSFrame *made = api->newVideoFrame(api->getVideoFrameFormat(like), (int)self->options.width,
                                       (int)self->options.height, like, core);
    nr_vs_fill(made, pixels, api);
    if (self->factor > 1)
        nr_vs_divide_time(made, number % self->factor, self->factor, api);
    remember(self, number, made);
}

static void make_outputs(filter *self, int number, const VSFrame *source, const nrc_result *result,
                         VSCore *core)
{
    const size_t bytes = nrc_describe(self->session)->frame_bytes;
    const int own = number * self->factor, count = (int)result->between_count;
    for (int i = 0; i < count; i++)
        make_output(self, own - count + i, self->previous,
                    (const uint8_t *)result->between + (size_t)i * bytes, core);
    for (int i = 0; i < (number == self->last_source ? self->factor : 1); i++)
        make_output(self, own + i, source, result->pixels, core);
    self->api->freeFrame(self->previous);
    self->previous = self->factor > 1 ? self->api->addFrameRef(source) : NULL;
}

/* Where the run of frames with no gap begins, if this one is sent next. */
static int start_of_run(const filter *self, int number)
{
    return number > 0 && self->last_sent == number - 1 ? self->first_sent : number;
}

/* These two return NULL, or what went wrong. */

static const char *exchange(filter *self, int number, const VSFrame *const frames[CLIPS], nrc_result *result)
{
    if (!self->session) {
        self->options.format = nr_vs_format(frames[COLOUR], self->api);
        if (nrc_open(&self->options, &self->session))
            return nrc_error();
    }
    nrc_frame request = NRC_FRAME_INIT;
    request.index = (uint32_t)number;
    request.settings = self->settings[NR_PER_FRAME].text;
    self->first_sent = start_of_run(self, number);
    const bool makes_frames = number > 0 && self->first_sent <= NR_MAX(number - 2, 0);
    const nr_between between = nr_evenly_between(makes_frames ? (uint32_t)self->factor : 1);
    request.phases = between.phases;
    request.phase_count = between.count;
    nr_vs_take_colour(&request, frames[COLOUR], nrc_buffer(self->session), self->api);
    if (frames[MOTION])
        request.motion = nr_vs_guide(frames[MOTION], 2, self->api);
    if (frames[MASK])
        request.mask = nr_vs_guide(frames[MASK], 3, self->api);
    const char *failure = (frames[MOTION] && !request.motion.data) || (frames[MASK] && !request.mask.data)
                              ? "there is not enough memory"
                          : nrc_process(self->session, &request, result) ? nrc_error()
                                                                         : NULL;
    free((void *)request.motion.data);
    free((void *)request.mask.data);
    return failure;
}

static const char *render(filter *self, int number, VSFrameContext *context, VSCore *core)
{
    const VSAPI *api = self->api;
    const VSFrame *frames[CLIPS];
    for (int i = 0; i < CLIPS; i++)
        frames[i] = self->clips[i] ? api->getFrameFilter(number, self->clips[i], context) : NULL;
    nrc_result result = NRC_RESULT_INIT;
    const char *failure = exchange(self, number, frames, &result);
    self->last_sent = failure ? -1 : number;
    if (failure) {
        nrc_close(self->session);
        self->session = NULL;
    } else {
        make_outputs(self, number, frames[COLOUR], &result, core);
        for (const char *notice; (notice = nrc_notice(self->session));)
            fprintf(stderr, "nr.Render: %s\n", notice);
    }
    for (int i = 0; i < CLIPS; i++)
        api->freeFrame(frames[i]);
    return failure;
}

/* The source frames that an output depends on. They are one for an output that is not made. */
typedef struct span {
    int first, last;
} span;

static span sources_of(const filter *self, int number)
{
    const int earlier = number / self->factor;
    const bool is_made = number % self->factor > 0 && earlier < self->last_source;
    return is_made ? (span){NR_MAX(earlier - 1, 0), earlier + 1} : (span){earlier, earlier};
}

/* Returns the first frame that it has asked for. */
static int request_sources(filter *self, int number, VSFrameContext *context)
{
    const span needed = sources_of(self, number);
    if (needed.last < self->next || needed.last >= self->next + self->ahead)
        self->next = needed.first;
    const int first = NR_MIN(self->next, needed.first);
    for (int each = first; each <= needed.last; each++)
        for (int i = 0; i < CLIPS; i++)
            if (self->clips[i])
                self->api->requestFrameFilter(each, self->clips[i], context);
    return first;
}

static const VSFrame *catch_up(filter *self, int first, int number, VSFrameContext *context, VSCore *core)
{
    const span needed = sources_of(self, number);
    const bool is_in_turn = self->next >= first && self->next <= needed.last;
    int each = is_in_turn ? self->next : needed.last;
    if (start_of_run(self, each) > needed.first)
        each = needed.first;
    for (; each <= needed.last; each++) {
        const char *failure = render(self, each, context, core);
        if (failure) {
            char message[600];
            snprintf(message, sizeof message, "nr.Render: %s", failure);
            self->api->setFilterError(message, context);
            return NULL;
        }
        if (is_in_turn)
            self->next = each + 1;
    }
    return recall(self, number);
}

static waiting_request *begin_waiting(filter *self, int number, VSFrameContext *context)
{
    waiting_request *request = malloc(sizeof *request);
    if (!request) {
        self->api->setFilterError("nr.Render: there is not enough memory", context);
        return NULL;
    }
    *request = (waiting_request){number, request_sources(self, number, context)};
    LIST_INSERT_HEAD(&self->waiting, request, link);
    return request;
}

/* Whether a seek has moved back since the request asked for its sources, and still leads up to it. */
static bool lacks_sources(const filter *self, const waiting_request *request)
{
    return !request->frame && self->next < request->first_source &&
           sources_of(self, request->number).last < self->next + self->ahead;
}

static const VSFrame *VS_CC get_frame(int number, int reason, void *instance, void **note,
                                      VSFrameContext *context, VSCore *core, const VSAPI *api)
{
    filter *self = instance;
    if (reason == arInitial) {
        const VSFrame *frame = recall(self, number);
        *note = frame ? NULL : begin_waiting(self, number, context);
        return frame;
    }
    waiting_request *waited = *note;
    if (reason == arAllFramesReady && lacks_sources(self, waited)) {
        waited->first_source = request_sources(self, number, context);
        return NULL;
    }
    const waiting_request request = *waited;
    LIST_REMOVE(waited, link);
    free(waited);
    if (reason == arError) {
        api->freeFrame(request.frame);
        return NULL;
    }
    return request.frame ? request.frame : catch_up(self, request.first_source, number, context, core);
}

static void VS_CC destroy(void *instance, VSCore *core, const VSAPI *api)
{
    (void)core;
    filter *self = instance;
    nrc_close(self->session);
    api->freeFrame(self->previous);
    for (int i = 0; i < MOST_RECENT; i++)
        api->freeFrame(self->recent[i].frame);
    for (int i = 0; i < CLIPS; i++)
        api->freeNode(self->clips[i]);
    api->freeMap(self->arguments);
    free(self);
}

static const char *text_argument(const filter *self, const char *name)
{
    return self->api->mapGetData(self->arguments, name, 0, &(int){0});
}

static const char *fault_in_clips(const filter *self)
{
    for (int i = 0; i < CLIPS; i++) {
        const VSVideoInfo *info = self->clips[i] ? self->api->getVideoInfo(self->clips[i]) : NULL;
        if (!info)
            continue;
        const VSVideoFormat *f = &info->format;
        bool is_float = f->sampleType == stFloat;
        if (!vsh_isConstantVideoFormat(info) || (!is_float && f->bitsPerSample > 16))
            return "nr.Render: each clip needs one size and one format, of floats or of up to 16 bits";
        if (i == COLOUR && ((is_float && f->colorFamily != cfRGB) || !nr_vs_subsampling(f)))
            return "nr.Render: the clip must be RGB, or grey or YUV with integer samples";
        if (i == MOTION && (f->colorFamily != cfRGB || f->bitsPerSample != 32))
            return "nr.Render: the motion must be RGBS, with x in red and y in green";
        if (i == MASK && (f->colorFamily == cfYUV || (is_float && f->bitsPerSample != 32)))
            return "nr.Render: the mask must be grey or RGB, and not half floats";
    }
    return NULL;
}

static int read_arguments(filter *self, nr_error *error)
{
    const VSVideoInfo *info = self->api->getVideoInfo(self->clips[COLOUR]);
    nrc_options *options = &self->options;
    options->width = (uint32_t)info->width;
    options->height = (uint32_t)info->height;
    options->live = true;
    options->credits = 1;
    const char *server = text_argument(self, "server");
    options->server = (nrc_server){server ? server : "auto", text_argument(self, "key_file")};
    options->model = text_argument(self, "model");
    options->interpolation_model = text_argument(self, "interpolation_model");
    nr_setting_changes changes = {0};
    int status = nr_vs_read_settings(self->arguments, self->api, &changes, error);
    nr_changes_format(&changes, NR_PER_FRAME, &self->settings[NR_PER_FRAME]);
    options->settings = nr_changes_format(&changes, NR_PER_STREAM, &self->settings[NR_PER_STREAM]);
    self->factor = (int)nr_stream_settings_changed(nr_default_stream_settings(true), &changes).interpolate;
    self->last_source = info->numFrames - 1;
    if (!status && info->numFrames > INT_MAX / self->factor)
        return nr_fail(error, -EINVAL, "with interpolate=%d, the clip would have too many frames",
                       self->factor);
    return status;
}

/* The threads' requests may begin anywhere among a source frame's outputs. */
static int sources_ahead(const filter *self, VSCore *core)
{
    VSCoreInfo about;
    self->api->getCoreInfo(core, &about);
    const int outputs = NR_MIN(about.numThreads + SPARE_AHEAD, MOST_AHEAD);
    return (outputs + self->factor - 1) / self->factor + (self->factor > 1);
}

static void VS_CC create(const VSMap *in, VSMap *out, void *unused, VSCore *core, const VSAPI *api)
{
    (void)unused;
    static const char *const names[CLIPS] = {"clip", "motion", "mask"};
    filter *self = malloc(sizeof *self);
    if (!self) {
        api->mapSetError(out, "nr.Render: there is not enough memory");
        return;
    }
    *self = (filter){api, .arguments = api->createMap(), NRC_OPTIONS_INIT, .last_sent = -1};
    api->copyMap(in, self->arguments);
    for (int i = 0; i < MOST_RECENT; i++)
        self->recent[i].number = -1;
    VSFilterDependency sources[CLIPS];
    int count = 0;
    for (int i = 0; i < CLIPS; i++)
        if ((self->clips[i] = api->mapGetNode(in, names[i], 0, &(int){0})))
            sources[count++] = (VSFilterDependency){self->clips[i], rpGeneral};
    const char *fault = fault_in_clips(self);
    nr_error error;
    if (!fault && read_arguments(self, &error)) {
        nr_error_prefix(&error, "nr.Render");
        fault = error.message;
    }
    if (fault) {
        api->mapSetError(out, fault);
        destroy(self, core, api);
        return;
    }
    self->ahead = sources_ahead(self, core);
    VSVideoInfo info = *api->getVideoInfo(self->clips[COLOUR]);
    info.numFrames *= self->factor;
    vsh_muldivRational(&info.fpsNum, &info.fpsDen, self->factor, 1);
    api->createVideoFilter(out, "Render", &info, get_frame, destroy, fmUnordered, sources, count, self, core);
}

VS_EXTERNAL_API(void) VapourSynthPluginInit2(VSPlugin *plugin, const VSPLUGINAPI *api);

VS_EXTERNAL_API(void) VapourSynthPluginInit2(VSPlugin *plugin, const VSPLUGINAPI *api)
{
    api->configPlugin("nr-server.render", "nr", "Neural rendering, through nr-server", VS_MAKE_VERSION(1, 0),
                      VS_MAKE_VERSION(4, 0), 0, plugin);
    nr_settings_text signature = {
        "clip:vnode;motion:vnode:opt;mask:vnode:opt;server:data:opt;key_file:data:opt;model:data:opt;"};
    nr_vs_declare_settings(signature.text, sizeof signature.text);
    nr_append(signature.text, sizeof signature.text, "interpolation_model:data:opt;");
    api->registerFunction("Render", signature.text, "clip:vnode;", create, NULL, plugin);
}
