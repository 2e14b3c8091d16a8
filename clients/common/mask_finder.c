/* clients/python/nr_masks/serve.py is the other end, and describes the messages. */
#include "clients/common/mask_finder.h"

#include "base/util.h"
#include "clients/common/mask_answers.h"
#include "clients/lib/private_server.h"
#include "media/descriptor.h"
#include "protocol/names.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROTOCOL "1"

enum { CHANNELS = 3, SEND_BUFFER_BYTES = 1 << 20 };

static const char *const kind_names[] = {NR_MASK_KIND_WORDS};

struct nr_mask_finder {
    pid_t pid;
    nr_descriptor_source socket;
    nr_input answers;
    nr_mask_kind kind;
    nr_mask_greeting greeting;
    uint8_t *room; /* for a packed picture, and then for its mask */
    size_t room_bytes;
};

/* Returns an errno value. With an equals sign, no value can pass for an option. */
static int spawn(pid_t *pid, const nr_mask_search *search, int connection)
{
    const nr_path program = nr_find_program("nr-masks");
    char model[PATH_MAX], classes[PATH_MAX];
    const char *words[7] = {program.text, "serve", PROTOCOL, kind_names[search->kind]}, **next = words + 4;
    if (search->model && snprintf(model, sizeof model, "--model=%s", search->model) > 0)
        *next++ = model;
    if (search->classes && snprintf(classes, sizeof classes, "--classes=%s", search->classes) > 0)
        *next = classes;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, connection, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, connection, STDOUT_FILENO);
    int failure = posix_spawnp(pid, program.text, &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int start(nr_mask_finder *finder, const nr_mask_search *search, nr_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return nr_fail_errno(error, "cannot start nr-masks");
    finder->socket.fd = ends[0];
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    int failure = spawn(&finder->pid, search, ends[1]);
    close(ends[1]);
    if (failure == ENOENT || failure == ENOTDIR)
        return nr_fail(error, -ENOTSUP,
                       "finding masks is an optional part; in nr-server's source, run make masks, and for "
                       "installed programs make install-masks too");
    return failure ? nr_fail(error, -failure, "cannot start nr-masks: %s", strerror(failure)) : 0;
}

int nr_mask_finder_open(nr_mask_finder **finder, const nr_mask_search *search, nr_error *error)
{
    *finder = NULL;
    if (!search->kind)
        return 0;
    nr_mask_finder *made = malloc(sizeof *made);
    if (!made)
        return nr_fail_memory(error, "finding masks");
    *made = (nr_mask_finder){0, {-1, -1}, {nr_read_descriptor, &made->socket}, search->kind};
    int status = start(made, search, error);
    if (status || (status = nr_read_mask_greeting(&made->answers, &made->greeting, error)))
        nr_mask_finder_close(made);
    else
        *finder = made;
    return status;
}

void nr_mask_finder_close(nr_mask_finder *finder)
{
    if (!finder)
        return;
    if (finder->pid > 0) {
        kill(finder->pid, SIGKILL);
        waitpid(finder->pid, NULL, 0);
    }
    if (finder->socket.fd >= 0)
        close(finder->socket.fd);
    free(finder->room);
    free(finder);
}

uint32_t nr_mask_earlier_frames(const nr_mask_finder *finder)
{
    return finder ? finder->greeting.earlier_frames : 0;
}

void nr_describe_mask_finder(cJSON *json, const nr_mask_finder *finder)
{
    if (!finder)
        return;
    cJSON_AddStringToObject(json, "mask-from", kind_names[finder->kind]);
    cJSON_AddStringToObject(json, "mask-model", finder->greeting.digest.hex);
}

static int send_request(nr_mask_finder *finder, const nr_mask_request *request, size_t bytes)
{
    const nr_picture *picture = &request->picture;
    const nr_format *format = &picture->format;
    char line[512];
    snprintf(line, sizeof line,
             "{\"width\": %u, \"view\": %u, \"reset\": %s, \"orientation\": %d, \"layout\": \"%s\", "
             "\"sample\": \"%s\", "
             "\"bits\": %u, \"matrix\": \"%s\", \"range\": \"%s\", \"transfer\": \"%s\", \"planes\": [",
             picture->size.width, request->view, request->reset ? "true" : "false", request->orientation,
             nr_layout_names[format->layout], nr_sample_names[format->type], format->bits,
             nr_matrix_names[format->matrix], nr_range_names[format->range],
             nr_transfer_names[format->transfer]);
    for (uint32_t i = 0; i < nr_format_planes(format); i++)
        nr_append(line, sizeof line, "%s[%u, %zu]", i ? ", " : "",
                  nr_format_plane_size(format, picture->size, i).height,
                  nr_format_row_bytes(format, picture->size, i));
    nr_append(line, sizeof line, "]}\n");
    const nr_picture packed = nr_picture_packed(format, picture->size, finder->room);
    nr_picture_copy(&packed, picture);
    int status = nr_write_all(finder->socket.fd, line, strlen(line));
    return status ? status : nr_write_all(finder->socket.fd, finder->room, bytes);
}

static int spread_to_channels(const uint8_t *grey, nr_size size, nr_plane *mask, nr_error *error)
{
    const size_t area = nr_size_area(size);
    uint8_t *data = malloc(CHANNELS * area);
    if (!data)
        return nr_fail_memory(error, "the mask");
    for (size_t i = 0; i < area; i++)
        memset(data + CHANNELS * i, grey[i], CHANNELS);
    *mask = (nr_plane){data, NR_U8, CHANNELS, size, .stride = (size_t)CHANNELS * size.width};
    return 0;
}

int nr_find_mask(nr_mask_finder *finder, const nr_mask_request *request, nr_plane *mask, nr_error *error)
{
    const nr_size size = request->picture.size;
    const size_t bytes = nr_picture_packed_bytes(&request->picture.format, size), area = nr_size_area(size);
    if (bytes > finder->room_bytes) {
        free(finder->room);
        finder->room_bytes = (finder->room = malloc(bytes)) ? bytes : 0;
    }
    if (!finder->room)
        return nr_fail_memory(error, "the mask");
    if (send_request(finder, request, bytes))
        return nr_fail_masks_gone(error);
    int status = nr_read_mask(&finder->answers, finder->room, area, error);
    if (status)
        return status;
    return mask ? spread_to_channels(finder->room, size, mask, error) : 0;
}

void nr_found_mask_free(nr_plane *mask)
{
    free((void *)mask->data);
    *mask = (nr_plane){0};
}
