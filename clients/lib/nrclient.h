/* libnrclient: sends frames to nr-server and receives them rendered.
 *
 *     cc app.c $(pkg-config --cflags --libs nrclient)
 *
 * A session is one stream of frames with its own history and its own connection. One thread at a time may use
 * it. Functions return 0 or a negative errno value, and then nrc_error() says why. The library never prints,
 * exits or raises a signal. Words in quotes are those of docs/protocol.md; NULL takes the default, which is
 * listed first.
 *
 * Start each struct that has an _INIT from it. Only nrc_info and the structs that begin with `struct_size`
 * ever grow, at their end and past their padding; those that lie inside one are frozen. New settings need no
 * member: they go in `settings`. */
#ifndef NRCLIENT_H
#define NRCLIENT_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nrc_session nrc_session;

/* One sentence about this thread's last failure. */
const char *nrc_error(void);

/* The library's version, as in "0.2.0". */
const char *nrc_version(void);

typedef struct nrc_server {
    /* "unix:PATH", "tcp:HOST:PORT", "fd:N" for a connected socket, which is duplicated, or one of:
     *   NULL       the user's daemon, or else the system's
     *   "auto"     the same, or if neither is running, a private server
     *   "private"  a child process, which the sessions of this process and model share
     * The variable NR_SERVER, if it is set, stands in for NULL and "auto". */
    const char *address;
    const char *key_file; /* for TCP; NULL takes the variable NR_SERVER_KEY_FILE */
    int timeout_ms; /* for connecting to a daemon and for its first answers; 0 is a minute, -1 for ever */
} nrc_server;

/* RGB, RGBA and BGRA are interleaved. The others are planar, in the order Y, Cb, Cr, alpha. */
typedef struct nrc_format {
    const char *layout; /* "rgba", "bgra", "rgb", "grey", "yuv", "yuva" */
    const char *sample; /* "u8", "u16", "f16", "f32" */
    uint32_t bits;      /* in use of a "u16"; 0 is all */
    bool premultiplied;
    const char *subsampling; /* "444", "422", "420", "411", "440", "410" */
    const char *siting;      /* "left", "centre", "top-left" */
    const char *matrix;      /* "bt709", "bt601", "bt2020" */
    const char *range;       /* "limited", "full" */
    const char *transfer;    /* "srgb" for any SDR curve, "linear", "pq", "hlg" */
    const char *primaries;   /* "bt709", "bt2020", "p3", "acescg", "aces" */
} nrc_format;

typedef enum nrc_transport {
    NRC_AUTO,   /* shared memory where the daemon offers it, and otherwise plain */
    NRC_PLAIN,  /* pixels go through the socket */
    NRC_ZSTD,   /* and are compressed, which suits a slow network */
    NRC_SHARED, /* shared memory, or failure */
} nrc_transport;

typedef struct nrc_options {
    size_t struct_size;
    nrc_server server;
    uint32_t width, height;
    nrc_format format;
    /* Their names in the server's settings; NULL leaves the choice to it. With "auto" and "private", the
     * model may also be a path, which a private server then loads. */
    const char *model, *device;
    bool live;        /* served before batch sessions */
    double late_ms;   /* live: drop a frame that has waited this long, if a newer one waits; or -1 */
    uint32_t credits; /* frames in flight; 0 is the daemon's default */
    nrc_transport transport;

    /* The stream settings, which docs/frame.md describes. NULL and -1 take the daemon's defaults. */
    const char *motion;     /* for frames with no motion plane: "auto", "zero" */
    const char *black_bars; /* "keep", "render" */
    const char *view; /* "result", "side-by-side", "split", "difference", "flow", "confidence", "mask" */
    int warmup, passes;
    float scene_cut, processing_scale, detail_strength, colour_strength, transfer_strength, paper_white;

    /* Any stream settings, as in "passes=2 view=split", over the members above. With "interpolate=N", a frame
     * may ask for up to N - 1 pictures before its own; "no_render=true" leaves its own as it is. */
    const char *settings;

    const char *interpolation_model; /* a name or a path, as `model` is */
} nrc_options;

#define NRC_OPTIONS_INIT                                                                                \
    {                                                                                                   \
        .struct_size = sizeof(nrc_options), .late_ms = -1, .warmup = -1, .passes = -1, .scene_cut = -1, \
        .processing_scale = -1, .detail_strength = -1, .colour_strength = -1, .transfer_strength = -1,  \
        .paper_white = -1                                                                               \
    }

/* Connects and opens a session. It blocks. Returns 0, or:
 *   -ECONNREFUSED  no daemon answers
 *   -EACCES        this user may not use the daemon
 *   -EKEYREJECTED  the daemon has another key
 *   -ENOENT        it has no such model or device
 *   -EBUSY         it is at one of its limits; a later try may succeed
 *   -EMSGSIZE      the frames are over one of its limits
 *   -ENOTSUP       it is too old to interpolate, or for "bgra" */
int nrc_open(const nrc_options *options, nrc_session **session);

/* Starts afresh with other options on the same connection, so their `server` is not used; only a private
 * server that is asked for another model or device is replaced. Frames in flight are waited for and thrown
 * away. After a failure the session can only be reopened or closed. */
int nrc_reopen(nrc_session *session, const nrc_options *options);

/* Frames in flight are thrown away. Accepts NULL. */
void nrc_close(nrc_session *session);

typedef struct nrc_info {
    const char *model, *model_sha256;
    const char *device, *description;
    bool builtin; /* the model is the restoration model that comes with nr-server */
    bool shared_memory;
    uint32_t credits;
    size_t frame_bytes;    /* of a picture with no gaps between its rows and planes */
    const char *precision; /* "fast" or "exact" */
    bool private_server;
    const char *interpolation_model, *interpolation_model_sha256; /* "" unless the session interpolates */
    uint32_t interpolate;    /* the most pictures that one frame gives, its own included */
    const char *device_uuid; /* of the GPU whose memory it can attach, or "" */
} nrc_info;

/* It lasts until the session is closed or reopened. */
const nrc_info *nrc_describe(const nrc_session *session);

/* The next thing that the user should be told, or NULL: that a private server was started, or that the model
 * ignores a control that was sent. Each comes once in a process, and lasts until the next call. */
const char *nrc_notice(nrc_session *session);

/* Whether a key belongs in a frame's `settings`, rather than in the options'. */
bool nrc_is_control(const char *key);

/* Controls stay in force until they are changed. What is left as in NRC_CONTROLS_INIT does not change. */
typedef struct nrc_controls {
    const char *profile; /* "standard", "natural", "cinematic", "neutral"; resets all the others first */
    int style_index, auto_mask;
    float local_tone, local_structure, skin_structure, intensity;
} nrc_controls;

#define NRC_CONTROLS_INIT                \
    {                                    \
        NULL, -1, -1, NAN, NAN, NAN, NAN \
    }

/* A Vulkan allocation that was exported as VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT. It is not a
 * dedicated one, and has the size and a type that a buffer for transfers requires. */
typedef struct nrc_gpu_memory {
    size_t struct_size;
    int descriptor;                           /* stays the caller's, who may close it afterwards */
    uint32_t memory_type;                     /* its memoryTypeIndex */
    uint64_t bytes;                           /* and its allocationSize */
    uint8_t device_uuid[16], driver_uuid[16]; /* of VkPhysicalDeviceIDProperties */
} nrc_gpu_memory;

#define NRC_GPU_MEMORY_INIT                                     \
    {                                                           \
        .struct_size = sizeof(nrc_gpu_memory), .descriptor = -1 \
    }

/* The parts of a frame that lie in the session's GPU memory, as offsets into it. -1 leaves a part in the
 * host's. The strides and the guides' other members apply as ever, and a stride with gaps is a multiple
 * of 16. */
typedef struct nrc_gpu_frame {
    size_t struct_size;
    /* A sync file that is signalled when the planes are ready, as vkGetSemaphoreFdKHR gives for
     * VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT, or an eventfd. It stays the caller's. -1 says that they
     * are ready now. */
    int fence;
    int64_t colour; /* its planes follow one another */
    int64_t motion, depth, mask, confidence;
    int64_t output; /* it is whole once its result has been received, whose `pixels` are then NULL */
} nrc_gpu_frame;

#define NRC_GPU_FRAME_INIT                                \
    {                                                     \
        sizeof(nrc_gpu_frame), -1, -1, -1, -1, -1, -1, -1 \
    }

/* An optional plane of interleaved samples. With no data and no place in GPU memory there is none. Zeros take
 * the defaults. */
typedef struct nrc_guide {
    const void *data;
    const char *sample; /* "f32", "f16", "u16", "u8" */
    uint32_t channels;  /* at least 2 for motion, 3 for a mask and 1 otherwise */
    uint32_t width, height;
    size_t stride;    /* in bytes */
    uint32_t rect[4]; /* x, y, width and height of the part to use */
} nrc_guide;

typedef struct nrc_frame {
    size_t struct_size;
    uint32_t index; /* anything but the last index plus 1 drops the history */
    bool reset;     /* drop the history */
    nrc_controls controls;

    /* Of the session's size and format. A stride of 0 means no gaps, and a NULL plane follows the one before.
     */
    const void *planes[4];
    size_t strides[4];

    nrc_guide motion, depth, mask, confidence;
    const char *motion_units; /* "pixel", "uv" */
    float motion_scale[2];
    float jitter[2]; /* the previous frame's minus this one's, in pixels */
    bool closest_depth, depth_inverted;

    /* Any controls, as in "intensity=0.5 auto_mask=true", over those of `controls`. */
    const char *settings;

    /* The pictures to make between the last frame's result and this one's: fewer than the session's
     * `interpolate`, each at a phase above 0, which is the last frame, and below 1. Nothing is blended across
     * a reset or a cut: a phase below 0.5 then repeats the last result, and any other this one. So do all
     * phases of the first frame. */
    const float *phases;
    size_t phase_count;

    const nrc_gpu_frame *gpu; /* or NULL */
} nrc_frame;

#define NRC_FRAME_INIT                                                                            \
    {                                                                                             \
        .struct_size = sizeof(nrc_frame), .controls = NRC_CONTROLS_INIT, .motion_scale = { 1, 1 } \
    }

typedef struct nrc_result {
    size_t struct_size;
    uint32_t index;
    bool dropped;       /* it was late, and has no pixels */
    const void *pixels; /* frame_bytes of them, which last until the next result is received */
    const char
        *reset; /* why it had no history: "first-frame", "requested", "index" or "scene-cut"; or NULL */
    double wait_ms, render_ms;
    uint32_t waited_for; /* frames of other sessions */

    /* A picture of frame_bytes for each of the frame's phases, in their order. `pixels` follows the last, and
     * is the same address if there is none. */
    const void *between;
    size_t between_count;
} nrc_result;

#define NRC_RESULT_INIT                   \
    {                                     \
        .struct_size = sizeof(nrc_result) \
    }

/* Room for the next frame's pixels, with no gaps. Sent as planes[0], they are not copied. NULL when the
 * session has no credit left. */
void *nrc_buffer(nrc_session *session);

/* Queues one frame without blocking. The pixels are copied. Returns 0, or:
 *   -EAGAIN  nothing was queued; receive a result, then try again
 *   -EINVAL  the frame is not valid
 *   -EPIPE   the server is gone, and the history with it */
int nrc_send(nrc_session *session, const nrc_frame *frame);

/* Takes the oldest frame's result, waiting up to `timeout_ms`: 0 does not block, and -1 waits for ever. It
 * also goes on sending what is queued, so call it until -EAGAIN before a long pause. Returns 0, or:
 *   -EAGAIN   no result yet
 *   -ENODATA  no frame is in flight
 *   -EPIPE    the server is gone, and the history with it
 * or the failure of that one frame, whose index is in `result`. The history is then as it was before it. */
int nrc_receive(nrc_session *session, nrc_result *result, int timeout_ms);

/* Readable when nrc_receive has something to do. Poll it, but do not read or close it. */
int nrc_descriptor(const nrc_session *session);

/* The rest block. Those with a session return -EINPROGRESS if it has frames in flight. */

/* Sends one frame and receives its result. */
int nrc_process(nrc_session *session, const nrc_frame *frame, nrc_result *result);

/* Lets frames lie in a GPU's memory, until the session is closed or reopened. Returns 0, or:
 *   -ENOTSUP   the server is elsewhere or too old, or runs on another device or driver
 *   -EINVAL    the descriptor, the size or the type is wrong, or the session has such memory already
 *   -EMSGSIZE  it is over the daemon's limit
 * After those the session goes on, and frames in the host's memory give the same bytes. */
int nrc_attach_gpu_memory(nrc_session *session, const nrc_gpu_memory *memory);

/* The history and the controls, as bytes for a session of the same size, model, passes, scale and no_render
 * on any daemon. Free them. */
int nrc_save(nrc_session *session, void **state, size_t *bytes);
int nrc_restore(nrc_session *session, const void *state, size_t bytes);

/* A daemon's status as JSON text. Free it. This never starts a private server. */
int nrc_status(const nrc_server *server, char **json);

#ifdef __cplusplus
}
#endif

#endif
