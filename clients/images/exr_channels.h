/* What an OpenEXR header's channels and attributes mean. */
#pragma once

extern "C" {
#include "clients/images/exr.h"
}

#include <ImfChannelList.h>
#include <ImfHeader.h>
#include <deque>
#include <string>
#include <vector>

struct ExrChannels {
    std::vector<nr_image_channel> listed;
    std::vector<std::string> stored_names; /* of those listed */
    std::vector<std::string> views;
    std::deque<std::string> texts; /* that the list points into */
    const char *unusable = nullptr;

    void add_part(const Imf::Header &header, int part, bool is_only_part);
};

nr_window exr_window(const Imath::Box2i &box);

/* Whether the colour is stored as luminance, and two differences at half the size. */
bool exr_has_chroma(const Imf::Header &header);

/* Returns false for primaries that are given and not known. */
bool exr_read_primaries(const Imf::Header &header, nr_primaries *primaries);
void exr_write_primaries(Imf::Header &header, nr_primaries primaries);

const char *exr_text(const Imf::Header &header, const char *name);
