#include "clients/video/input/truncation.h"

#include "base/util.h"

#include <libavutil/opt.h>

enum { IVF_FRAME_HEADER = 12 };

void nr_extend(nr_read_extent *extent, const AVPacket *packet, const AVStream *stream)
{
    if (packet->pos > extent->last_start ||
        (packet->pos == extent->last_start && packet->pos + packet->size > extent->last_end)) {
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

/* Of up to 4 bytes, the highest first. */
static uint32_t number_at(AVIOContext *io, int64_t position, int bytes)
{
    uint32_t number = 0;
    for (int i = 0; i < bytes; i++)
        number = number << 8 | byte_at(io, position + i);
    return number;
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

/* One of the header's objects has the file's size, unless that was written as a broadcast. */
static bool asf_passes_end(AVIOContext *io, int64_t size)
{
    enum { FIRST_OBJECT = 30, LENGTH = 16, LEAST_LENGTH = 24, FILE_SIZE = 40, FLAGS = 88, BROADCAST = 1 };
    const uint32_t file_properties = 0x8cabdca1;
    int64_t at = FIRST_OBJECT;
    while (word_at(io, at) != file_properties && word_at(io, at + LENGTH) >= LEAST_LENGTH)
        at += word_at(io, at + LENGTH);
    return word_at(io, at) == file_properties && !(word_at(io, at + FLAGS) & BROADCAST) &&
           ((uint64_t)word_at(io, at + FILE_SIZE + 4) << 32 | word_at(io, at + FILE_SIZE)) > (uint64_t)size;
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

/* Packets have their length after their start code. A pack's header has a fixed one, and stuffing. */
static bool ends_within_ps_packet(AVIOContext *io, int64_t size, int64_t last_start)
{
    enum { END = 0x1b9, PACK = 0x1ba };
    int64_t at = last_start;
    for (uint32_t code; at < size && (code = number_at(io, at, 4)) >> 8 == 1;)
        at += code == END                     ? 4
              : code != PACK                  ? 6 + number_at(io, at + 4, 2)
              : byte_at(io, at + 4) >> 6 == 1 ? 14 + (byte_at(io, at + 13) & 7)
                                              : 12;
    return at > size;
}

/* Each tag is followed by its length. */
static bool ends_within_flv_tag(AVIOContext *io, int64_t size, int64_t last_start)
{
    enum { HEADER = 11, LENGTH = 4 };
    int64_t at = last_start;
    while (at > 0 && at < size && byte_at(io, at) != 0)
        at += HEADER + number_at(io, at + 1, 3) + LENGTH;
    return at > size;
}

/* The file ends with its index, the index's length and a checksum. */
static bool lacks_nut_index(AVIOContext *io, int64_t size)
{
    return number_at(io, size - number_at(io, size - 8, 4), 2) != ('N' << 8 | 'X');
}

static bool lacks_jpeg_end(AVIOContext *io, int64_t size)
{
    while (size > 2 && byte_at(io, size - 1) == 0)
        size--;
    return number_at(io, size - 2, 2) != 0xffd9;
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
    if (av_match_name(name, "asf"))
        return asf_passes_end(io, size);
    if (av_match_name(name, "gif"))
        return lacks_gif_trailer(io, size, extent->last_end);
    if (av_match_name(name, "ogg"))
        return lacks_last_ogg_page(io, size);
    if (av_match_name(name, "mpegts"))
        return ends_within_ts_packet(file, size, extent->last_start);
    if (av_match_name(name, "mpeg"))
        return ends_within_ps_packet(io, size, extent->last_start);
    if (av_match_name(name, "nut"))
        return lacks_nut_index(io, size);
    if (av_match_name(name, "mjpeg"))
        return lacks_jpeg_end(io, size);
    if (av_match_name(name, "ivf"))
        return extent->last_start + IVF_FRAME_HEADER + word_at(io, extent->last_start) != size;
    if (av_match_name(name, "flv") && ends_within_flv_tag(io, size, extent->last_start))
        return true;
    return av_match_name(name, "flv,mxf,rm") && ends_before_its_duration(file, extent->time);
}
