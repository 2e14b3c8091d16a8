/* The inside of devices and networks, and the plans that a network's streams share. */
#pragma once

#include "engine/backend.h"
#include "engine/families/family.h"

struct nr_device {
    const nr_backend *backend;
    void *state;
    nr_device_info info;
    bool slot_taken[NR_MAX_IN_FLIGHT];
    size_t pinnable_bytes;            /* of host memory, beyond what is pinned */
    nr_network *builtin_interpolator; /* once a stream that names none has needed it */
};

/* Opens a device as a backend does, with no self-test. */
int nr_device_open_untested(const nr_device_options *options, nr_device **device, nr_error *error);

typedef struct nr_plan nr_plan;

struct nr_network {
    const nr_family *family;
    nr_device *device;
    const nr_backend *backend;
    size_t bytes; /* of the device's memory */
    nr_plan *plans;

    nr_buffer buffer; /* the weights of a family that is made of passes */

    /* The transformer's. */
    void *weights;
    nr_depths depths;
    float blend_scale;
    bool is_conditioned;
};

/* Fills the network's buffer. */
int nr_network_upload(nr_network *network, void *weights, size_t bytes, nr_error *error);

/* Makes the interpolator ready to run, and the built-in one if there is none. */
int nr_prepare_interpolator(nr_networks *networks, nr_error *error);

struct nr_plan {
    nr_network *network;
    nr_plan *next;
    uint32_t users;
    uint64_t submissions; /* so far; each overwrites the surfaces, and perhaps a slot */
    void *state;
    nr_buffer surfaces;
    size_t surface_bytes;
    nr_graph graph;
};

/* The plan for a checked size and stream settings, made on first use and shared. */
int nr_plan_acquire(nr_networks networks, nr_size size, const nr_stream_settings *settings, nr_plan **plan,
                    nr_error *error);

/* A private plan on a probing graph. */
int nr_plan_for_probe(nr_network *network, nr_size size, nr_size padded, nr_plan **plan, nr_error *error);

void nr_plan_release(nr_plan *plan);
