/* OpenEXR's streams, over memory. */
#pragma once

extern "C" {
#include "base/file.h"
}

#include <Iex.h>
#include <ImfIO.h>
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

class ExrSource : public Imf::IStream
{
  public:
    explicit ExrSource(nr_mapping bytes) : IStream("frame"), file(bytes)
    {
    }

    bool read(char *to, int count) override
    {
        if (position > file.bytes || size_t(count) > file.bytes - position)
            throw Iex::InputExc("It ends early.");
        memcpy(to, file.data + position, size_t(count));
        position += size_t(count);
        return position < file.bytes;
    }

    uint64_t tellg() override
    {
        return position;
    }
    void seekg(uint64_t to) override
    {
        position = to;
    }

  private:
    nr_mapping file;
    size_t position = 0;
};

class ExrSink : public Imf::OStream
{
  public:
    explicit ExrSink(bool keeping) : OStream("frame"), keeps(keeping)
    {
    }
    ~ExrSink() override
    {
        free(file.data);
    }

    void write(const char *from, int count) override
    {
        size_t end = position + size_t(count);
        if (keeps && end > room) {
            void *larger = realloc(file.data, 2 * end);
            if (!larger)
                throw std::bad_alloc();
            file.data = static_cast<uint8_t *>(larger);
            room = 2 * end;
        }
        if (keeps)
            std::copy_n(from, count, file.data + position);
        position = end;
        file.bytes = std::max(file.bytes, end);
    }

    uint64_t tellp() override
    {
        return position;
    }
    void seekp(uint64_t to) override
    {
        position = to;
    }
    nr_mapping release()
    {
        return std::exchange(file, {});
    }

  private:
    bool keeps;
    nr_mapping file = {};
    size_t position = 0, room = 0;
};
