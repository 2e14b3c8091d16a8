/* OpenEXR, through its C++ library, since the C one cannot decode DWAA and DWAB before 3.2. */
extern "C" {
#include "clients/images/image.h"
}

#include "clients/images/exr_streams.h"

#include <ImfChannelList.h>
#include <ImfDeepScanLineInputPart.h>
#include <ImfDeepScanLineOutputPart.h>
#include <ImfDeepTiledInputPart.h>
#include <ImfDeepTiledOutputPart.h>
#include <ImfFrameBuffer.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>
#include <ImfStandardAttributes.h>
#include <ImfThreading.h>
#include <ImfTiledInputPart.h>
#include <ImfTiledOutputPart.h>
#include <deque>
#include <map>
#include <memory>
#include <sched.h>

namespace
{

struct Document {
    explicit Document(nr_mapping bytes) : source(bytes), file(source)
    {
    }

    ExrSource source;
    Imf::MultiPartInputFile file;
    std::vector<nr_image_channel> channels;
    std::deque<std::string> names;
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

nr_window window_of(const Imath::Box2i &box)
{
    return {box.min.x, box.min.y, {uint32_t(box.size().x) + 1, uint32_t(box.size().y) + 1}};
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

/* Only reading every block shows that a file is whole. Copying them to nowhere does so with no decoding. */
void check_whole(Document &document)
{
    ExrSink nowhere(false);
    Imf::MultiPartOutputFile copy(nowhere, headers_of(document.file).data(), document.file.parts());
    for (int part = 0; part < document.file.parts(); part++)
        copy_part(copy, document.file, part);
}

bool is_flat(const Imf::Header &header)
{
    return !Imf::isDeepData(header.type()) &&
           (header.type() != Imf::TILEDIMAGE || header.tileDescription().mode == Imf::ONE_LEVEL);
}

bool is_usable(const Imf::Channel &channel)
{
    return channel.type != Imf::UINT && channel.xSampling == 1 && channel.ySampling == 1;
}

void list_channels(Document &document, int part)
{
    const Imf::Header &header = document.file.header(part);
    const std::string part_name = document.file.parts() > 1 ? header.name() : "";
    for (auto each = header.channels().begin(); each != header.channels().end(); ++each) {
        if (!is_usable(each.channel()))
            continue;
        const char *dot = strrchr(each.name(), '.');
        nr_image_channel channel = {};
        channel.pass = document.names.emplace_back(dot ? std::string(each.name(), dot) : part_name).c_str();
        channel.component = dot ? dot + 1 : each.name();
        channel.bare = !dot;
        channel.part = part;
        channel.type = each.channel().type == Imf::HALF ? NR_F16 : NR_F32;
        channel.window = window_of(header.dataWindow());
        document.channels.push_back(channel);
    }
}

const char *text_of(const Imf::Header &header, const char *name)
{
    const auto *attribute = header.findTypedAttribute<Imf::StringAttribute>(name);
    return attribute ? attribute->value().c_str() : nullptr;
}

void find_primaries(nr_image *image, const Imf::Header &header)
{
    const struct {
        const char *interop_id;
        Imath::V2f red, green;
    } known[] = {{"lin_rec709_scene", {0.64F, 0.33F}, {0.3F, 0.6F}}, /* in the order of nr_primaries */
                 {"lin_rec2020_scene", {0.708F, 0.292F}, {0.17F, 0.797F}},
                 {"lin_p3d65_scene", {0.68F, 0.32F}, {0.265F, 0.69F}},
                 {"lin_ap1_scene", {0.713F, 0.293F}, {0.165F, 0.83F}}};
    const char *id = text_of(header, "colorInteropID");
    const Imf::Chromaticities *given = hasChromaticities(header) ? &chromaticities(header) : nullptr;
    image->unknown_primaries = id || given;
    for (size_t i = 0; i < std::size(known); i++) {
        if (given ? given->red.equalWithAbsError(known[i].red, 0.002F) &&
                        given->green.equalWithAbsError(known[i].green, 0.002F)
                  : id && strcmp(id, known[i].interop_id) == 0) {
            image->primaries = nr_primaries(i);
            image->unknown_primaries = false;
        }
    }
}

int open(nr_image *image, nr_error *error)
{
    return catching(-ENODATA, error, [&] {
        [[maybe_unused]] static const bool started = start_threads();
        image->state = new Document(image->file);
        Document &document = document_of(image);
        check_whole(document);
        for (int part = 0; part < document.file.parts(); part++)
            if (is_flat(document.file.header(part)))
                list_channels(document, part);
        const Imf::Header &first = document.file.header(0);
        image->channels = document.channels.data();
        image->channel_count = document.channels.size();
        image->display = window_of(first.displayWindow());
        image->transfer = NR_LINEAR;
        image->premultiplied = true;
        image->record = text_of(first, NR_RECORD_NAME);
        find_primaries(image, first);
        return 0;
    });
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

void load_part(Document &document, int part)
{
    const Imf::ChannelList &list = document.file.header(part).channels();
    const Imath::Box2i &box = document.file.header(part).dataWindow();
    const nr_size size = window_of(box).size;
    auto listed = std::find_if(document.channels.begin(), document.channels.end(),
                               [&](const nr_image_channel &channel) { return channel.part == part; });
    Imf::FrameBuffer &pixels = document.loaded[part];
    for (auto each = list.begin(); each != list.end(); ++each) {
        const Imf::Channel &channel = each.channel();
        const size_t step = channel.type == Imf::HALF ? 2 : 4, stride = step * size.width;
        char *plane = document.planes.emplace_back(new char[stride * size.height]).get();
        pixels.insert(each.name(), Imf::Slice::Make(channel.type, plane, box, step, stride, channel.xSampling,
                                                    channel.ySampling));
        if (is_usable(channel)) {
            listed->data = reinterpret_cast<uint8_t *>(plane);
            listed->step = step;
            listed++->stride = stride;
        }
    }
    read_part(document.file, part, pixels);
}

int load(nr_image *image, int part, nr_error *error)
{
    return catching(-ENODATA, error, [&] {
        load_part(document_of(image), part);
        return 0;
    });
}

bool loses_more_each_time(Imf::Compression compression)
{
    return compression == Imf::B44_COMPRESSION || compression == Imf::B44A_COMPRESSION ||
           compression == Imf::DWAA_COMPRESSION || compression == Imf::DWAB_COMPRESSION;
}

int encode(nr_image *image, int changed, const char *record, bool lossy, nr_mapping *file, nr_error *error)
{
    return catching(-EIO, error, [&] {
        Document &document = document_of(image);
        std::vector<Imf::Header> headers = headers_of(document.file);
        headers[0].erase(NR_RECORD_NAME);
        headers[0].insert(NR_RECORD_NAME, Imf::StringAttribute(record));
        Imf::Compression &compression = headers[size_t(changed)].compression();
        if (!lossy && loses_more_each_time(compression))
            compression = Imf::ZIP_COMPRESSION;
        ExrSink sink(true);
        {
            Imf::MultiPartOutputFile output(sink, headers.data(), document.file.parts());
            for (int part = 0; part < document.file.parts(); part++)
                if (part == changed)
                    write_part(output, part, document.loaded.at(part));
                else
                    copy_part(output, document.file, part);
        }
        *file = sink.release();
        return 0;
    });
}

void close(nr_image *image)
{
    delete &document_of(image);
}

} // namespace

const nr_image_codec nr_exr_codec = {"OpenEXR", ".exr.", open, load, encode, close};
