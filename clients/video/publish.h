/* Gives a finished result its name, or a sequence its names. */
#pragma once

#include "clients/video/output/target.h"
#include "clients/video/output_names.h"
#include "clients/video/work_folder.h"

#include <cjson/cJSON.h>

/* Checks the name of one file, or makes the folder of a sequence. */
int nr_prepare_place(const nr_target *target, const nr_output_names *names, const char *input,
                     nr_error *error);

/* Refuses if a file is in the way of any frame. It does nothing for one file. */
int nr_check_sequence_names(const nr_target *target, const nr_output_names *names, nr_error *error);

/* With no identity, the input was damaged: the work is not thrown away, and not passed off as whole either.
 */
int nr_publish_result(const nr_target *target, const nr_work_folder *folder, nr_output_names *names,
                      const cJSON *identity, nr_path *published, nr_error *error);
