#include "clients/video/input/truncation.h"

#include "base/util.h"

#include <libavutil/opt.h>

void nr_extend(nr_read_extent *extent, const AVPacket *packet, const AVStream *stream)
{
    if (packet->pos >= extent->last_start) {
        extent->last_start = packet->pos;
        extent->last_end = packet->pos + packet->size;
    }
    int64_t time = NR_MAX(packet->pts, packet->dts);
    if (time != AV_NOPTS_VALUE)
        extent->time = NR_MAX(extent->time, av_rescale_q(av_sat_add64(time, packet->duration),
                                                         stream->time_base, AV_TIME_BASE_Q));
}

/* Past the file's end, both give 0. */
static unsigned byte_at(AVIOContext *io, int64_t position)
{
    return avio_seek(io, position, SEEK_SET) < 0 ? 0 : (unsigned)avio_r8(io);
}

static uint32_t word_at(AVIOContext *io, int64_t position)
{
    return avio_seek(io, position, SEEK_SET) < 0 ? 0 : avio_rl32(io);
}

static bool index_passes_end(const AVFormatContext *file, int64_t size)
{
    for (unsigned i = 0; i < file->nb_streams; i++) {
        const AVIndexEntry *last = avformat_index_get_entry(
            file->streams[i], avformat_index_get_entries_count(file->streams[i]) - 1);
        if (last && last->pos + last->size > size)
            return true;
    }
    return false;
}

/* Writers that cannot seek leave a length of all ones. */
static bool riff_passes_end(AVIOContext *io, int64_t size)
{
    int64_t end = 0;
    while (word_at(io, end) == MKTAG('R', 'I', 'F', 'F') && word_at(io, end + 4) != UINT32_MAX)
        end += 8 + (int64_t)word_at(io, end + 4);
    return end > size;
}

static bool lacks_gif_trailer(AVIOContext *io, int64_t size, int64_t last_end)
{
    const int64_t ends[] = {size, last_end, last_end + 1};
    for (size_t i = 0; i < NR_COUNT(ends); i++)
        if (byte_at(io, ends[i] - 2) == 0 && byte_at(io, ends[i] - 1) == ';')
            return false;
    return true;
}

static bool lacks_last_ogg_page(AVIOContext *io, int64_t size)
{
    enum { FLAGS = 5, SEGMENTS = 26, LONGEST_PAGE = 65307, END_OF_STREAM = 4 };
    for (int64_t page = NR_MAX(size - LONGEST_PAGE, 0); page < size; page++) {
        if (word_at(io, page) != MKTAG('O', 'g', 'g', 'S') || !(byte_at(io, page + FLAGS) & END_OF_STREAM))
            continue;
        unsigned segments = byte_at(io, page + SEGMENTS);
        int64_t end = page + SEGMENTS + 1 + segments;
        while (segments-- > 0)
            end += avio_r8(io);
        /* Another stream's pages may follow. */
        if (end <= size && word_at(io, end) != MKTAG('O', 'g', 'g', 'S'))
            return false;
    }
    return true;
}

static bool ends_within_ts_packet(const AVFormatContext *file, int64_t size, int64_t last_start)
{
    int64_t bytes = 0;
    av_opt_get_int(file->priv_data, "ts_packetsize", 0, &bytes);
    /* A recording may begin within a packet too. */
    return bytes > 0 && size % bytes != 0 && (size - last_start) % bytes != 0;
}

static bool ends_before_its_duration(const AVFormatContext *file, int64_t time)
{
    return file->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
           file->duration > av_sat_add64(time, AV_TIME_BASE);
}

bool nr_is_truncated(const AVFormatContext *file, const nr_read_extent *extent)
{
    const char *name = file->iformat->name;
    AVIOContext *io = file->pb;
    int64_t size = avio_size(io);
    if (size <= 0 || !(io->seekable & AVIO_SEEKABLE_NORMAL))
        return false;
    if (av_match_name("mov", name))
        return index_passes_end(file, size);
    if (av_match_name(name, "avi,webp_pipe"))
        return riff_passes_end(io, size);
    if (av_match_name(name, "yuv4mpegpipe"))
        return extent->last_end != size;
    if (av_match_name(name, "dv"))
        return (size - extent->last_start) % NR_MAX(extent->last_end - extent->last_start, 1) != 0;
    if (av_match_name(name, "gif"))
        return lacks_gif_trailer(io, size, extent->last_end);
    if (av_match_name(name, "ogg"))
        return lacks_last_ogg_page(io, size);
    if (av_match_name(name, "mpegts"))
        return ends_within_ts_packet(file, size, extent->last_start);
    return av_match_name(name, "asf,flv,mxf,rm") && ends_before_its_duration(file, extent->time);
}
