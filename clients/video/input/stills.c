#include "clients/video/input/stills.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/images/conversion.h"
#include "clients/images/icc.h"
#include "clients/video/input/media.h"
#include "clients/video/orientation.h"

#include <sys/stat.h>
#include <unistd.h>

/* The usual rates are whole numbers of these ticks, and so are milliseconds. */
enum { ANIMATION_TICKS = 120000 };

static nr_image *image_of(const nr_stills *stills)
{
    return (nr_image *)(void *)stills->file->data;
}

static void free_image(void *opaque, uint8_t *data)
{
    (void)opaque;
    nr_image_close((nr_image *)(void *)data);
    av_free(data);
}

bool nr_names_sequence(const char *path)
{
    return nr_sequence_of(path).number && access(path, F_OK) != 0;
}

/* Motion JPEG begins as a still does. */
static bool has_own_codec(const char *path)
{
    struct stat about;
    nr_mapping file = {0};
    bool has_one = stat(path, &about) == 0 && S_ISREG(about.st_mode) && !av_match_ext(path, "mjpeg,mjpg") &&
                   !nr_map_file(path, "the picture", &file, NULL) && nr_codec_of(file);
    nr_unmap(&file);
    return has_one;
}

static int explain(int status, const char *path, nr_error *error)
{
    if (status)
        nr_error_prefix(error, status == -ENODATA ? "%s is damaged or cut short" : "%s", path);
    return status;
}

static int open_file(nr_stills *stills, const char *path, nr_error *error)
{
    av_buffer_unref(&stills->file);
    stills->next_page = 0;
    if (!has_own_codec(path))
        return -ENOTSUP;
    nr_image *image = av_mallocz(sizeof *image);
    if (!image || !(stills->file = av_buffer_create((uint8_t *)image, sizeof *image, free_image, NULL, 0))) {
        av_free(image);
        return nr_fail_memory(error, "a picture");
    }
    int status = nr_image_read(image, path, error);
    image->colour_pass = stills->options.colour_pass;
    if (status || (status = explain(nr_image_open(image, error), path, error)))
        av_buffer_unref(&stills->file);
    return status;
}

static int find_numbers(nr_stills *stills, nr_error *error)
{
    nr_sequence_learn_sign(&stills->sequence);
    int status = nr_sequence_scan(&stills->sequence, &stills->numbers, error);
    if (status)
        return status;
    int64_t first = stills->numbers.first, count = nr_count_frames(stills->numbers);
    int64_t start = av_rescale_q_rnd(stills->span.start, AV_TIME_BASE_Q, stills->time_base, AV_ROUND_UP);
    int64_t end = av_rescale_q_rnd(NR_MIN(stills->span.end, INT64_MAX >> 20), AV_TIME_BASE_Q,
                                   stills->time_base, AV_ROUND_UP);
    stills->numbers =
        (nr_frames){(int32_t)(first + NR_MIN(start, count)), (int32_t)(first + NR_MIN(end, count) - 1)};
    stills->span = NR_WHOLE_SPAN;
    return nr_sequence_check_whole(&stills->sequence, stills->numbers, error);
}

int nr_stills_open(nr_stills *stills, const char *path, nr_span span, const nr_stills_options *options,
                   nr_error *error)
{
    *stills = (nr_stills){
        *options,       span, {path, path}, .time_base = av_inv_q(options->rate), .rate = options->rate,
        .page_count = 1};
    if (nr_names_sequence(path)) {
        stills->sequence = nr_sequence_of(path);
        int status = find_numbers(stills, error);
        stills->next_file = stills->numbers.first;
        return status;
    }
    int status = open_file(stills, path, error);
    if (status)
        return status;
    const nr_image *image = image_of(stills);
    stills->next_file = 1;
    stills->is_animation = image->is_animation && image->page_count > 1;
    stills->plays = image->plays;
    stills->page_count = image->page_count;
    if (stills->is_animation)
        stills->time_base = (AVRational){1, ANIMATION_TICKS};
    else
        stills->span = NR_WHOLE_SPAN;
    return 0;
}

void nr_stills_close(nr_stills *stills)
{
    av_buffer_unref(&stills->file);
}

static void take_given_colour(const nr_stills *stills, nr_page *page)
{
    nr_format format = {.transfer = page->transfer, .primaries = page->primaries};
    if (stills->options.colour)
        nr_stream_override_format(stills->options.colour, &format);
    page->transfer = format.transfer;
    page->primaries = format.primaries;
}

/* The network is to see what viewers of the result will. */
static int adapt(nr_stills *stills, nr_page *page, nr_error *error)
{
    unsigned holds = stills->options.holds;
    nr_mapping *icc = &page->metadata[NR_ICC];
    bool loses_floats = page->pixels.type >= NR_F16 && !(holds & NR_HOLDS_FLOATS);
    bool loses_profile = !(holds & 1 << NR_ICC) || (page->colours == 1 && !(holds & NR_HOLDS_GREY));
    bool applies_profile = loses_profile && page->transfer == NR_SDR && page->pixels.type < NR_F16 &&
                           (page->colours == 1 ? nr_icc_is_grey(*icc) : nr_icc_is_rgb(*icc));
    if (loses_floats)
        take_given_colour(stills, page);
    nr_page_format wanted = nr_format_of_page(page);
    wanted.premultiplied &= holds & NR_HOLDS_PREMULTIPLIED && !applies_profile;
    wanted.colours = applies_profile ? 3 : wanted.colours;
    if (loses_floats)
        wanted = (nr_page_format){NR_U16, wanted.colours, wanted.has_alpha};
    stills->is_converted |= loses_floats;
    int status = nr_page_convert(page, wanted, error);
    if (!status && applies_profile) {
        nr_icc_to_srgb(*icc, &page->pixels);
        page->primaries = NR_PRIMARIES_BT709;
    }
    if (loses_floats || loses_profile) {
        nr_block_free(icc);
        nr_block_free(&page->metadata[NR_PNG_HINTS]);
    }
    return status;
}

/* Browsers show a frame of a hundredth of a second or less for a tenth. */
static int64_t duration_of(const nr_stills *stills, nr_delay delay)
{
    if (!stills->is_animation)
        return 1;
    int64_t ticks = av_rescale(delay.numerator, ANIMATION_TICKS, delay.denominator);
    return ticks > ANIMATION_TICKS / 100 ? ticks : ANIMATION_TICKS / 10;
}

static int make_frame(nr_stills *stills, nr_origin *origin, AVFrame **frame, nr_error *error)
{
    nr_page *page = &origin->page;
    if (page->pixels.channels > page->colours + page->has_alpha && !stills->unread && stills->frames == 0)
        stills->unread = "further channels";
    int status = adapt(stills, page, error);
    nr_page_format stored = nr_format_of_page(page);
    if (status || (status = nr_frame_from_page(frame, page, error)))
        return status;
    nr_orientation orientation = nr_orientation_of_exif(page->orientation);
    origin->is_changed = nr_reorients(orientation);
    if (page->pixels.channels == page->colours + page->has_alpha || origin->is_changed)
        nr_page_free_pixels(page);
    if (orientation.transposes)
        FFSWAP(double, page->dpi[0], page->dpi[1]);
    page->colours = stored.colours;
    page->pixels.type = page->pixels.data ? page->pixels.type : stored.type;
    NR_DURATION(*frame) = duration_of(stills, page->delay);
    return nr_orient_frame(frame, orientation, error);
}

static int read_page(nr_stills *stills, const char *path, nr_origin *origin, AVFrame **frame, nr_error *error)
{
    nr_image *image = image_of(stills);
    image->keeps_overscan = stills->options.keeps_layers;
    origin->number = stills->is_animation ? 0 : stills->next_page;
    origin->count = stills->is_animation ? 1 : image->page_count;
    int status = explain(nr_image_read_page(image, stills->next_page++, &origin->page, error), path, error);
    if (status)
        return status;
    bool keeps_file = stills->options.keeps_layers && image->codec == &nr_exr_codec;
    if (keeps_file && !(origin->file = av_buffer_ref(stills->file)))
        return nr_fail_memory(error, "a picture");
    if (stills->frames == 0 && !keeps_file)
        stills->unread = image->unread;
    if (stills->frames == 0 && image->unknown_primaries && stills->options.colour &&
        stills->options.colour->primaries == NR_NOT_GIVEN)
        nr_say("warning: %s has unknown primaries, and is taken as BT.709; see --primaries", path);
    return make_frame(stills, origin, frame, error);
}

/* For the formats of a sequence that only FFmpeg reads, such as DPX. */
static int read_through_ffmpeg(const char *path, nr_origin *origin, AVFrame **frame, nr_error *error)
{
    nr_media media;
    nr_media_item item = {0};
    int status = nr_media_open(&media, path, NR_MAIN_STREAM, NR_WHOLE_SPAN, error);
    while (!status && (status = nr_media_read(&media, &item, error)) > 0 && !item.frame) {
        nr_media_item_free(&item);
        status = 0;
    }
    if (status >= 0)
        status =
            item.frame && !media.damaged ? 0 : nr_fail(error, -ENODATA, "%s is damaged or cut short", path);
    nr_media_close(&media);
    if ((*frame = item.frame)) {
        *origin = (nr_origin){.page.primaries = nr_picture_of(item.frame).format.primaries, .count = 1};
        NR_DURATION(item.frame) = 1;
    }
    return status;
}

/* Returns 1, or 0 at the end. */
static int read_frame(nr_stills *stills, AVFrame **frame, nr_error *error)
{
    int status = 0;
    bool needs_file = !stills->file || stills->next_page == image_of(stills)->page_count;
    if (needs_file && stills->next_file > stills->numbers.last)
        return 0;
    int32_t number = needs_file ? stills->next_file++ : stills->next_file - 1;
    nr_path path = nr_sequence_path(&stills->sequence, number);
    if (needs_file) {
        stills->entry = (nr_entry_point){number, stills->frames};
        status = open_file(stills, path.text, error);
    }
    AVBufferRef *made = nr_new_origin();
    if (!made)
        return nr_fail_memory(error, "a picture");
    nr_origin *origin = (nr_origin *)(void *)made->data;
    if (status == -ENOTSUP)
        status = read_through_ffmpeg(path.text, origin, frame, error);
    else if (!status)
        status = read_page(stills, path.text, origin, frame, error);
    if (status) {
        av_buffer_unref(&made);
        av_frame_free(frame);
        return status;
    }
    origin->frame_number = number;
    (*frame)->opaque_ref = made;
    (*frame)->pts = stills->sequence.number ? number - stills->numbers.first : stills->time;
    stills->time += NR_DURATION(*frame);
    return 1;
}

int nr_stills_read(nr_stills *stills, nr_media_item *item, nr_error *error)
{
    int64_t start = av_rescale_q(stills->span.start, AV_TIME_BASE_Q, stills->time_base);
    *item = (nr_media_item){0};
    int status = 0;
    while (!stills->damaged &&
           av_compare_ts(stills->time, stills->time_base, stills->span.end, AV_TIME_BASE_Q) < 0 &&
           (status = read_frame(stills, &item->frame, error)) > 0 && item->frame->pts < start)
        av_frame_free(&item->frame);
    /* What was read before the damage is kept, as in a video. */
    stills->damaged |= status == -ENODATA && stills->frames > 0 && !stills->sequence.number;
    if (!item->frame)
        return stills->damaged ? 0 : NR_MIN(status, 0);
    item->frame->pts -= start;
    if (stills->frames == 0 && stills->is_animation)
        av_reduce(&stills->rate.num, &stills->rate.den, ANIMATION_TICKS, NR_DURATION(item->frame), INT32_MAX);
    item->entry = stills->entry;
    item->number = stills->frames++;
    return 1;
}

void nr_stills_skip_to(nr_stills *stills, nr_entry_point entry)
{
    if (entry.frames_before <= stills->frames || entry.place < stills->next_file ||
        entry.place > stills->numbers.last)
        return;
    av_buffer_unref(&stills->file);
    stills->next_file = (int32_t)entry.place;
    stills->frames = entry.frames_before;
}

uint64_t nr_stills_expected_frames(const nr_stills *stills)
{
    if (stills->sequence.number)
        return nr_count_frames(stills->numbers);
    return stills->span.start || stills->span.end != INT64_MAX ? 0 : stills->page_count;
}
