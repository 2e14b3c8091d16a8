#include "clients/video/output/target.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/video/input/transparency.h"

/* Browsers slow a GIF down whose frames are shorter. */
enum { MOST_GIF_RATE = 50 };

const AVOutputFormat *nr_muxer_for(const char *path)
{
    /* The extension alone, since a % in a name makes FFmpeg think of a sequence. */
    const char *extension = strrchr(path, '.');
    const AVOutputFormat *muxer = extension ? av_guess_format(NULL, extension, NULL) : NULL;
    if (muxer && strcmp(muxer->name, "image2") == 0)
        return av_guess_format("image2pipe", NULL, NULL);
    /* Their one picture is cover art. */
    if (extension && av_match_ext(extension, "mp3,flac,aif,aiff,m4a,m4b"))
        return NULL;
    return muxer && muxer->video_codec != AV_CODEC_ID_NONE && !(muxer->flags & AVFMT_NOFILE) ? muxer : NULL;
}

bool nr_is_media(const char *path)
{
    return nr_codec_for(path) || nr_muxer_for(path);
}

bool nr_has_number_place(const char *path)
{
    nr_sequence sequence = nr_sequence_of(path);
    const char *number = sequence.number;
    if (number && *number == '#')
        return sequence.digits > 1 || *sequence.suffix == '.';
    return number && (number[1] == '0' || number[1] == 'd');
}

static bool is_one_picture(const nr_reader *reader)
{
    return reader->is_stills ? !nr_reader_moves(reader) && reader->stills.page_count == 1
                             : reader->media.watch.is_still;
}

static void use_ffmpeg(nr_target *target)
{
    target->codec = NULL;
    target->is_stills = av_match_name(target->muxer->name, "image2pipe,webp");
    target->holds = NR_HOLDS_GREY | (target->is_stills ? 0 : NR_HOLDS_HDR);
}

nr_target nr_target_for(const char *path, bool may_be_sequence, const nr_output_options *options,
                        nr_reader *reader)
{
    nr_target target = {path, options, nr_codec_for(path), nr_muxer_for(path), true, {path, path}};
    if (target.muxer &&
        (!target.codec || options->encoder || options->encoder_options || options->pixel_format))
        use_ffmpeg(&target);
    else
        target.holds = target.codec->holds;
    if (target.is_stills && may_be_sequence && nr_has_number_place(path) && !is_one_picture(reader))
        target.sequence = nr_sequence_of(path);
    target.sequence.sign_is_digit = reader->stills.sequence.sign_is_digit;
    /* libheif writes no animation. */
    if (target.codec == &nr_avif_codec && target.muxer && !target.sequence.number && reader->is_stills &&
        nr_reader_moves(reader))
        use_ffmpeg(&target);
    reader->stills.options.holds = target.holds;
    reader->stills.options.keeps_layers = target.codec == &nr_exr_codec && !reader->filter.text;
    return target;
}

int nr_refuse_loss(const nr_target *target, const char *what, const char *remedy, nr_error *error)
{
    if (!target->options->drop_unfit)
        return nr_fail(error, -EINVAL, "%s cannot hold %s; write %s, or give --drop-unfit", target->path,
                       what, remedy);
    nr_name_loss(target, what);
    return 0;
}

void nr_name_loss(const nr_target *target, const char *what)
{
    nr_say("warning: %s is without %s, which it cannot hold", target->path, what);
}

void nr_name_lost_metadata(const nr_target *target, const nr_reader *reader)
{
    const nr_origin *origin = nr_origin_of(reader->first);
    char lost[256] = "";
    for (int kind = 0; origin && kind < NR_METADATA_KINDS; kind++)
        if (origin->page.metadata[kind].data && !(target->holds & 1U << kind) && nr_metadata_titles[kind])
            nr_append(lost, sizeof lost, ", the %s", nr_metadata_titles[kind]);
    /* 72 and 96 are what programs write when they do not know. */
    if (origin && target->is_stills && !(target->holds & (NR_HOLDS_RESOLUTION | 1 << NR_EXIF)) &&
        origin->page.dpi[0] > 97)
        nr_append(lost, sizeof lost, ", the resolution");
    bool keeps_channels =
        origin && origin->page.pixels.data && target->codec == &nr_tiff_codec && !reader->filter.text;
    if (reader->stills.unread && !keeps_channels)
        nr_append(lost, sizeof lost, ", the %s", reader->stills.unread);
    if (*lost)
        nr_name_loss(target, lost + strlen(", "));
}

static int fit_pages(nr_target *target, const nr_reader *reader, nr_error *error)
{
    const nr_origin *origin = nr_origin_of(reader->first);
    if (!origin || origin->count == 1 || origin->file ||
        (target->sequence.number && !nr_reader_moves(reader)))
        return 0;
    if (target->holds & NR_HOLDS_PAGES && !nr_reader_moves(reader)) {
        target->is_document = true;
        return 0;
    }
    char what[64];
    snprintf(what, sizeof what, "all %u pages or views", origin->count);
    target->takes_first_page = true;
    return nr_refuse_loss(target, what,
                          nr_reader_moves(reader) ? "a sequence of .exr, with no filter"
                                                  : "a .tif, or a sequence such as out_##.png",
                          error);
}

/* A .png is an animation only if its input was one. */
static int fit_frames(nr_target *target, const nr_reader *reader, nr_error *error)
{
    if (!nr_reader_moves(reader) || !reader->has_several || target->sequence.number || !target->is_stills)
        return 0;
    if (target->codec == &nr_avif_codec && target->muxer) {
        use_ffmpeg(target);
        return 0;
    }
    target->is_document = target->holds & NR_HOLDS_ANIMATION &&
                          (reader->stills.is_animation || !av_match_ext(target->path, "png"));
    if (target->is_document && target->codec == &nr_gif_codec && !reader->stills.is_animation &&
        !reader->timing.changes && av_q2d(reader->rate) > MOST_GIF_RATE)
        return nr_fail(error, -EINVAL, "%s would play too slowly; write a .webp, or give --filter fps=%d",
                       target->path, MOST_GIF_RATE);
    target->takes_first_frame = !target->is_document;
    return target->is_document ? 0
                               : nr_refuse_loss(target, "more than one frame",
                                                "a video, or a sequence such as out_####.png", error);
}

/* For FFmpeg's formats, the encoder decides. */
static int fit_pixels(const nr_target *target, const nr_reader *reader, nr_error *error)
{
    nr_transfer transfer = nr_picture_of(reader->first).format.transfer;
    if (target->options->quality == NR_QUALITY_LOSSLESS && target->codec &&
        !(target->holds & NR_HOLDS_LOSSLESS))
        return nr_fail(error, -EINVAL, "%s cannot be lossless; write a .png", target->path);
    if (target->codec && (transfer == NR_PQ || transfer == NR_HLG) && !(target->holds & NR_HOLDS_HDR) &&
        nr_refuse_loss(target, "the HDR highlights", "a .png, an .avif or an .exr", error))
        return -EINVAL;
    if (!target->codec || target->holds & NR_HOLDS_ALPHA)
        return 0;
    nr_transparency too_much = target->holds & NR_HOLDS_CLEAR ? NR_TRANSLUCENT : NR_CLEAR_OR_OPAQUE;
    int found = nr_find_transparency(reader, too_much, error);
    if (found < (int)too_much)
        return NR_MIN(found, 0);
    return nr_refuse_loss(target, too_much == NR_TRANSLUCENT ? "the partial transparency" : "the alpha",
                          "a .png or a .webp", error);
}

int nr_target_fit(nr_target *target, const nr_reader *reader, nr_error *error)
{
    int status = fit_pages(target, reader, error);
    if (status || (status = fit_frames(target, reader, error)))
        return status;
    return fit_pixels(target, reader, error);
}
