/* A program of the library's first release. Each struct ends at a page that cannot be read, so a library that
 * looks past its struct_size crashes. */
#include <nrclient.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *before_guard_page(const void *value, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    return memcpy(pages + page - bytes, value, bytes);
}

int main(int argc, char **argv)
{
    nrc_options *options = before_guard_page(&(nrc_options)NRC_OPTIONS_INIT, sizeof *options);
    nrc_frame *frame = before_guard_page(&(nrc_frame)NRC_FRAME_INIT, sizeof *frame);
    nrc_result *result = before_guard_page(&(nrc_result)NRC_RESULT_INIT, sizeof *result);
    options->server.address = argv[argc - 1];
    options->width = options->height = 8;
    options->passes = 2;
    frame->controls = (nrc_controls){"natural", -1, 1, NAN, NAN, 0.25F, 0.75F};

    uint8_t pixels[256];
    nrc_session *session = NULL;
    int status = nrc_open(options, &session);
    frame->planes[0] = pixels;
    for (frame->index = 6; !status && frame->index <= 7; frame->index++) {
        for (int i = 0; i < 256; i++)
            pixels[i] = (uint8_t)(frame->index == 6 ? i : i ^ 1);
        status = nrc_process(session, frame, result);
    }
    if (status)
        fprintf(stderr, "%s\n", nrc_error());
    else
        fwrite(result->pixels, 1, nrc_describe(session)->frame_bytes, stdout);
    nrc_close(session);
    return status != 0;
}
