#include "clients/video/output/still_writer.h"

#include "base/program.h"
#include "base/util.h"
#include "clients/images/exr.h"
#include "clients/video/input/transparency.h"
#include "clients/video/output/fitted_page.h"
#include "clients/video/scaler.h"

#include <stdlib.h>
#include <unistd.h>

/* A page's numbers in the journal. Its blocks are its metadata, and then its pixels. */
enum {
    TIME,
    DURATION,
    WIDTH,
    HEIGHT,
    TYPE,
    CHANNELS,
    COLOURS,
    ALPHA,
    TRANSFER,
    PRIMARIES,
    DELAY_NUMERATOR,
    DELAY_DENOMINATOR,
    DPI,
    COMPRESSION = DPI + 2
};
enum { NO_ALPHA, STRAIGHT, PREMULTIPLIED };
enum { PIXELS = NR_METADATA_KINDS };

static int write_packet(void *context, AVPacket *packet, nr_error *error)
{
    (void)error;
    fwrite(packet->data, 1, (size_t)packet->size, ((nr_still_writer *)context)->file);
    return 0;
}

int nr_still_writer_open(nr_still_writer *writer, const nr_target *target, const nr_reader *reader,
                         nr_work_folder *folder, nr_journal *journal, nr_error *error)
{
    *writer = (nr_still_writer){target, reader, folder, journal};
    int bits = nr_depth_of(reader->stored_format);
    if (target->codec && bits > 8 && !(target->holds & NR_HOLDS_DEPTH))
        nr_say("warning: %s will have 8 bits, not %d; a .png or .mkv keeps them", target->path, bits);
    return target->codec ? 0 : nr_encoder_open(&writer->encoder, target, reader, write_packet, writer, error);
}

void nr_still_writer_close(nr_still_writer *writer)
{
    sws_freeContext(writer->scaler);
    nr_encoder_close(&writer->encoder);
    nr_journal_record_free(&writer->current);
    nr_journal_record_free(&writer->next);
}

static int start_file(nr_still_writer *writer, int32_t number, nr_error *error)
{
    nr_path path = writer->target->sequence.number ? nr_work_frame_path(writer->folder, number)
                                                   : nr_work_result_path(writer->folder);
    return (writer->file = fopen(path.text, "w+e"))
               ? 0
               : nr_fail_errno(error, "cannot write %s", writer->target->path);
}

/* A codec's own message would hide the disk's. */
static int end_file(nr_still_writer *writer, int status, nr_error *error)
{
    if (fflush(writer->file) || ferror(writer->file) || (!status && fsync(fileno(writer->file))))
        status = nr_fail_errno(error, "cannot write %s", writer->target->path);
    else if (status)
        nr_error_prefix(error, "cannot write %s", writer->target->path);
    fclose(writer->file);
    return status;
}

static int give_page(void *context, const nr_page **page, nr_error *error)
{
    (void)error;
    *page = context;
    return 0;
}

/* The page goes back among the other layers of its file, which is written after its last view. */
static int write_back(nr_still_writer *writer, const nr_page *page, const nr_origin *origin, int32_t number,
                      nr_error *error)
{
    nr_image *image = (nr_image *)(void *)origin->file->data;
    int status = nr_exr_replace_page(image, origin->number, page, writer->reader->timing.changes, error);
    if (status || origin->number + 1 < origin->count || (status = start_file(writer, number, error)))
        return status;
    nr_mapping bytes = {0};
    if (!(status = nr_exr_encode(image, NULL, false, &bytes, error)))
        fwrite(bytes.data, 1, bytes.bytes, writer->file);
    free(bytes.data);
    return end_file(writer, status, error);
}

static int write_page(nr_still_writer *writer, nr_page *page, int32_t number, nr_error *error)
{
    const nr_target *target = writer->target;
    nr_document document = {1, .quality = target->options->quality, .hurries = target->sequence.number,
                            .next_page = give_page, .context = page};
    int status = start_file(writer, number, error);
    return status ? status : end_file(writer, target->codec->write(&document, writer->file, error), error);
}

/* Browsers show a frame of a hundredth of a second or less for a tenth, and a GIF counts in hundredths. */
static int check_is_playable(const nr_still_writer *writer, const AVFrame *frame, nr_error *error)
{
    const nr_timing *timing = &writer->reader->timing;
    const int most_rate = writer->target->codec == &nr_gif_codec ? 50 : 90;
    if (!timing->changes ||
        av_compare_ts(NR_DURATION(frame), timing->time_base, 1, (AVRational){1, most_rate}) >= 0)
        return 0;
    return nr_fail(error, -EINVAL, "%s would play too slowly; write a video, or give --fps %d or less",
                   writer->target->path, most_rate);
}

static int write_to_journal(nr_still_writer *writer, const nr_page *page, const AVFrame *frame,
                            nr_error *error)
{
    if (check_is_playable(writer, frame, error))
        return -EINVAL;
    const nr_plane *pixels = &page->pixels;
    nr_journal_record record = {{frame->pts, NR_DURATION(frame), pixels->size.width, pixels->size.height,
                                 pixels->type, pixels->channels, page->colours,
                                 page->has_alpha + page->premultiplied, page->transfer, page->primaries,
                                 page->delay.numerator,
                                 page->delay.denominator, [COMPRESSION] = page->tiff_compression}};
    memcpy(&record.numbers[DPI], page->dpi, sizeof page->dpi);
    memcpy(record.blocks, page->metadata, sizeof page->metadata);
    record.blocks[PIXELS] = (nr_mapping){nr_row_of(pixels, 0), pixels->stride * pixels->size.height};
    return nr_journal_append(writer->journal, &record, error);
}

/* An animation's frames have one size and layout, whatever those of a sequence had. */
static int make_like_first(const nr_still_writer *writer, AVFrame **frame, nr_error *error)
{
    const AVFrame *first = writer->reader->first;
    if (!writer->target->is_document || !nr_reader_moves(writer->reader) || (*frame)->format == first->format)
        return 0;
    if (av_get_pix_fmt_loss(first->format, (*frame)->format, nr_transparency_of(*frame) != NR_OPAQUE) &
        (FF_LOSS_ALPHA | FF_LOSS_CHROMA))
        return nr_fail(
            error, -EINVAL,
            "a later frame of %s has colour or alpha that the first lacks; give --filter format=rgba",
            writer->reader->path);
    struct SwsContext *scaler = NULL;
    int status = nr_convert(&scaler, frame, nr_shape_in(first, first->format), error);
    sws_freeContext(scaler);
    return status;
}

int nr_still_writer_put(nr_still_writer *writer, AVFrame **frame, uint64_t number, nr_error *error)
{
    const nr_reader *reader = writer->reader;
    const nr_origin *origin = nr_origin_of(*frame);
    int32_t first = reader->stills.sequence.number ? reader->stills.numbers.first : 1;
    int32_t own =
        origin && reader->stills.sequence.number && !reader->filter.text && !reader->timing.changes
            ? origin->frame_number
            : first + (int32_t)NR_MIN(
                          number / (origin && origin->file && reader->timing.changes ? origin->count : 1),
                          NR_LAST_FRAME);
    int status = make_like_first(writer, frame, error);
    if (!status && !writer->target->codec && !(status = start_file(writer, own, error))) {
        status = nr_encoder_put(&writer->encoder, frame, error);
        return end_file(writer, status ? status : nr_encoder_drain(&writer->encoder, error), error);
    }
    nr_page page = {0};
    if (!status && !(status = nr_fitted_page(&page, frame, writer->target, &writer->scaler, error)))
        status = origin && origin->file
                     ? write_back(writer, &page, origin, reader->stills.sequence.number ? own : 1, error)
                 : writer->target->is_document ? write_to_journal(writer, &page, *frame, error)
                                               : write_page(writer, &page, own, error);
    nr_page_free(&page);
    return status;
}

/* A frame lasts until the next. One of an animation keeps the delay that it was stored with, however short.
 */
static nr_delay delay_of(const nr_still_writer *writer)
{
    const int64_t *own = writer->current.numbers;
    int64_t ticks = writer->next.blocks[PIXELS].data ? writer->next.numbers[TIME] - own[TIME] : own[DURATION];
    if (own[DELAY_DENOMINATOR] && own[DELAY_NUMERATOR] * 100 <= own[DELAY_DENOMINATOR] &&
        writer->reader->stills.is_animation &&
        av_rescale_q(ticks, writer->reader->timing.time_base, (AVRational){1, 1000}) == 100)
        return (nr_delay){(uint32_t)own[DELAY_NUMERATOR], (uint32_t)own[DELAY_DENOMINATOR]};
    AVRational seconds;
    av_reduce(&seconds.num, &seconds.den, NR_MAX(ticks, 0) * writer->reader->timing.time_base.num,
              writer->reader->timing.time_base.den, UINT16_MAX);
    return (nr_delay){(uint32_t)seconds.num, (uint32_t)NR_MAX(seconds.den, 1)};
}

static int read_from_journal(void *context, const nr_page **given, nr_error *error)
{
    nr_still_writer *writer = context;
    nr_journal_record_free(&writer->current);
    writer->current = writer->next;
    int status = nr_journal_read(writer->journal, &writer->next, error);
    const int64_t *n = writer->current.numbers;
    nr_mapping pixels = writer->current.blocks[PIXELS];
    if (status < 0 || !pixels.data || n[HEIGHT] < 1)
        return status < 0 ? status : nr_fail(error, -EIO, "a finished frame is missing");
    nr_page *page = &writer->page;
    *page = (nr_page){{pixels.data,
                       (nr_sample_type)n[TYPE],
                       (uint32_t)n[CHANNELS],
                       {(uint32_t)n[WIDTH], (uint32_t)n[HEIGHT]},
                       .stride = pixels.bytes / (size_t)n[HEIGHT]},
                      (uint32_t)n[COLOURS],
                      n[ALPHA] != NO_ALPHA,
                      n[ALPHA] == PREMULTIPLIED,
                      (nr_transfer)n[TRANSFER],
                      (nr_primaries)n[PRIMARIES],
                      .delay = delay_of(writer),
                      .tiff_compression = (uint16_t)n[COMPRESSION]};
    memcpy(page->dpi, &n[DPI], sizeof page->dpi);
    memcpy(page->metadata, writer->current.blocks, sizeof page->metadata);
    *given = page;
    return 0;
}

int nr_still_writer_finish(nr_still_writer *writer, uint64_t frames, nr_error *error)
{
    const nr_target *target = writer->target;
    if (!target->is_document)
        return 0;
    nr_document document = {
        (uint32_t)frames,         nr_reader_moves(writer->reader), writer->reader->stills.plays,
        target->options->quality, .next_page = read_from_journal,  .context = writer};
    int status = nr_journal_read(writer->journal, &writer->next, error);
    if (status < 0 || (status = start_file(writer, 0, error)))
        return status;
    return end_file(writer, target->codec->write(&document, writer->file, error), error);
}
