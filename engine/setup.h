/* From the options that every program shares to a model on a device. */
#pragma once

#include "base/options.h"
#include "engine/engine.h"

/* All zero is the default. */
typedef struct nr_engine_options {
    const char *model; /* a path, or "builtin" or NULL */
    nr_network_choice network;
    nr_device_options device;
} nr_engine_options;

/* Offsets into nr_engine_options: the model's options, and the device's. */
extern const nr_option nr_model_options[], nr_device_option_table[];

typedef struct nr_engine {
    nr_device *device;
    nr_network *network;
} nr_engine;

bool nr_engine_uses_builtin(const nr_engine_options *options);
int nr_engine_open_model(const nr_engine_options *options, nr_model **model, nr_error *error);

/* Close it on failure too. */
int nr_engine_open(nr_engine *engine, const nr_engine_options *options, nr_error *error);
void nr_engine_close(nr_engine *engine);

const char *nr_precision_name(nr_precision precision);

/* As in "cpu (avx2, 2 threads), fast precision". */
typedef struct nr_device_text {
    char text[224];
} nr_device_text;
nr_device_text nr_device_format(const nr_device_info *info);

/* Says on stderr why something faster was passed over, if it was. nr_engine_open does this itself. */
void nr_device_warn(const nr_device_info *info);
