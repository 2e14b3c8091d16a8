/* Renders the videos and stills of a folder. */
#pragma once

#include "clients/video/transcode.h"

bool nr_is_folder(const char *path);

/* `extension` may be NULL. A bad file does not stop the others, but a server that has gone does. */
int nr_transcode_folder(nr_video_job *job, const char *input, const char *output, const char *extension,
                        nr_error *error);
