#include "clients/video/input/demuxer.h"

#define PLAYLISTS "hls,dash,concat,imf,sdp,vobsub,avisynth,vapoursynth,webm_dash_manifest"

static int refuse_to_open(AVFormatContext *file, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options)
{
    (void)file, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

static int open_bytes(AVIOContext **io, const AVInputFormat **demuxer, const char *path, const char *url,
                      nr_error *error)
{
    int code = avio_open(io, url, AVIO_FLAG_READ);
    if (code >= 0)
        code = av_probe_input_buffer2(*io, demuxer, url, NULL, 0, 0);
    if (code < 0)
        return nr_av_fail(error, code, "cannot read %s", path);
    if (av_match_name((*demuxer)->name, PLAYLISTS))
        return nr_fail(error, -EINVAL,
                       "%s is a playlist or a script (%s), and the files that it names are never read; "
                       "join them with ffmpeg first",
                       path, (*demuxer)->name);
    return 0;
}

/* The demuxer gets the open file, and no means to open another. */
static int read_header(AVFormatContext **file, AVIOContext *io, const AVInputFormat *demuxer, const char *url,
                       nr_av_watch *watch)
{
    if (!(*file = avformat_alloc_context()))
        return -ENOMEM;
    (*file)->pb = io;
    (*file)->io_open = refuse_to_open;
    (*file)->opaque = watch;
    watch->is_still = av_match_name(demuxer->name, "image2") || strstr(demuxer->name, "_pipe");
    AVDictionary *options = NULL;
    av_dict_set(&options, "protocol_whitelist", "none", 0);
    av_dict_set(&options, "pattern_type", "none", 0);
    /* Joined recordings may number their streams anew, and a stream may begin late. */
    av_dict_set(&options, "merge_pmt_versions", "1", 0);
    av_dict_set(&options, "probesize", "32M", 0);
    av_dict_set(&options, "analyzeduration", "30M", 0);
    /* image2 takes an open file only if it is found by probing. */
    int code = avformat_open_input(file, url, demuxer->flags & AVFMT_NOFILE ? NULL : demuxer, &options);
    av_dict_free(&options);
    return code;
}

int nr_check_picture_size(nr_size size, const char *path, nr_error *error)
{
    if (!size.width || !size.height || !nr_size_check(size, "picture", error))
        return 0;
    nr_error_prefix(error, "%s", path);
    return -EINVAL;
}

static int check_header_sizes(const AVFormatContext *file, const char *path, nr_error *error)
{
    int status = 0;
    for (unsigned i = 0; !status && i < file->nb_streams; i++) {
        const AVCodecParameters *codec = file->streams[i]->codecpar;
        if (codec->codec_type == AVMEDIA_TYPE_VIDEO &&
            !(file->streams[i]->disposition & AV_DISPOSITION_ATTACHED_PIC))
            status = nr_check_picture_size((nr_size){(uint32_t)codec->width, (uint32_t)codec->height}, path,
                                           error);
    }
    return status;
}

/* Probing decodes a picture. A still is not given the room for that, and its size is learnt from the refusal.
 */
static int probe_streams(AVFormatContext *file, bool is_still)
{
    unsigned count = file->nb_streams;
    AVDictionary **options = av_calloc(count + 1, sizeof(AVDictionary *));
    for (unsigned i = 0; options && i < count; i++)
        av_dict_set_int(&options[i], "max_pixels", is_still ? NR_MAX_SIDE : NR_MAX_PIXELS, 0);
    int code = options ? avformat_find_stream_info(file, options) : -ENOMEM;
    for (unsigned i = 0; options && i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    return code;
}

int nr_demuxer_open(AVFormatContext **file, const char *path, nr_av_watch *watch, nr_error *error)
{
    AVIOContext *io = NULL;
    const AVInputFormat *demuxer = NULL;
    char *url = nr_av_url(path);
    int status = url ? open_bytes(&io, &demuxer, path, url, error) : nr_fail_memory(error, "a name");
    int code = demuxer && !status ? read_header(file, io, demuxer, url, watch) : 0;
    av_free(url);
    if (status || code < 0) {
        avio_close(io);
        return status ? status : nr_av_fail(error, code, "cannot read %s", path);
    }
    if ((status = check_header_sizes(*file, path, error)))
        return status;
    code = probe_streams(*file, watch->is_still);
    if ((status = check_header_sizes(*file, path, error)) ||
        ((*file)->nb_streams == 1 && (status = nr_check_picture_size(nr_av_refused_size(), path, error))))
        return status;
    return code < 0 ? nr_av_fail(error, code, "cannot read %s", path) : 0;
}

void nr_demuxer_close(AVFormatContext **file)
{
    AVIOContext *io = *file ? (*file)->pb : NULL;
    avformat_close_input(file);
    avio_close(io);
}
