#include "clients/video/output/output.h"

#include "base/digest.h"
#include "base/util.h"
#include "clients/video/output/tags.h"

#include <unistd.h>

/* One picture that is taken from a video is expected to have no sound. */
static int leave_streams_out(const nr_target *target, const nr_reader *reader, nr_error *error)
{
    const AVFormatContext *file = reader->media.file;
    int status = 0;
    for (unsigned i = 0; file && reader->has_several && !status && i < file->nb_streams; i++)
        if (!nr_is_video_stream(file, file->streams[i]))
            status = nr_leave_stream_out(target, file->streams[i], error);
    return status;
}

int nr_output_open(nr_output *output, const nr_target *target, nr_work_folder *folder,
                   const nr_reader *readers, size_t count, nr_error *error)
{
    const nr_reader *main = &readers[count - 1];
    *output = (nr_output){target, folder, count};
    int status = target->is_stills ? leave_streams_out(target, main, error) : 0;
    if (!status)
        status = target->is_stills
                     ? nr_still_writer_open(&output->stills, target, main, folder, output->journals, error)
                     : nr_muxer_open(&output->muxer, target, nr_work_result_path(folder).text, readers,
                                     output->journals, count, error);
    if (status)
        return status;
    if (main->is_stills)
        nr_name_lost_metadata(target, main);
    else if (main->has_several)
        nr_name_lost_tags(target, &main->media);
    return 0;
}

void nr_output_close(nr_output *output)
{
    nr_muxer_close(&output->muxer);
    nr_still_writer_close(&output->stills);
    for (size_t i = 0; i < NR_MOST_VIDEOS; i++)
        nr_journal_close(&output->journals[i]);
}

void nr_output_describe(const nr_output *output, cJSON *identity)
{
    cJSON *all = cJSON_AddArrayToObject(identity, "encoding");
    for (size_t i = 0; i < output->muxer.video_count; i++) {
        const nr_encoder *encoder = &output->muxer.videos[i].encoder;
        const AVCodecParameters *made = encoder->parameters;
        char text[256];
        snprintf(text, sizeof text, "%d %s %s %d/%d %s", LIBAVCODEC_VERSION_MAJOR,
                 encoder->choice.codec->name, av_get_pix_fmt_name(made->format), encoder->time_base.num,
                 encoder->time_base.den,
                 made->extradata ? nr_sha256_of(made->extradata, (size_t)made->extradata_size).hex : "");
        cJSON_AddItemToArray(all, cJSON_CreateString(text));
    }
}

int nr_output_go_to(nr_output *output, const nr_position *position, nr_error *error)
{
    int status = position->video > output->video_count ? nr_fail(error, -EBADMSG, "is damaged") : 0;
    for (size_t i = 0; !status && i < output->video_count; i++) {
        nr_journal_close(&output->journals[i]);
        status = nr_journal_open(&output->journals[i], nr_work_journal_path(output->folder, i).text,
                                 output->target->path, position->journals[i], error);
    }
    if (!status && position->frames_read && position->video < output->muxer.video_count)
        output->muxer.videos[position->video].encoder.last_time = position->last_time;
    return status;
}

int nr_output_put_frame(nr_output *output, const nr_position *position, AVFrame **frame, nr_error *error)
{
    return output->target->is_stills
               ? nr_still_writer_put(&output->stills, frame, position->frames_written, error)
               : nr_muxer_put_frame(&output->muxer, position->video, frame, error);
}

int nr_output_put_packet(nr_output *output, AVPacket *packet, nr_error *error)
{
    return output->target->is_stills ? 0 : nr_muxer_put_packet(&output->muxer, packet, error);
}

int nr_output_flush(nr_output *output, nr_position *position, bool syncs, nr_error *error)
{
    nr_encoder *encoder = output->target->is_stills ? NULL : &output->muxer.videos[position->video].encoder;
    int status = encoder ? nr_encoder_drain(encoder, error) : 0;
    position->last_time = encoder ? encoder->last_time : 0;
    position->journals[position->video] = output->journals[position->video].extent;
    for (size_t i = 0; syncs && !status && i <= position->video; i++)
        status = nr_journal_sync(&output->journals[i], error);
    /* The names of a sequence's frames. Not every file system can sync a folder. */
    if (syncs)
        fsync(output->folder->lock);
    return status;
}

int nr_output_finish(nr_output *output, const nr_position *position, nr_error *error)
{
    return output->target->is_stills
               ? nr_still_writer_finish(&output->stills, position->frames_written, error)
               : nr_muxer_finish(&output->muxer, error);
}
