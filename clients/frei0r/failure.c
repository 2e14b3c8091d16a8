#include "clients/frei0r/failure.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STRIPE_PIXELS = 16 };

/* RGBA, from the low byte up. */
#define MAGENTA 0xffff00ffU
#define BLACK 0xff000000U

static atomic_ulong failed_frames;
static pid_t failed_process;

/* glibc lets a handler exit again: the remaining handlers run, and the last status counts. */
static void fail_at_exit(int status, void *unused)
{
    (void)unused;
    if (status != 0 || getpid() != failed_process)
        return;
    fprintf(stderr, "nr-server: %lu frames were not rendered, and are stripes\n",
            (unsigned long)failed_frames);
    exit(1);
}

void nr_fail_frame(uint32_t *pixels, uint32_t width, uint32_t height)
{
    if (failed_frames++ == 0) {
        failed_process = getpid();
        on_exit(fail_at_exit, NULL);
    }
    for (uint32_t y = 0; y < height; y++)
        for (uint32_t x = 0; x < width; x++)
            *pixels++ = (x + y) / STRIPE_PIXELS % 2 ? BLACK : MAGENTA;
}

void nr_withdraw_state(nr_published_state *state)
{
    if (state->mapping)
        munmap(state->mapping, 1);
    *state = (nr_published_state){0};
}

void nr_publish_state(nr_published_state *state, const char *word, const char *detail)
{
    nr_published_state next = {0};
    snprintf(next.name, sizeof next.name, "nr-server: %s %s", word, detail);
    if (strcmp(next.name, state->name) == 0)
        return;
    int fd = memfd_create(next.name, MFD_CLOEXEC);
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    close(fd);
    next.mapping = mapping == MAP_FAILED ? NULL : mapping;
    nr_withdraw_state(state);
    *state = next;
}
