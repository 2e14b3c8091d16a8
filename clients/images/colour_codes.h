/* The numbers by which ITU-T H.273 names primaries and curves, as PNG, HEIF and FFmpeg use them. */
#pragma once

#include "base/picture.h"

static inline nr_primaries nr_primaries_of_code(unsigned code)
{
    return code == 9 ? NR_PRIMARIES_BT2020 : code == 11 || code == 12 ? NR_PRIMARIES_P3 : NR_PRIMARIES_BT709;
}

static inline uint8_t nr_code_of_primaries(nr_primaries primaries)
{
    return primaries == NR_PRIMARIES_BT2020 ? 9 : primaries == NR_PRIMARIES_P3 ? 12 : 1;
}

static inline nr_transfer nr_transfer_of_code(unsigned code)
{
    return code == 8 ? NR_LINEAR : code == 16 ? NR_PQ : code == 18 ? NR_HLG : NR_SDR;
}

static inline uint8_t nr_code_of_transfer(nr_transfer transfer)
{
    return transfer == NR_LINEAR ? 8 : transfer == NR_PQ ? 16 : transfer == NR_HLG ? 18 : 13;
}
