#include "clients/video/picture_sessions.h"

#include "clients/common/identity.h"

static nr_picture field_of(nr_picture picture, uint32_t field)
{
    picture.size.height /= 2;
    for (uint32_t i = 0; i < nr_format_planes(&picture.format); i++) {
        picture.data[i] += field * picture.stride[i];
        picture.stride[i] *= 2;
    }
    return picture;
}

nr_frame_parts nr_parts_of(const nr_video_job *job, const nr_reader *reader, const AVFrame *frame,
                           bool as_fields, uint8_t *floats)
{
    const nr_origin *origin = nr_origin_of(frame);
    nr_picture picture = nr_picture_with_origin(frame);
    picture.format.premultiplied |= job->stream.premultiplied;
    if (!reader->stills.is_converted)
        nr_stream_override_format(&job->stream, &picture.format);
    if (nr_is_float(frame->format))
        picture = nr_picture_packed(&picture.format, picture.size, floats);
    if (as_fields)
        return (nr_frame_parts){NR_FIRST_FIELD_SESSION, 2, {field_of(picture, 0), field_of(picture, 1)}};
    return (nr_frame_parts){
        origin && nr_reader_moves(reader) ? origin->number % NR_MOST_SESSIONS : 0, 1, {picture}};
}

bool nr_session_takes(const nr_picture_sessions *sessions, uint32_t number, const nr_picture *picture)
{
    const nr_picture *taken = &sessions->taken[number];
    return nr_size_equal(taken->size, picture->size) && nr_format_equal(&taken->format, &picture->format);
}

int nr_session_prepare(nr_picture_sessions *sessions, uint32_t number, const nr_picture *picture,
                       nr_error *error)
{
    nr_video_job *job = sessions->job;
    if (nr_session_takes(sessions, number, picture))
        return 0;
    nr_stream_settings settings = nr_identified_settings(&job->stream, sessions->interpolate);
    int status = nr_sessions_open(&job->sessions, number, &job->choice, (nrc_options)NRC_OPTIONS_INIT,
                                  &picture->format, picture->size, &settings, error);
    if (status)
        return status;
    sessions->taken[number] = (nr_picture){picture->format, picture->size};
    /* The other sessions go where the first has gone. */
    job->choice.needs_daemon = !nrc_describe(job->sessions.each[number])->private_server;
    return 0;
}
