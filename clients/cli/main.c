#include "clients/cli/commands.h"

const nr_option nr_server_options[] = {
    {"--server", "unix:PATH|tcp:HOST:PORT", nr_read_text, offsetof(nrc_server, address),
     .help = "default: the user's daemon, or the system's"},
    {"--key-file", "FILE", nr_read_text, offsetof(nrc_server, key_file), .help = "the daemon's key, for TCP"},
    {0},
};

int nr_client_result(int status, nr_error *error)
{
    if (status)
        nr_error_set(error, "%s", nrc_error());
    return status == -EPIPE || status == -ENODEV || status == -ECANCELED ? -ECONNABORTED : status;
}

int main(int argc, char **argv)
{
    static const nr_command commands[] = {
        {"stream", nr_command_stream, "render Y4M or raw frames from stdin to stdout"},
        {"status", nr_command_status, "show a daemon's devices, models and sessions"},
        {"bundle", nr_command_bundle, "compare with frames captured from the vendor's runtime"},
        {0},
    };
    return nr_program_run("nr-client", commands, argc, argv);
}
