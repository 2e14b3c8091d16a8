/* Reads every channel of an EXR file and writes it again, with OpenEXR alone and on all cores: the yardstick
 * for nr-client batch. It does so FRAMES times, and prints the seconds that one took. */
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfThreading.h>
#include <chrono>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace
{

using Planes = std::map<std::string, std::vector<float>>;

void copy_frame(const char *from, const char *to, Planes &planes)
{
    Imf::InputFile input(from);
    const Imf::Header &header = input.header();
    const Imath::Box2i window = header.dataWindow();
    const Imath::V2i size = window.size() + Imath::V2i(1);
    Imf::FrameBuffer pixels;
    for (auto channel = header.channels().begin(); channel != header.channels().end(); ++channel) {
        std::vector<float> &plane = planes[channel.name()];
        plane.resize(size_t(size.x) * size_t(size.y));
        pixels.insert(channel.name(), Imf::Slice::Make(channel.channel().type, plane.data(), window));
    }
    input.setFrameBuffer(pixels);
    input.readPixels(window.min.y, window.max.y);

    Imf::OutputFile output(to, header);
    output.setFrameBuffer(pixels);
    output.writePixels(size.y);
}

} // namespace

int main(int count, char **words)
try {
    if (count != 4)
        throw std::invalid_argument("usage: exr_copy IN OUT FRAMES");
    const int frames = std::stoi(words[3]);
    Imf::setGlobalThreadCount(int(std::thread::hardware_concurrency()));
    Planes planes;
    copy_frame(words[1], words[2], planes);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < frames; i++)
        copy_frame(words[1], words[2], planes);
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / frames
              << '\n';
    return 0;
} catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
