#include "clients/video/output/muxer.h"

#include "base/util.h"
#include "clients/video/output/tags.h"

/* A packet's numbers in the journal. Its blocks are its data, and then its side data. */
enum { PTS, DURATION, FLAGS, FIRST_SIDE_TYPE };

static int write_to_journal(void *context, AVPacket *packet, nr_error *error)
{
    nr_muxed_video *video = context;
    nr_journal_record record = {{packet->pts, packet->duration, packet->flags},
                                {{packet->data, (size_t)packet->size}}};
    for (int i = 0; i < packet->side_data_elems && i + 1 < NR_RECORD_BLOCKS; i++) {
        record.numbers[FIRST_SIDE_TYPE + i] = packet->side_data[i].type;
        record.blocks[1 + i] = (nr_mapping){packet->side_data[i].data, packet->side_data[i].size};
    }
    return nr_journal_append(video->journal, &record, error);
}

/* An encoder's own times to decode begin anew each time that it is drained, and may then fall. */
static void set_time_to_decode(nr_muxed_video *video, AVPacket *packet)
{
    int late = video->encoder.reordering;
    int64_t *times = video->times;
    for (int i = 0; !video->has_begun && i < late; i++)
        times[i + 1] = packet->pts - (late - i) * NR_MAX(packet->duration, 1);
    video->has_begun = true;
    times[0] = packet->pts;
    for (int i = 0; i < late && times[i] > times[i + 1]; i++)
        FFSWAP(int64_t, times[i], times[i + 1]);
    packet->dts = times[0];
}

static AVPacket *packet_from(const nr_journal_record *record)
{
    AVPacket *packet = av_packet_alloc();
    if (packet &&
        (record->blocks[0].bytes > INT32_MAX / 2 || av_new_packet(packet, (int)record->blocks[0].bytes) < 0))
        av_packet_free(&packet);
    for (int i = 0; packet && i < NR_RECORD_BLOCKS; i++) {
        const nr_mapping *block = &record->blocks[i];
        if (!block->bytes)
            continue;
        uint8_t *room = i == 0
                            ? packet->data
                            : av_packet_new_side_data(
                                  packet, (enum AVPacketSideDataType)record->numbers[FIRST_SIDE_TYPE + i - 1],
                                  block->bytes);
        if (room)
            memcpy(room, block->data, block->bytes);
        else
            av_packet_free(&packet);
    }
    if (packet) {
        packet->pts = record->numbers[PTS];
        packet->duration = record->numbers[DURATION];
        packet->flags = (int)record->numbers[FLAGS];
    }
    return packet;
}

static int look_ahead(nr_muxed_video *video, nr_error *error)
{
    nr_journal_record record = {0};
    int status = video->next ? 0 : nr_journal_read(video->journal, &record, error);
    if (status > 0 && (video->next = packet_from(&record)))
        set_time_to_decode(video, video->next);
    nr_journal_record_free(&record);
    return status > 0 && !video->next ? nr_fail_memory(error, "a frame") : NR_MIN(status, 0);
}

static int64_t next_time(const nr_muxed_video *video)
{
    return av_rescale_q(video->next->dts, video->encoder.time_base, AV_TIME_BASE_Q);
}

/* Writes from the journals up to a time, in microseconds, or until the one that is `awaited` has no more. */
static int catch_up(nr_muxer *muxer, int64_t time, const nr_muxed_video *awaited, nr_error *error)
{
    for (;;) {
        nr_muxed_video *first = NULL;
        for (nr_muxed_video *video = muxer->videos; video < muxer->videos + muxer->video_count; video++) {
            int status = look_ahead(video, error);
            if (status)
                return status;
            first = video->next && (!first || next_time(video) < next_time(first)) ? video : first;
        }
        if (!first || next_time(first) > time || (awaited && !awaited->next))
            return 0;
        int64_t end = av_rescale_q(av_sat_add64(first->next->pts, first->next->duration),
                                   first->encoder.time_base, AV_TIME_BASE_Q);
        muxer->container.picture_end = NR_MAX(muxer->container.picture_end, end);
        int status =
            nr_container_write(&muxer->container, &first->to, first->next, first->encoder.time_base, error);
        av_packet_free(&first->next);
        if (status)
            return status;
    }
}

static int add_video(nr_container *container, nr_muxed_video *video, nr_error *error)
{
    const nr_encoder *encoder = &video->encoder;
    if (nr_container_add(container, &video->to, encoder->parameters, encoder->time_base))
        return nr_fail_memory(error, "the streams");
    AVStream *stream = video->to.stream;
    stream->avg_frame_rate = encoder->reader->timing.rate;
    stream->codecpar->codec_tag = encoder->parameters->codec_tag;
    /* Apple's players take no other tag. */
    if (nr_is_mp4(container->target->muxer) && stream->codecpar->codec_id == AV_CODEC_ID_HEVC)
        stream->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    return nr_copy_video_tags(container, stream, encoder->reader, encoder->keeps_orientation)
               ? nr_fail_memory(error, "the tags")
               : 0;
}

static int add_streams(nr_muxer *muxer, const nr_reader *main, nr_error *error)
{
    const nr_media *media = &main->media;
    unsigned count = media->file->nb_streams;
    if (!(muxer->routes = av_calloc(count, sizeof *muxer->routes)) ||
        !(muxer->inputs = av_memdup(media->file->streams, count * sizeof(AVStream *))))
        return nr_fail_memory(error, "the streams");
    muxer->route_count = count;
    int status = 0;
    for (unsigned i = 0; !status && i < count; i++) {
        if (!(muxer->routes[i].is_settled = nr_is_video_stream(media->file, muxer->inputs[i])))
            status = nr_route_open(&muxer->routes[i], &muxer->container, muxer->inputs[i], error);
        for (nr_muxed_video *video = muxer->videos; !status && video < muxer->videos + muxer->video_count;
             video++)
            if (video->encoder.reader->media.stream->index == (int)i)
                status = add_video(&muxer->container, video, error);
    }
    return status || !nr_copy_file_tags(&muxer->container, main) ? status : nr_fail_memory(error, "the tags");
}

int nr_muxer_open(nr_muxer *muxer, const nr_target *target, const char *temporary, const nr_reader *readers,
                  nr_journal *journals, size_t count, nr_error *error)
{
    const nr_reader *main = &readers[count - 1];
    *muxer = (nr_muxer){.videos = av_calloc(count, sizeof *muxer->videos)};
    int status = muxer->videos
                     ? nr_container_open(&muxer->container, target, temporary, main->media.file, error)
                     : nr_fail_memory(error, "the streams");
    for (size_t i = 0; !status && i < count; i++) {
        nr_muxed_video *video = &muxer->videos[muxer->video_count++];
        video->journal = &journals[i];
        status = nr_encoder_open(&video->encoder, target, &readers[i], write_to_journal, video, error);
    }
    if (status)
        return status;
    muxer->container.video = muxer->videos[count - 1].encoder.parameters;
    muxer->container.rate = main->timing.rate;
    muxer->container.slowness = main->timing.slowness;
    muxer->container.plays = main->stills.plays;
    if ((status = nr_container_check_video(&muxer->container, error)))
        return status;
    status = main->is_stills ? add_video(&muxer->container, muxer->videos, error)
                             : add_streams(muxer, main, error);
    return status ? status : nr_container_start(&muxer->container, error);
}

void nr_muxer_close(nr_muxer *muxer)
{
    for (unsigned i = 0; i < muxer->route_count; i++)
        nr_route_close(&muxer->routes[i]);
    for (size_t i = 0; i < muxer->video_count; i++) {
        nr_encoder_close(&muxer->videos[i].encoder);
        av_packet_free(&muxer->videos[i].next);
    }
    av_free(muxer->routes);
    av_free(muxer->inputs);
    av_free(muxer->videos);
    nr_container_close(&muxer->container);
}

/* The other videos wait in their journals for the main one. */
int nr_muxer_put_frame(nr_muxer *muxer, size_t video, AVFrame **frame, nr_error *error)
{
    int status = nr_encoder_put(&muxer->videos[video].encoder, frame, error);
    return status || video + 1 < muxer->video_count
               ? status
               : catch_up(muxer, INT64_MAX, &muxer->videos[video], error);
}

static int leave_late_stream_out(nr_muxer *muxer, const AVPacket *packet, nr_error *error)
{
    const nr_target *target = muxer->container.target;
    if (!target->options->drop_unfit)
        return nr_fail(error, -EINVAL,
                       "stream %d of the input begins too late to get a place in %s; give --drop-unfit to go "
                       "on without it",
                       packet->stream_index, target->path);
    if (!muxer->has_late_stream)
        nr_name_loss(target, "a stream that begins late");
    muxer->has_late_stream = true;
    return 0;
}

int nr_muxer_put_packet(nr_muxer *muxer, AVPacket *packet, nr_error *error)
{
    unsigned index = (unsigned)packet->stream_index;
    if (index >= muxer->route_count || !muxer->routes[index].is_settled)
        return leave_late_stream_out(muxer, packet, error);
    const AVStream *source = muxer->inputs[index];
    int status = packet->dts == AV_NOPTS_VALUE
                     ? 0
                     : catch_up(muxer,
                                av_rescale_q(packet->dts, nr_slowed(&muxer->container, source->time_base),
                                             AV_TIME_BASE_Q),
                                NULL, error);
    return status ? status : nr_route_write(&muxer->routes[index], &muxer->container, source, packet, error);
}

int nr_muxer_finish(nr_muxer *muxer, nr_error *error)
{
    int status = catch_up(muxer, INT64_MAX, NULL, error);
    for (unsigned i = 0; !status && i < muxer->route_count; i++)
        status = nr_route_write(&muxer->routes[i], &muxer->container, muxer->inputs[i], NULL, error);
    return status ? status : nr_container_finish(&muxer->container, error);
}
