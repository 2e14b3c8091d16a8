/* Blocking reads and writes on any kind of descriptor: files, pipes and sockets, non-blocking or not. */
#pragma once

#include "media/input.h"

typedef struct nr_descriptor_source {
    int fd;
    int stop; /* once this descriptor is readable, reads fail with -ECANCELED; or -1 */
} nr_descriptor_source;

/* For nr_input, with an nr_descriptor_source. */
nr_read_function nr_read_descriptor;

/* Returns 0 or a negative errno value. */
int nr_write_all(int fd, const void *data, size_t bytes);

/* A larger pipe means fewer wake-ups for each frame. It does nothing to other descriptors. */
void nr_enlarge_pipe(int fd);
