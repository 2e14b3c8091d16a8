/* From the options that every program shares to a model on a device. */
#pragma once

#include "base/options.h"
#include "engine/engine.h"

/* All zero is the default. */
typedef struct nr_engine_options {
    const char *model; /* a path, or "builtin" or NULL */
    nr_network_choice network;
    nr_device_options device;
    const char *interpolation_model; /* as `model` */
} nr_engine_options;

/* Offsets into nr_engine_options: the model's options, the interpolation model's, and the device's. */
extern const nr_option nr_model_options[], nr_interpolation_model_options[], nr_device_option_table[];

typedef struct nr_engine {
    nr_device *device;
    nr_networks networks;
    size_t warning_count;
    nr_error warnings[3]; /* for the user: of the device, and of each model */
} nr_engine;

/* Close it on failure too. */
int nr_engine_open(nr_engine *engine, const nr_engine_options *options, nr_error *error);
void nr_engine_close(nr_engine *engine);
