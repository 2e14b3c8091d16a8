#include "clients/video/output/tags.h"

#include "base/util.h"

#include <libavutil/mastering_display_metadata.h>
#include <libavutil/timecode.h>

/* These tell of the input's own bytes. */
#define FILE_TAGS "major_brand,minor_version,compatible_brands,encoder"

/* MP4 and QuickTime have places for these, which more programs read than the place for all others. */
#define USUAL_TAGS                                                                                     \
    "title,artist,album,comment,date,genre,copyright,description,location,location-eng,creation_time," \
    "timecode"
#define USUAL_MP4_TAGS                                                                                     \
    "album_artist,composer,grouping,lyrics,synopsis,show,episode_id,network,keywords,episode_sort,season_" \
    "number,"                                                                                              \
    "media_type,hd_video,gapless_playback,compilation,track,disc"

int nr_copy_stream_tags(AVStream *target, const AVStream *source, bool same_packets)
{
    static const char *const statistics[] = {"BPS",     "NUMBER_OF_", "_STATISTICS_",
                                             "encoder", "DURATION",   "alpha_mode"};
    target->disposition = source->disposition;
    if (av_dict_copy(&target->metadata, source->metadata, 0) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < NR_COUNT(statistics) && !same_packets; i++)
        for (AVDictionaryEntry *tag;
             (tag = av_dict_get(target->metadata, statistics[i], NULL, AV_DICT_IGNORE_SUFFIX));)
            av_dict_set(&target->metadata, tag->key, NULL, 0);
    return 0;
}

/* In microseconds. Slow motion ends with its last frame, which is shown only once. */
static int64_t slowed_length(const nr_container *container, const nr_media *media)
{
    const AVFormatContext *input = media->file;
    if (container->slowness == 1 || input->duration <= 0)
        return INT64_MAX;
    int64_t end = av_sat_add64(input->start_time == AV_NOPTS_VALUE ? 0 : input->start_time, input->duration);
    return av_rescale(av_sat_sub64(NR_MIN(end, media->span.end), media->shift), container->slowness, 1) -
           av_rescale_q(container->slowness - 1, av_inv_q(media->rate), AV_TIME_BASE_Q);
}

static int copy_chapters(const nr_container *container, const nr_media *media)
{
    AVFormatContext *output = container->file;
    const AVFormatContext *input = media->file;
    const int64_t length = slowed_length(container, media);
    if (input->nb_chapters && !(output->chapters = av_calloc(input->nb_chapters, sizeof(AVChapter *))))
        return -ENOMEM;
    for (unsigned i = 0; i < input->nb_chapters; i++) {
        AVChapter cut = *input->chapters[i];
        int64_t shift = av_rescale_q(media->shift, AV_TIME_BASE_Q, cut.time_base);
        if (media->span.end != INT64_MAX)
            cut.end = NR_MIN(cut.end, av_rescale_q(media->span.end, AV_TIME_BASE_Q, cut.time_base));
        if (cut.end < cut.start || (media->span.start != INT64_MIN && cut.end <= shift))
            continue;
        int64_t start = av_rescale(NR_MAX(cut.start - shift, 0), container->slowness, 1);
        int64_t end = av_rescale(cut.end - shift, container->slowness, 1);
        if (length != INT64_MAX)
            end = NR_MAX(NR_MIN(end, av_rescale_q(length, AV_TIME_BASE_Q, cut.time_base)), start);
        AVChapter *copy = av_memdup(&(AVChapter){cut.id, cut.time_base, start, end}, sizeof cut);
        if (!copy)
            return -ENOMEM;
        output->chapters[output->nb_chapters++] = copy;
        av_dict_copy(&copy->metadata, cut.metadata, 0);
    }
    return 0;
}

/* A range begins at a later timecode. */
static void shift_timecode(AVDictionary **tags, const nr_media *media)
{
    const AVDictionaryEntry *own = av_dict_get(*tags, "timecode", NULL, 0);
    AVTimecode timecode;
    if (!own || media->span.start == INT64_MIN ||
        av_timecode_init_from_string(&timecode, media->rate, own->value, NULL) < 0)
        return;
    int64_t first = media->stream->start_time == AV_NOPTS_VALUE
                        ? 0
                        : av_rescale_q(media->stream->start_time, media->stream->time_base, AV_TIME_BASE_Q);
    /* Less a millisecond, since a typed time is rounded. */
    int64_t frames = av_rescale_q_rnd(NR_MAX(media->span.start - first - 1000, 0), AV_TIME_BASE_Q,
                                      av_inv_q(media->rate), AV_ROUND_UP);
    char text[AV_TIMECODE_STR_SIZE];
    timecode.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
    av_dict_set(tags, "timecode",
                av_timecode_make_string(&timecode, text, (int)NR_MIN(frames, INT32_MAX / 2)), 0);
}

/* Its last field counts the frames of a second. Only the rates of television drop numbers. */
static void change_timecode_rate(AVDictionary **tags, AVRational from, AVRational to)
{
    const AVDictionaryEntry *own = av_dict_get(*tags, "timecode", NULL, 0);
    if (!own || av_cmp_q(from, to) == 0 || strlen(own->value) <= strlen("00:00:00:"))
        return;
    const char *last = own->value + strlen("00:00:00");
    char text[32];
    snprintf(text, sizeof text, "%.8s%c%02d", own->value, to.den == 1001 && to.num % 30000 == 0 ? *last : ':',
             (int)(av_clip64(strtol(last + 1, NULL, 10), 0, 999) * fmin(av_q2d(to) / av_q2d(from), 999)));
    av_dict_set(tags, "timecode", text, 0);
}

/* QuickTime's track counts a second's frames in one byte. */
static bool outruns_timecode(const nr_reader *reader)
{
    return reader->timing.changes && av_q2d(reader->timing.rate) > UINT8_MAX;
}

static void move_timecode(AVDictionary **tags, const nr_reader *reader)
{
    shift_timecode(tags, &reader->media);
    if (outruns_timecode(reader))
        av_dict_set(tags, "timecode", NULL, 0);
    else if (reader->timing.changes)
        change_timecode_rate(tags, reader->media.rate, reader->timing.rate);
}

static int copy_hdr_metadata(AVStream *target, const nr_reader *reader)
{
    const void *display = nr_hdr_metadata(reader, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
    const void *light = nr_hdr_metadata(reader, AV_PKT_DATA_CONTENT_LIGHT_LEVEL);
    int status = display ? nr_av_add_side_data(target, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, display,
                                               sizeof(AVMasteringDisplayMetadata))
                         : 0;
    return status || !light ? status
                            : nr_av_add_side_data(target, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, light,
                                                  sizeof(AVContentLightMetadata));
}

int nr_copy_video_tags(const nr_container *container, AVStream *target, const nr_reader *reader,
                       bool keeps_orientation)
{
    const enum AVPacketSideDataType kept[] = {AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D,
                                              AV_PKT_DATA_ICC_PROFILE, AV_PKT_DATA_DISPLAYMATRIX};
    const AVStream *own = reader->media.stream;
    if (!own)
        return 0;
    int status = nr_copy_stream_tags(target, own, false) | copy_hdr_metadata(target, reader);
    move_timecode(&target->metadata, reader);
    for (size_t i = 0; i < NR_COUNT(kept) - !keeps_orientation; i++) {
        size_t bytes = 0;
        const uint8_t *data = nr_av_side_data(own, kept[i], &bytes);
        status |= data ? nr_av_add_side_data(target, kept[i], data, bytes) : 0;
    }
    if (nr_av_side_data(own, AV_PKT_DATA_DOVI_CONF, NULL) ||
        av_frame_get_side_data(reader->first, AV_FRAME_DATA_DYNAMIC_HDR_PLUS))
        nr_name_loss(container->target, "the Dolby Vision or HDR10+ data of the old picture");
    return status;
}

static bool has_tags_beyond(const AVDictionary *tags, const char *usual, const char *more)
{
    for (const AVDictionaryEntry *tag = NULL; (tag = av_dict_get(tags, "", tag, AV_DICT_IGNORE_SUFFIX));)
        if (!av_match_name(tag->key, usual) && !av_match_name(tag->key, more))
            return true;
    return false;
}

static bool has_cover(const AVFormatContext *file)
{
    for (unsigned i = 0; i < file->nb_streams; i++)
        if (file->streams[i]->disposition & AV_DISPOSITION_ATTACHED_PIC)
            return true;
    return false;
}

int nr_copy_file_tags(nr_container *container, const nr_reader *reader)
{
    const nr_media *media = &reader->media;
    AVFormatContext *file = container->file;
    for (const AVDictionaryEntry *tag = NULL;
         (tag = av_dict_get(media->file->metadata, "", tag, AV_DICT_IGNORE_SUFFIX));)
        if (!av_match_name(tag->key, FILE_TAGS) && av_dict_set(&file->metadata, tag->key, tag->value, 0) < 0)
            return -ENOMEM;
    if (outruns_timecode(reader) && (av_dict_get(file->metadata, "timecode", NULL, 0) ||
                                     av_dict_get(media->stream->metadata, "timecode", NULL, 0)))
        nr_name_loss(container->target, "a timecode at that rate");
    move_timecode(&file->metadata, reader);
    bool has_others =
        nr_is_mp4(file->oformat) &&
        has_tags_beyond(file->metadata, USUAL_TAGS,
                        av_match_name(file->oformat->name, "mov") ? "make,model" : USUAL_MP4_TAGS);
    /* FFmpeg writes either those or cover art. */
    container->has_own_tags = has_others && !has_cover(file);
    if (has_others && !container->has_own_tags)
        nr_name_loss(container->target, "the unusual tags beside its cover art");
    return copy_chapters(container, media);
}

void nr_name_lost_tags(const nr_target *target, const nr_media *media)
{
    const char *name = target->is_stills ? "" : target->muxer->name;
    bool holds_all = !target->is_stills && (nr_is_mp4(target->muxer) || av_match_name(name, "matroska,webm"));
    bool holds_text = holds_all || av_match_name(name, "ogv,asf,nut");
    if (media->file->nb_chapters && !holds_text)
        nr_name_loss(target, "the chapters");
    if (has_tags_beyond(media->file->metadata, FILE_TAGS, "software") && !holds_text &&
        !av_match_name(name, "avi,flv,mxf,dv"))
        nr_name_loss(target, "the tags");
    if (nr_av_side_data(media->stream, AV_PKT_DATA_SPHERICAL, NULL) && !holds_all)
        nr_name_loss(target, "the mark of a 360-degree video");
}
