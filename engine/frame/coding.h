/* The constants that relate a format's samples to RGB. */
#pragma once

#include "engine/frame/submission.h"

colour_coding nr_colour_coding(const nr_format *format);
light_coding nr_light_coding(const nr_format *format, const nr_stream_settings *settings);

/* The largest sample that passes for black. */
float nr_black_level(const nr_format *format, const colour_coding *coding);
