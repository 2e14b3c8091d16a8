#include "clients/common/server.h"

#include "clients/common/convert.h"
#include "clients/lib/connect.h"
#include "clients/lib/private_server.h"
#include "clients/lib/session.h"

#include <string.h>

enum { MOST_THREADS = 256 };

const nr_option nr_server_options[] = {
    {"--server", "unix:PATH|tcp:HOST:PORT", nr_read_text, offsetof(nrc_server, address),
     .help = "the daemon to use (default: $NR_SERVER, or else the user's daemon, or the system's)"},
    {"--key-file", "FILE", nr_read_text, offsetof(nrc_server, key_file),
     .help = "a copy of the daemon's key, for TCP (default: $NR_SERVER_KEY_FILE)"},
    {0},
};

/* These two check a value, and keep it as text for nr-server. */
static bool read_word(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    return nr_read_choice(option, text, &(int){0}, wanted) && nr_read_text(option, text, field, wanted);
}

static bool read_digits(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    return nr_read_count(option, text, &(uint32_t){0}, wanted) && nr_read_text(option, text, field, wanted);
}

#define AT(place) offsetof(nr_server_choice, engine[NR_ENGINE_##place])

const nr_option nr_engine_choice_options[] = {
    {"--model", "PATH|NAME", nr_read_text, AT(MODEL),
     .help = "your nvngx_dlssnr.dll, a file or package made from it, or builtin, which removes noise; or a "
             "model's name in "
             "the settings (default: the first there, or else builtin)"},
    {"--interpolation-model", "PATH|NAME", nr_read_text, AT(INTERPOLATION_MODEL),
     .help =
         "your nvngx_dlssg.dll, its Linux library or a file made from either, or builtin, which follows "
         "the motion that it finds; or its name in the settings (default: the first there, or else builtin)"},
    {"--device", "NAME", nr_read_text, AT(DEVICE),
     .help = "a GPU's index or UUID, from nr-model devices; or a device's name in the settings"},
    {"--network", "large|small", read_word, AT(NETWORK),
     .help = "which network to take from a DLL that has both (default large)"},
    {"--backend", "auto|cpu|cuda|vulkan", read_word, AT(BACKEND),
     .help = "where to run; auto, the default, takes a GPU that works, or else the CPU"},
    {"--threads", "N", read_digits, AT(THREADS),
     .help = "how many threads to use on the CPU (default 0, which is every core)", .high = MOST_THREADS},
    {"--precision", "fast|exact", read_word, AT(PRECISION),
     .help = "exact gives the same bits on every device, and is several times slower"},
    {"--kernels", "NAME", nr_read_text, AT(KERNELS),
     .help = "which of a GPU's sets of fast kernels to use; nr-model devices lists them"},
    {0},
};

/* The first engine option from `from` on that was given, or NR_ENGINE_OPTIONS. */
static int first_given(const nr_server_choice *choice, int from)
{
    while (from < NR_ENGINE_OPTIONS && !choice->engine[from])
        from++;
    return from;
}

int nr_server_choice_check(const nr_server_choice *choice, nr_error *error)
{
    int given = first_given(choice, NR_ENGINE_NETWORK);
    if (nr_names_daemon(&choice->server) && given < NR_ENGINE_OPTIONS)
        return nr_fail(error, -EINVAL,
                       "%s is the daemon's to set; choose with --model NAME and --device NAME",
                       nr_engine_choice_options[given].name);
    return 0;
}

/* Whether it is absent, or can only be a name in the settings. */
static bool suits_daemon(const char *model)
{
    return !model || !(strchr(model, '/') || nr_names_model_file(model));
}

bool nr_wants_private_server(const nr_server_choice *choice)
{
    nrc_server server = nr_resolve_server(&choice->server);
    if (nr_names_daemon(&choice->server) || first_given(choice, 0) == NR_ENGINE_OPTIONS)
        return nr_is_address(&server, "private");
    /* The daemon of NR_SERVER takes models that can only be its names. */
    bool are_names = first_given(choice, 0) < NR_ENGINE_DEVICE &&
                     suits_daemon(choice->engine[NR_ENGINE_MODEL]) &&
                     suits_daemon(choice->engine[NR_ENGINE_INTERPOLATION_MODEL]);
    return !(are_names && nr_names_daemon(&server) &&
             first_given(choice, NR_ENGINE_NETWORK) == NR_ENGINE_OPTIONS);
}

int nr_client_result(int status, nr_error *error)
{
    if (status)
        nr_error_set(error, "%s", nrc_error());
    return status == -EPIPE || status == -ENODEV || status == -ECANCELED ? -ECONNABORTED : status;
}

static int open_privately(const nr_server_choice *choice, const nrc_options *options, nrc_session **session)
{
    const char *arguments[2 * NR_ENGINE_OPTIONS + 1] = {0}, **next = arguments;
    _Static_assert(2 * NR_ENGINE_OPTIONS <= NR_MAX_SERVER_ARGUMENTS, "all reach the server");
    for (int i = 0; (i = first_given(choice, i)) < NR_ENGINE_OPTIONS; i++) {
        *next++ = nr_engine_choice_options[i].name;
        *next++ = choice->engine[i];
    }
    return nr_open_privately(options, arguments, session);
}

int nr_open_session(const nr_server_choice *choice, nrc_options options, const nr_format *format,
                    nr_size size, const nr_stream_settings *settings, nrc_session **session, nr_error *error)
{
    nr_settings_text text;
    nr_convert_stream(&options, format, size, settings, &text);
    options.server = choice->server;
    if (!options.server.address && !choice->needs_daemon)
        options.server.address = "auto";
    options.model = choice->engine[NR_ENGINE_MODEL];
    options.interpolation_model = choice->engine[NR_ENGINE_INTERPOLATION_MODEL];
    if (choice->engine[NR_ENGINE_DEVICE])
        options.device = choice->engine[NR_ENGINE_DEVICE];
    int status = *session                          ? nrc_reopen(*session, &options)
                 : nr_wants_private_server(choice) ? open_privately(choice, &options, session)
                                                   : nrc_open(&options, session);
    return nr_client_result(status, error);
}

void nr_announce_session(const nrc_session *session, nr_size size, const nr_stream_options *options)
{
    const nrc_info *info = nrc_describe(session);
    if (!options->quiet)
        nr_say("%ux%u frames on %s, through %s", size.width, size.height, info->description,
               info->private_server ? "a private server" : "the daemon");
    if (info->builtin)
        nr_announce_builtin(options);
}

void nr_close_session(nrc_session *session)
{
    nrc_close(session);
    nr_private_stop_all();
}
