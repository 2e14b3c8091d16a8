/* OpenEXR, through its C++ library, since the C one cannot decode DWAA and DWAB before 3.2. */
#include "clients/images/exr_channels.h"
#include "clients/images/exr_streams.h"

#include <ImfDeepScanLineInputPart.h>
#include <ImfDeepScanLineOutputPart.h>
#include <ImfDeepTiledInputPart.h>
#include <ImfDeepTiledOutputPart.h>
#include <ImfFrameBuffer.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>
#include <ImfStringAttribute.h>
#include <ImfThreading.h>
#include <ImfTiledInputPart.h>
#include <ImfTiledOutputPart.h>
#include <map>
#include <memory>
#include <sched.h>
#include <set>

namespace
{

/* From 3.3 on, the library would print each fault as well as throw it. */
Imf::MultiPartInputFile open_quietly(ExrSource &source)
{
#if OPENEXR_VERSION_MAJOR > 3 || OPENEXR_VERSION_MINOR >= 3
    Imf::ContextInitializer context;
    context.setErrorHandler([](exr_const_context_t, exr_result_t, const char *) {});
    return {source.fileName(), context.strictHeaderValidation(false).setInputStream(&source)};
#else
    return {source};
#endif
}

struct Document {
    explicit Document(nr_mapping bytes) : source(bytes), file(open_quietly(source))
    {
    }

    ExrSource source;
    Imf::MultiPartInputFile file;
    ExrChannels channels;
    std::map<int, Imf::FrameBuffer> loaded;
    std::vector<std::unique_ptr<char[]>> planes;
};

Document &document_of(nr_image *image)
{
    return *static_cast<Document *>(image->state);
}

template <typename Work> int catching(int code, nr_error *error, const Work &work)
{
    try {
        return work();
    } catch (const std::bad_alloc &) {
        return nr_fail_memory(error, "a frame");
    } catch (const std::exception &failure) {
        return nr_fail(error, code, "%s", failure.what());
    }
}

bool start_threads()
{
    cpu_set_t cores;
    Imf::setGlobalThreadCount(sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
    return true;
}

template <typename Output, typename Input>
void copy_as(Imf::MultiPartOutputFile &to, Imf::MultiPartInputFile &from, int part)
{
    Input input(from, part);
    Output(to, part).copyPixels(input);
}

/* The compressed blocks go over as they are. */
void copy_part(Imf::MultiPartOutputFile &to, Imf::MultiPartInputFile &from, int part)
{
    const std::string &type = from.header(part).type();
    if (type == Imf::DEEPSCANLINE)
        copy_as<Imf::DeepScanLineOutputPart, Imf::DeepScanLineInputPart>(to, from, part);
    else if (type == Imf::DEEPTILE)
        copy_as<Imf::DeepTiledOutputPart, Imf::DeepTiledInputPart>(to, from, part);
    else if (type == Imf::TILEDIMAGE)
        copy_as<Imf::TiledOutputPart, Imf::TiledInputPart>(to, from, part);
    else
        copy_as<Imf::OutputPart, Imf::InputPart>(to, from, part);
}

void write_part(Imf::MultiPartOutputFile &to, int part, const Imf::FrameBuffer &pixels)
{
    if (to.header(part).type() == Imf::TILEDIMAGE) {
        Imf::TiledOutputPart output(to, part);
        output.setFrameBuffer(pixels);
        output.writeTiles(0, output.numXTiles() - 1, 0, output.numYTiles() - 1);
    } else {
        Imf::OutputPart output(to, part);
        output.setFrameBuffer(pixels);
        output.writePixels(to.header(part).dataWindow().size().y + 1);
    }
}

std::vector<Imf::Header> headers_of(const Imf::MultiPartInputFile &file)
{
    std::vector<Imf::Header> headers;
    headers.reserve(size_t(file.parts()));
    for (int part = 0; part < file.parts(); part++)
        headers.push_back(file.header(part));
    return headers;
}

/* The file keeps a part's first reader and casts it unchecked, so the class must be that of copy_part(). */
void read_part(Imf::MultiPartInputFile &from, int part, const Imf::FrameBuffer &pixels)
{
    if (from.header(part).type() == Imf::TILEDIMAGE) {
        Imf::TiledInputPart input(from, part);
        input.setFrameBuffer(pixels);
        input.readTiles(0, input.numXTiles() - 1, 0, input.numYTiles() - 1);
    } else {
        Imf::InputPart input(from, part);
        input.setFrameBuffer(pixels);
        input.readPixels(from.header(part).dataWindow().min.y, from.header(part).dataWindow().max.y);
    }
}

Imf::Slice new_slice(Document &document, const Imf::Channel &channel, const Imath::Box2i &box)
{
    const nr_size size = exr_window(box).size;
    const size_t step = channel.type == Imf::HALF ? 2 : 4;
    char *plane = document.planes.emplace_back(new char[step * nr_size_area(size)]).get();
    return Imf::Slice::Make(channel.type, plane, box, step, step * size.width, channel.xSampling,
                            channel.ySampling);
}

/* The library's RGBA interface is the one that turns luminance and chroma into colour. */
void load_colour_from_chroma(Document &document, nr_mapping bytes, Imf::FrameBuffer &pixels)
{
    ExrSource source(bytes);
    Imf::RgbaInputFile file(source);
    const Imath::Box2i &box = file.dataWindow();
    const nr_size size = exr_window(box).size;
    char *plane = document.planes.emplace_back(new char[sizeof(Imf::Rgba) * nr_size_area(size)]).get();
    for (const char *name : {"R", "G", "B"}) {
        pixels.insert(
            name, Imf::Slice::Make(Imf::HALF, plane, box, sizeof(Imf::Rgba), sizeof(Imf::Rgba) * size.width));
        plane += sizeof(half);
    }
    file.setFrameBuffer(reinterpret_cast<Imf::Rgba *>(pixels["R"].base), 1, size.width);
    file.readPixels(box.min.y, box.max.y);
}

void load_part(nr_image *image, int part)
{
    Document &document = document_of(image);
    const Imf::Header &header = document.file.header(part);
    const Imath::Box2i &box = header.dataWindow();
    Imf::FrameBuffer &pixels = document.loaded[part];
    for (auto each = header.channels().begin(); each != header.channels().end(); ++each)
        pixels.insert(each.name(), new_slice(document, each.channel(), box));
    read_part(document.file, part, pixels);
    if (exr_has_chroma(header))
        load_colour_from_chroma(document, image->file, pixels);
    for (size_t i = 0; i < image->channel_count; i++) {
        nr_image_channel &channel = image->channels[i];
        if (channel.part != part)
            continue;
        const Imf::Slice &slice = pixels[document.channels.stored_names[i]];
        channel.step = slice.xStride;
        channel.stride = slice.yStride;
        channel.data = reinterpret_cast<uint8_t *>(slice.base) + box.min.x * ptrdiff_t(slice.xStride) +
                       box.min.y * ptrdiff_t(slice.yStride);
    }
}

bool loses_more_each_time(Imf::Compression compression)
{
    return compression == Imf::B44_COMPRESSION || compression == Imf::B44A_COMPRESSION ||
           compression == Imf::DWAA_COMPRESSION || compression == Imf::DWAB_COMPRESSION;
}

/* Subsampling the chroma again would blur it, so that colour is written as RGB. */
void prepare_for_changes(Imf::Header &header, bool keeps_lossy)
{
    if (!keeps_lossy && loses_more_each_time(header.compression()))
        header.compression() = Imf::ZIP_COMPRESSION;
    if (!exr_has_chroma(header))
        return;
    Imf::ChannelList list;
    for (auto each = header.channels().begin(); each != header.channels().end(); ++each) {
        const std::string name = each.name();
        if (name == "Y" || name == "RY" || name == "BY")
            list.insert(name == "Y" ? "G" : name.substr(0, 1), Imf::Channel(Imf::HALF));
        else
            list.insert(name, each.channel());
    }
    header.channels() = list;
}

/* The library would report that as damage, for which a job waits in vain. */
bool has_later_compression(nr_mapping file)
{
    static const char attribute[] = "compression\0compression\0\1\0\0";
    const size_t searched = std::min(file.bytes - 1, size_t(1) << 20);
    const auto *found =
        static_cast<const uint8_t *>(memmem(file.data, searched, attribute, sizeof attribute));
    return found && found[sizeof attribute] >= Imf::NUM_COMPRESSION_METHODS;
}

void write_page(const nr_page &page, ExrSink &sink)
{
    const nr_plane &from = page.pixels;
    const Imf::PixelType type = from.type == NR_F16 ? Imf::HALF : Imf::FLOAT;
    Imf::Header header(int(from.size.width), int(from.size.height));
    Imf::FrameBuffer pixels;
    exr_write_primaries(header, page.primaries);
    for (uint32_t i = 0; i < 3U + page.has_alpha; i++) {
        const std::string name(1, "RGBA"[i]);
        header.channels().insert(name, Imf::Channel(type));
        pixels.insert(name, Imf::Slice::Make(type, from.data + i * nr_sample_bytes(from.type),
                                             header.dataWindow(), nr_pixel_bytes(&from), from.stride));
    }
    Imf::OutputFile output(sink, header);
    output.setFrameBuffer(pixels);
    output.writePixels(int(from.size.height));
}

} // namespace

int nr_exr_open(nr_image *image, nr_error *error)
{
    if (has_later_compression(image->file))
        return nr_fail(error, -EINVAL, "OpenEXR " OPENEXR_VERSION_STRING " does not know its compression");
    return catching(-ENODATA, error, [&] {
        [[maybe_unused]] static const bool started = start_threads();
        image->state = new Document(image->file);
        Document &document = document_of(image);
        for (int part = 0; part < document.file.parts(); part++) {
            if (nr_size_check(exr_window(document.file.header(part).dataWindow()).size, "picture", error))
                return -EINVAL;
            document.channels.add_part(document.file.header(part), part, document.file.parts() == 1);
        }
        if (document.channels.views.size() > NR_MOST_VIEWS)
            return nr_fail(error, -EINVAL, "it has more than %d views", NR_MOST_VIEWS);
        const Imf::Header &first = document.file.header(0);
        image->channels = document.channels.listed.data();
        image->channel_count = document.channels.listed.size();
        image->view_count = std::max(uint32_t(document.channels.views.size()), 1U);
        image->unusable = document.channels.unusable;
        image->display = exr_window(first.displayWindow());
        image->page.transfer = NR_LINEAR;
        image->page.premultiplied = true;
        image->unknown_primaries = !exr_read_primaries(first, &image->page.primaries);
        const char *record = exr_text(first, NR_RECORD_NAME);
        return record ? nr_block_append(&image->page.record, record, strlen(record), error) : 0;
    });
}

/* Only reading every block shows that a file is whole. Copying them to nowhere does so with no decoding. */
int nr_exr_check_whole(nr_image *image, nr_error *error)
{
    return catching(-ENODATA, error, [&] {
        Imf::MultiPartInputFile &file = document_of(image).file;
        ExrSink nowhere(false);
        Imf::MultiPartOutputFile copy(nowhere, headers_of(file).data(), file.parts());
        for (int part = 0; part < file.parts(); part++)
            copy_part(copy, file, part);
        return 0;
    });
}

int nr_exr_load(nr_image *image, int part, nr_error *error)
{
    return catching(-ENODATA, error, [&] {
        load_part(image, part);
        return 0;
    });
}

int nr_exr_encode(nr_image *image, const char *record, bool keeps_lossy, nr_mapping *file, nr_error *error)
{
    return catching(-EIO, error, [&] {
        Document &document = document_of(image);
        std::vector<Imf::Header> headers = headers_of(document.file);
        headers[0].erase(NR_RECORD_NAME);
        if (record)
            headers[0].insert(NR_RECORD_NAME, Imf::StringAttribute(record));
        std::set<int> changed;
        for (const nr_image_channel &channel : document.channels.listed)
            if (channel.is_changed && changed.insert(channel.part).second)
                prepare_for_changes(headers[size_t(channel.part)], keeps_lossy);
        ExrSink sink(true);
        {
            Imf::MultiPartOutputFile output(sink, headers.data(), document.file.parts());
            for (int part = 0; part < document.file.parts(); part++)
                if (changed.count(part))
                    write_part(output, part, document.loaded.at(part));
                else
                    copy_part(output, document.file, part);
        }
        *file = sink.release();
        return 0;
    });
}

int nr_exr_write(const nr_document *document, FILE *file, nr_error *error)
{
    const nr_page *page = nullptr;
    int status = document->next_page(document->context, &page, error);
    return status ? status : catching(-EIO, error, [&] {
        ExrSink sink(true);
        write_page(*page, sink);
        nr_mapping bytes = sink.release();
        fwrite(bytes.data, 1, bytes.bytes, file);
        free(bytes.data);
        return 0;
    });
}

void nr_exr_close(nr_image *image)
{
    delete &document_of(image);
}
