/* The constants that relate a format's samples to RGB. */
#pragma once

#include "engine/frame/job.h"

colour_coding nr_colour_coding(const nr_format *format);
