/* libnrclient: sends frames to nr-server and receives them rendered.
 *
 *     cc app.c $(pkg-config --cflags --libs nrclient)
 *
 * A session is one stream of frames with its own history and its own connection. One thread at a time may use
 * it. Functions return 0 or a negative errno value, and then nrc_error() says why. The library never prints,
 * exits or raises a signal. Words in quotes are those of docs/protocol.md; NULL takes the default, which is
 * listed first.
 *
 * Start each struct that has an _INIT from it. Only a struct that begins with `struct_size` ever grows, at
 * its end and past its padding; those that lie inside one are frozen. New settings need no member: they go in
 * `settings`. */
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

/* RGB and RGBA are interleaved. The others are planar, in the order Y, Cb, Cr, alpha. */
typedef struct nrc_format {
    const char *layout; /* "rgba", "rgb", "grey", "yuv", "yuva" */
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
    const char *view;       /* "result", "side-by-side", "split", "difference", "flow", "confidence" */
    int warmup, passes;
    float scene_cut, processing_scale, detail_strength, colour_strength, transfer_strength, paper_white;

    /* Any stream settings, as in "passes=2 view=split", over the members above. */
    const char *settings;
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
 *   -EMSGSIZE      the frames are over one of its limits */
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

/* An optional plane of interleaved samples. With no data there is none. Zeros take the defaults. */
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

/* The history and the controls, as bytes for a session of the same size, model, passes and scale on any
 * daemon. Free them. */
int nrc_save(nrc_session *session, void **state, size_t *bytes);
int nrc_restore(nrc_session *session, const void *state, size_t bytes);

/* A daemon's status as JSON text. Free it. This never starts a private server. */
int nrc_status(const nrc_server *server, char **json);

#ifdef __cplusplus
}
#endif

#endif
