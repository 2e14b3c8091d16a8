#include "clients/web/preview.h"

#include "base/util.h"
#include "clients/common/renderer.h"
#include "clients/video/page_frames.h"
#include "clients/web/png.h"

#include <malloc.h>
#include <stdlib.h>

enum { INTERRUPTION_MS = 10, KEPT_BLOCK_BYTES = 32 << 20 };

/* The work of one request. */
typedef struct rendering {
    nr_preview *preview;
    const nr_preview_request *request;
    nr_interruption interruption;
    nr_stream_options options;
    void *floats; /* packed pixels, for frames whose own are planes of floats */
    nrc_result last;
    double render_ms;
} rendering;

void nr_preview_open(nr_preview *preview, const nr_store *store, nr_web_model *model)
{
    /* Fresh memory for each picture would cost a third of its time, in page faults. */
    mallopt(M_MMAP_THRESHOLD, KEPT_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BLOCK_BYTES);
    mallopt(M_ARENA_MAX, 1);
    *preview = (nr_preview){store, model, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void nr_preview_interrupt(nr_preview *preview)
{
    preview->newest++;
}

static void close_session(nr_preview *preview)
{
    nrc_close(preview->session);
    preview->session = NULL;
}

void nr_preview_rest(nr_preview *preview, double idle_seconds)
{
    if (pthread_mutex_trylock(&preview->lock))
        return;
    if (preview->last_used > 0 && nr_now() - preview->last_used >= idle_seconds) {
        preview->last_used = 0;
        close_session(preview);
        nr_clip_clear(&preview->clip);
        nr_clip_masks_close(&preview->masks);
        sws_freeContext(preview->scaler);
        preview->scaler = NULL;
        malloc_trim(0);
    }
    pthread_mutex_unlock(&preview->lock);
}

static int read_clip(const rendering *work, nr_error *error)
{
    nr_preview *preview = work->preview;
    const nr_web_file *file = &work->request->file;
    if (preview->clip.count && preview->clip_frame == work->request->frame &&
        strcmp(preview->clip_file.text, file->id.text) == 0)
        return 0;
    nr_clip_masks_forget(&preview->masks);
    preview->clip_file = file->id;
    preview->clip_frame = work->request->frame;
    const nr_path path = nr_entry_input(preview->store, NR_FILES, file->id, &file->name);
    int status =
        nr_clip_read(&preview->clip, path.text, &file->shape, preview->clip_frame, work->interruption, error);
    if (!status || status == -ECANCELED)
        return status;
    nr_rename_in(error, path.text, file->name.text);
    return -EMEDIUMTYPE;
}

static int prepare_session(const rendering *work, const nr_picture *picture, nr_error *error)
{
    nr_preview *preview = work->preview;
    nr_stream_settings settings = nr_stream_settings_of(&work->options, false);
    settings.interpolate = 1;
    if (nr_stream_settings_check(&settings, picture->size, error))
        return -EINVAL;
    const nr_setting_changes stated = nr_changes_to(NULL, &settings);
    nr_settings_text text;
    nr_changes_format(&stated, NR_PER_STREAM, &text);
    if (preview->model_changes != preview->model->changes)
        close_session(preview);
    if (preview->session && nr_size_equal(preview->picture.size, picture->size) &&
        nr_format_equal(&preview->picture.format, &picture->format) &&
        strcmp(preview->settings.text, text.text) == 0)
        return 0;
    preview->picture = (nr_picture){picture->format, picture->size};
    preview->settings = text;
    preview->model_changes = preview->model->changes;
    nrc_options options = NRC_OPTIONS_INIT;
    options.live = true;
    options.credits = 1;
    int status = nr_open_session(&preview->model->choice, options, &picture->format, picture->size, &settings,
                                 &preview->session, error);
    return !status || status == -ECONNABORTED ? status : -ECONNREFUSED;
}

static int render_frame(rendering *work, uint32_t place, bool is_first, nr_error *error)
{
    const nr_clip *clip = &work->preview->clip;
    const nr_picture picture = nr_clip_picture(clip->frames[place], work->floats);
    nr_frame frame = nr_default_frame(picture);
    frame.index = clip->last_index - (clip->count - 1 - place);
    frame.reset = is_first;
    frame.controls = nr_stream_controls(&work->options);
    frame.guides[NR_MASK] = work->preview->masks.planes[place];
    int status = prepare_session(work, &picture, error);
    if (status || (status = nr_send_frame(work->preview->session, &frame, error)))
        return status;
    work->last = (nrc_result)NRC_RESULT_INIT;
    while ((status = nrc_receive(work->preview->session, &work->last, INTERRUPTION_MS)) == -EAGAIN)
        if (nr_check_interruption(work->interruption, error))
            return -ECANCELED;
    work->render_ms += work->last.render_ms;
    return nr_client_result(status, error);
}

/* Closing the session after an interruption is what makes the server drop the rest of a warm-up. */
static int render_clip(rendering *work, nr_error *error)
{
    const nr_clip *clip = &work->preview->clip;
    uint32_t last = clip->count - 1,
             first = last - NR_MIN(NR_MIN(work->request->history, last), clip->last_index);
    int status = 0;
    for (uint32_t i = first; !status && i <= last; i++)
        if (!(status = nr_check_interruption(work->interruption, error)))
            status = render_frame(work, i, i == first, error);
    if (status)
        close_session(work->preview);
    return status;
}

static int take_result(const rendering *work, const AVFrame *input, nr_mapping *png, nr_error *error)
{
    AVFrame *output = nr_frame_like(input, input->format, input->width, input->height);
    if (!output)
        return nr_fail_memory(error, "a frame");
    const nr_picture to = nr_picture_with_origin(output);
    const nr_picture from = nr_picture_packed(&to.format, to.size, (uint8_t *)work->last.pixels);
    if (work->floats)
        nr_separate_floats(output, from.data[0], (3 + nr_has_alpha(output->format)) * sizeof(float));
    else
        nr_picture_copy(&to, &from);
    int status = nr_frame_to_png(output, &work->preview->scaler, png, error);
    av_frame_free(&output);
    return status;
}

static int render(rendering *work, nr_mapping *png, nr_error *error)
{
    nr_preview *preview = work->preview;
    const AVFrame *input = preview->clip.frames[preview->clip.count - 1];
    if (!work->request->changes)
        return nr_frame_to_png(input, &preview->scaler, png, error);
    if (nr_is_float(input->format) &&
        !(work->floats = malloc((size_t)input->width * (size_t)input->height * 4 * sizeof(float))))
        return nr_fail_memory(error, "a frame");
    work->options =
        (nr_stream_options){.mask_search.kind = work->request->mask_kind, .changes = *work->request->changes};
    int status = nr_clip_masks_find(&preview->masks, &preview->clip, work->request->mask_kind, work->floats,
                                    work->interruption, error);
    if (status)
        return status;
    nr_web_model_hold(preview->model);
    bool had_session = preview->session;
    status = render_clip(work, error);
    /* The server may have been restarted since the last preview. */
    if (status == -ECONNABORTED && had_session)
        status = render_clip(work, error);
    nr_web_model_release(preview->model);
    return status ? status : take_result(work, input, png, error);
}

int nr_preview_render(nr_preview *preview, const nr_preview_request *request, nr_preview_result *result,
                      nr_error *error)
{
    rendering work = {preview, request, {&preview->newest, ++preview->newest}};
    *result = (nr_preview_result){0};
    pthread_mutex_lock(&preview->lock);
    int status = nr_check_interruption(work.interruption, error);
    if (!status && !(status = read_clip(&work, error)))
        status = render(&work, &result->png, error);
    preview->last_used = nr_now();
    pthread_mutex_unlock(&preview->lock);
    result->render_ms = work.render_ms;
    free(work.floats);
    return status;
}
