/* The commands of nr-model. Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

#include "base/program.h"
#include "engine/setup.h"

#include <cjson/cJSON.h>

int nr_command_inspect(int argc, char **argv);
int nr_command_export(int argc, char **argv);
int nr_command_synth(int argc, char **argv);
int nr_command_digests(int argc, char **argv);
int nr_command_drift(int argc, char **argv);
int nr_command_bench(int argc, char **argv);
int nr_command_devices(int argc, char **argv);
int nr_command_check(int argc, char **argv);

/* As --backend auto tries them. */
enum { NR_BACKEND_KINDS = 3 };
extern const nr_backend_kind nr_backends_in_order[NR_BACKEND_KINDS];

/* MODEL as an argument, with --network. Offsets into nr_engine_options. */
extern const nr_option nr_model_arguments[];

/* Prints a document and deletes it. */
int nr_print_json(cJSON *document, nr_error *error);

/* These print the warnings too. */
int nr_open_model(const nr_engine_options *options, nr_model **model, nr_error *error);
int nr_open_engine(nr_engine *engine, const nr_engine_options *options, nr_error *error);

/* As one file: the vendor's container for Neural Rendering, and safetensors for any other family. */
int nr_write_model(const nr_model *model, const char *path, nr_error *error);
