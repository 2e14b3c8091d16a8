/* The engine's only entry: open a device, load a model onto it, make a stream, process frames.
 *
 * A device, and the networks and streams made from it, belong to one thread at a time. Close them in the
 * reverse of the order they were made in. Every close accepts NULL. A function that can fail returns 0 or a
 * negative errno value with a sentence in `error`. Nothing here prints or exits. */
#pragma once

#include "base/digest.h"
#include "base/frame.h"
#include "base/gpu_memory.h"

typedef struct nr_model nr_model;     /* weights in host memory, checked */
typedef struct nr_device nr_device;   /* a processor and its kernels */
typedef struct nr_network nr_network; /* a model, resident on a device */
typedef struct nr_stream nr_stream;   /* one sequence of frames, and its history */

/* Which network to take from a DLL. ANY prefers the large one. */
typedef enum nr_network_choice { NR_NETWORK_ANY, NR_NETWORK_LARGE, NR_NETWORK_SMALL } nr_network_choice;

/* A model either renders frames or makes those between them. */
typedef enum nr_purpose { NR_RENDERING, NR_INTERPOLATION, NR_ANY_PURPOSE } nr_purpose;

/* Opens any model of docs/models.md that serves the purpose. A file is mapped, and must not change while it
 * is open. NULL and "builtin" name the model that needs no file: a shallow network that removes noise, or
 * interpolation along the engine's own flow. */
int nr_model_open(const char *path, nr_purpose purpose, nr_network_choice choice, nr_model **model,
                  nr_error *error);

nr_purpose nr_model_purpose(const nr_model *model);

bool nr_is_builtin(const char *path);

void nr_model_close(nr_model *model);

/* What opening it had to change or ignore, or "". */
const char *nr_model_warning(const nr_model *model);

/* The SHA-256 of the weights' container, which is the same in any DLL that holds it. */
nr_sha256 nr_model_digest(const nr_model *model);

typedef enum nr_backend_kind {
    NR_BACKEND_AUTO,
    NR_BACKEND_CPU,
    NR_BACKEND_CUDA,
    NR_BACKEND_VULKAN
} nr_backend_kind;
const char *nr_backend_name(nr_backend_kind backend);

typedef enum nr_precision { NR_FAST, NR_EXACT } nr_precision;
const char *nr_precision_name(nr_precision precision);

enum { NR_MAX_THREADS = 256, NR_MAX_LISTED = 32, NR_MAX_KERNEL_SETS = 5, NR_MAX_IN_FLIGHT = 2 };

/* A device that could be opened. The CPU is one for each instruction set. */
typedef struct nr_device_listing {
    nr_backend_kind backend;
    char id[16];   /* a GPU's index, or the CPU's instruction set */
    char uuid[48]; /* empty for the CPU */
    char name[96];
    bool software;         /* a GPU in name only, which is used only if its backend is named */
    uint64_t memory_bytes; /* 0 for the CPU */
    const char *kernels[NR_MAX_KERNEL_SETS]; /* of a GPU in fast precision, best first, up to a NULL */
} nr_device_listing;

typedef struct nr_device_list {
    uint32_t count;
    nr_device_listing devices[NR_MAX_LISTED]; /* best first */
} nr_device_list;

/* Returns -ENOENT if the backend has no driver or no device here, or -ENODEV if they cannot be used. */
int nr_devices_list(nr_backend_kind backend, nr_device_list *list, nr_error *error);

/* NULL matches any. A UUID may be in either case, with or without the "GPU-" that nvidia-smi puts before it.
 */
bool nr_listing_matches(const nr_device_listing *listing, const char *name);

/* All zero is the default. */
typedef struct nr_device_options {
    nr_backend_kind backend;
    const char *device; /* a listing's id or UUID; NULL takes the best */
    uint32_t threads;   /* 0 takes every core that the process may use */
    nr_precision precision;
    const char *kernels; /* a GPU's fast kernels; NULL takes the best that pass their self-test */
} nr_device_options;

typedef struct nr_device_info {
    nr_backend_kind backend;
    nr_precision precision;
    uint32_t threads;      /* 0 on a GPU */
    const char *kernels;   /* NULL on the CPU */
    uint32_t in_flight;    /* frames that may be submitted before one is collected */
    bool convolves_halves; /* rather than floats */
    bool software;         /* as in its listing */
    char name[128];
    /* Whose memory it can import. The first is empty if it imports none, and the second if any driver's. */
    nr_uuid uuid, driver_uuid;
    nr_error warning; /* why something faster was passed over, or empty */
} nr_device_info;

/* Returns -ENODEV if the backend or device named is not there: only NR_BACKEND_AUTO falls back to another. A
 * GPU's kernels are tried against the CPU's first, and never used if they fail. */
int nr_device_open(const nr_device_options *options, nr_device **device, nr_error *error);
void nr_device_close(nr_device *device);
const nr_device_info *nr_device_describe(const nr_device *device);

/* As in "cpu (avx2, 2 threads), fast precision". */
typedef struct nr_device_text {
    char text[224];
} nr_device_text;
nr_device_text nr_device_format(const nr_device_info *info);

/* Makes the work in progress, and all later work, fail soon with -ECANCELED. Any thread may call this. */
void nr_device_cancel(nr_device *device);

/* Copies the weights to the device. The model may be closed afterwards. */
int nr_network_load(nr_device *device, const nr_model *model, nr_network **network, nr_error *error);
void nr_network_close(nr_network *network);

/* Bytes of device memory. */
typedef struct nr_footprint {
    uint64_t shared; /* by all streams of the size */
    uint64_t stream;
} nr_footprint;

/* What a stream runs. Both lie on one device. */
typedef struct nr_networks {
    nr_network *renderer;
    nr_network *interpolator; /* NULL is the built-in one */
} nr_networks;

/* Neither allocates anything on the device, and any thread may call them. */
uint64_t nr_network_bytes(const nr_network *network);
nr_footprint nr_stream_footprint(nr_networks networks, nr_size size, const nr_stream_settings *settings);

/* Allocates all that frames of `size` need. Streams of one size and renderer share their working memory,
 * unless their stream settings need different amounts. */
int nr_stream_open(nr_networks networks, nr_size size, const nr_stream_settings *settings, nr_stream **stream,
                   nr_error *error);
void nr_stream_close(nr_stream *stream);

/* Names the memory in which the stream's frames and outputs will lie, so that a GPU can copy them with no
 * staging. It must stay mapped until the stream is closed. Only the parts that frames use are pinned, and
 * what lies elsewhere or is refused by the driver is staged. Calls after the first change nothing. */
void nr_stream_register_memory(nr_stream *stream, void *start, size_t bytes);

/* Returns -ENOENT unless the memory belongs to this device and its driver. Any thread may call this. */
int nr_device_check_import(const nr_device *device, const nr_gpu_memory *exported, nr_error *error);

/* Imports memory once, until the stream is closed. The descriptor stays the caller's. Planes and outputs lie
 * in it if they point into the addresses from `start` on, which the host must never follow. Such a plane's
 * stride is a multiple of 16 unless it has no gaps, and an output has none and replaces no colour. Returns
 * -EINVAL if the driver refuses, which leaves the device as it was. */
int nr_stream_import_memory(nr_stream *stream, const nr_gpu_memory *exported, uint8_t **start,
                            nr_error *error);

int nr_stream_save(nr_stream *stream, nr_history *history, nr_error *error);

/* Returns -EINVAL for pixels that no stream could have saved. On failure the history stays as it was. */
int nr_stream_restore(nr_stream *stream, const nr_history *history, nr_error *error);

/* Stage 0 is the work around the network but for the flow, 1 the two blocks on the whole padded picture, and
 * 2 to 7 its six levels. The last is all the work for the pictures between frames. */
enum { NR_FRAME_STAGE = 0, NR_FLOW_STAGE = 8, NR_INTERPOLATION_STAGE, NR_TIMED_STAGES };

const char *nr_stage_name(int stage);

typedef struct nr_frame_report {
    nr_reset reset;
    double seconds;        /* from submitting to collecting */
    double device_seconds; /* without the copies to and from a GPU */
    double stage_seconds[NR_TIMED_STAGES];
    uint64_t pinned_bytes; /* of the stream's registered memory, so far */
} nr_frame_report;

/* Makes a GPU report its stages' times, which costs it a little. The CPU always does. */
void nr_stream_time_stages(nr_stream *stream);

/* Renders one frame into `output`, which has the colour's format. It is either the very same picture, or does
 * not overlap it. The output's size is the size rendered, and the colour and the guides are stretched to it.
 * The pictures of the frame's `between` are made too, and overlap nothing.
 * Nothing is allocated unless that size changes, or a GPU meets larger planes than before. On failure the
 * history stays as it was. `report` may be NULL. Returns 0, or:
 *   -EINVAL     something in the frame or the output is out of range
 *   -ENOMEM     the size changed, and the new one does not fit
 *   -ECANCELED  the device was cancelled
 *   -ENODEV     the device is lost, and every history on it */
int nr_stream_process(nr_stream *stream, const nr_frame *frame, const nr_picture *output,
                      nr_frame_report *report, nr_error *error);

/* The same in two halves, so that one frame's copies overlap the next one's work. Collecting completes the
 * output of the stream's oldest frame. Until then its planes must stay as they are, and its output must be
 * left alone. Submitting also returns -EBUSY if the device has its `in_flight` frames, or if the size changes
 * while this stream has any. */
int nr_stream_submit(nr_stream *stream, const nr_frame *frame, const nr_picture *output, nr_error *error);
int nr_stream_collect(nr_stream *stream, nr_frame_report *report, nr_error *error);

/* A warm-up and several passes run the network more than once for a frame, and so does each picture between
 * frames. These three start at most one run each, so that a scheduler can let other streams in between; the
 * bytes are the same. Starting and finishing are submitting and collecting, but may return NR_PAUSED. The
 * stream's oldest paused frame is then resumed until that returns 0, as a finished submitting does. If
 * finishing pauses, the frame has turned out to be a cut, and the frames behind it are paused too. A paused
 * frame does not count towards `in_flight`. */
enum { NR_PAUSED = 1 };
int nr_stream_start(nr_stream *stream, const nr_frame *frame, const nr_picture *output, nr_error *error);
int nr_stream_resume(nr_stream *stream, nr_error *error);
int nr_stream_finish(nr_stream *stream, nr_frame_report *report, nr_error *error);
