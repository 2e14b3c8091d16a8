#include "clients/images/exr_channels.h"

#include <ImfMultiView.h>
#include <ImfPartType.h>
#include <ImfStandardAttributes.h>
#include <algorithm>
#include <cstring>

namespace
{

/* In the order of nr_primaries. */
const struct {
    const char *interop_id;
    float points[8]; /* red, green, blue and white */
} known_primaries[] = {
    {"lin_rec709_scene", {0.64F, 0.33F, 0.3F, 0.6F, 0.15F, 0.06F, 0.3127F, 0.329F}},
    {"lin_rec2020_scene", {0.708F, 0.292F, 0.17F, 0.797F, 0.131F, 0.046F, 0.3127F, 0.329F}},
    {"lin_p3d65_scene", {0.68F, 0.32F, 0.265F, 0.69F, 0.15F, 0.06F, 0.3127F, 0.329F}},
    {"lin_ap1_scene", {0.713F, 0.293F, 0.165F, 0.83F, 0.128F, 0.044F, 0.32168F, 0.33767F}},
    {"lin_ap0_scene", {0.7347F, 0.2653F, 0, 1, 0.0001F, -0.077F, 0.32168F, 0.33767F}},
};

Imf::Chromaticities chromaticities_of(size_t primaries)
{
    const float *p = known_primaries[primaries].points;
    return {{p[0], p[1]}, {p[2], p[3]}, {p[4], p[5]}, {p[6], p[7]}};
}

const char *fault_of(const Imf::Header &header)
{
    if (Imf::isDeepData(header.type()))
        return "deep pixels cannot be rendered";
    if (header.type() == Imf::TILEDIMAGE && header.tileDescription().mode != Imf::ONE_LEVEL)
        return "a mipmapped texture cannot be rendered";
    return nullptr;
}

const char *fault_of(const Imf::Channel &channel)
{
    if (channel.type == Imf::UINT)
        return "channels of whole numbers cannot be rendered";
    return channel.xSampling == 1 && channel.ySampling == 1 ? nullptr
                                                            : "subsampled channels cannot be rendered";
}

/* Renderers put the view at either end of a name, after any mark. */
std::string without_view(const std::string &pass, const std::string &view)
{
    if (view.empty() || pass.size() < view.size())
        return pass;
    size_t rest = pass.size() - view.size(), kept = rest ? rest - 1 : 0;
    if (pass.compare(rest, view.size(), view) == 0 && (!rest || ispunct(uint8_t(pass[kept]))))
        return pass.substr(0, kept);
    return pass.rfind(view, 0) == 0 && ispunct(uint8_t(pass[view.size()])) ? pass.substr(view.size() + 1)
                                                                           : pass;
}

std::string view_of(const Imf::Header &header, const std::string &channel)
{
    if (hasMultiView(header) && !multiView(header).empty() && !header.hasView())
        return Imf::viewFromChannelName(channel, multiView(header));
    return header.hasView() ? header.view() : "";
}

int place_of(std::vector<std::string> &views, const std::string &view)
{
    if (std::find(views.begin(), views.end(), view) == views.end())
        views.push_back(view);
    return int(std::find(views.begin(), views.end(), view) - views.begin());
}

void add_channel(ExrChannels &all, const Imf::Header &header, int part, const std::string &part_name,
                 const std::string &name, Imf::PixelType type)
{
    const size_t dot = name.rfind('.');
    const std::string view = view_of(header, name), pass = dot == name.npos ? part_name : name.substr(0, dot);
    const std::string stem = without_view(pass, view);
    nr_image_channel channel = {};
    channel.pass = all.texts.emplace_back(pass).c_str();
    channel.component = all.texts.emplace_back(name.substr(dot + 1)).c_str();
    channel.stem = all.texts.emplace_back(stem).c_str();
    channel.bare = dot == name.npos || stem.empty();
    channel.part = part;
    channel.view = view.empty() ? -1 : place_of(all.views, view);
    channel.type = type == Imf::HALF ? NR_F16 : NR_F32;
    channel.window = exr_window(header.dataWindow());
    all.listed.push_back(channel);
    all.stored_names.push_back(name);
}

} // namespace

nr_window exr_window(const Imath::Box2i &box)
{
    return {box.min.x, box.min.y, {uint32_t(box.size().x) + 1, uint32_t(box.size().y) + 1}};
}

bool exr_has_chroma(const Imf::Header &header)
{
    const Imf::ChannelList &all = header.channels();
    return all.findChannel("Y") && all.findChannel("RY") && all.findChannel("BY") && !all.findChannel("R") &&
           !all.findChannel("G") && !all.findChannel("B");
}

void ExrChannels::add_part(const Imf::Header &header, int part, bool is_only_part)
{
    const std::string part_name = is_only_part ? "" : header.name();
    const bool has_chroma = exr_has_chroma(header);
    if (fault_of(header) || (has_chroma && part > 0)) {
        unusable = has_chroma ? "luminance and chroma are read only in the first part" : fault_of(header);
        return;
    }
    if (hasMultiView(header))
        for (const std::string &view : multiView(header))
            place_of(views, view);
    for (auto each = header.channels().begin(); each != header.channels().end(); ++each) {
        const std::string name = each.name();
        if (has_chroma && (name == "Y" || name == "RY" || name == "BY"))
            add_channel(*this, header, part, part_name, name == "Y" ? "G" : name.substr(0, 1), Imf::HALF);
        else if (fault_of(each.channel()))
            unusable = fault_of(each.channel());
        else
            add_channel(*this, header, part, part_name, name, each.channel().type);
    }
}

const char *exr_text(const Imf::Header &header, const char *name)
{
    const auto *attribute = header.findTypedAttribute<Imf::StringAttribute>(name);
    return attribute ? attribute->value().c_str() : nullptr;
}

bool exr_read_primaries(const Imf::Header &header, nr_primaries *primaries)
{
    const char *id = exr_text(header, "colorInteropID");
    const Imf::Chromaticities *given = hasChromaticities(header) ? &chromaticities(header) : nullptr;
    if (!id && header.find("acesImageContainerFlag") != header.end())
        id = known_primaries[NR_ACES].interop_id;
    for (size_t i = 0; i < std::size(known_primaries); i++) {
        if (given ? given->red.equalWithAbsError(chromaticities_of(i).red, 0.002F) &&
                        given->green.equalWithAbsError(chromaticities_of(i).green, 0.002F)
                  : id && strcmp(id, known_primaries[i].interop_id) == 0) {
            *primaries = nr_primaries(i);
            return true;
        }
    }
    return !id && !given;
}

void exr_write_primaries(Imf::Header &header, nr_primaries primaries)
{
    if (primaries != NR_PRIMARIES_BT709)
        addChromaticities(header, chromaticities_of(primaries));
}
