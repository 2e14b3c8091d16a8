/* Renders ten frames of a fade. Build it with: cc fade.c $(pkg-config --cflags --libs nrclient) */
#include <nrclient.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    nrc_options options = NRC_OPTIONS_INIT;
    options.server.address = argc > 1 ? argv[1] : "auto";
    options.width = 160;
    options.height = 90;
    nrc_session *session = NULL;
    int status = nrc_open(&options, &session);

    nrc_frame frame = NRC_FRAME_INIT;
    nrc_result result = NRC_RESULT_INIT;
    for (; status == 0 && frame.index < 10; frame.index++) {
        void *rgba = nrc_buffer(session);
        memset(rgba, 25 * (int)frame.index, nrc_describe(session)->frame_bytes);
        frame.planes[0] = rgba;
        status = nrc_process(session, &frame, &result);
        if (status == 0)
            printf("frame %u: red %d, %.1f ms\n", result.index, *(const unsigned char *)result.pixels,
                   result.render_ms);
    }
    if (status != 0)
        fprintf(stderr, "%s\n", nrc_error());
    nrc_close(session);
    return status != 0;
}
