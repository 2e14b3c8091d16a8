/* Opening and closing a session, and its saved state. */
#include "clients/lib/session.h"

#include "base/util.h"
#include "protocol/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shared pages cost nothing until they are touched, so there is room for every guide as floats. */
enum { GUIDE_BYTES_PER_PIXEL = 7 * sizeof(float), PAGE_BYTES = 4096, MOST_CREDITS = 256 };

void nr_take_struct(void *to, size_t size, const void *from)
{
    memcpy(to, from, NR_MIN(size, *(const size_t *)from));
}

bool nr_scratch_reserve(nr_scratch *scratch, size_t bytes)
{
    if (bytes > scratch->capacity) {
        free(scratch->data);
        scratch->data = malloc(bytes);
        scratch->capacity = scratch->data ? bytes : 0;
    }
    return scratch->data != NULL;
}

cJSON *nr_session_json(const char *type)
{
    cJSON *json = nr_message_json(type);
    cJSON_AddNumberToObject(json, "session", 0);
    return json;
}

/* Each is a key, and its value or NULL. */
static void add_words(cJSON *json, const char *const words[][2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i][1])
            cJSON_AddStringToObject(json, words[i][0], words[i][1]);
}

static int take_format(nrc_session *session, const nrc_options *options)
{
    const nrc_format *format = &options->format;
    const char *const words[][2] = {{"layout", format->layout ? format->layout : "rgba"},
                                    {"sample", format->sample},
                                    {"subsampling", format->subsampling},
                                    {"siting", format->siting},
                                    {"matrix", format->matrix},
                                    {"range", format->range},
                                    {"transfer", format->transfer},
                                    {"primaries", format->primaries}};
    cJSON *json = session->format_json = cJSON_CreateObject();
    add_words(json, words, NR_COUNT(words));
    if (format->bits)
        cJSON_AddNumberToObject(json, "bits", format->bits);
    cJSON_AddBoolToObject(json, "premultiplied", format->premultiplied);

    session->size = (nr_size){options->width, options->height};
    int status = nr_size_check(session->size, "frame", &nr_client_error);
    nr_fields fields = nr_fields_of(json, &status, &nr_client_error);
    session->format = nr_get_format(&fields);
    return status;
}

static int open_on_daemon(nrc_session *session, const nrc_options *options)
{
    cJSON *request = nr_session_json("open");
    cJSON_AddNumberToObject(request, "width", options->width);
    cJSON_AddNumberToObject(request, "height", options->height);
    cJSON_AddStringToObject(request, "class", options->live ? "live" : "batch");
    const char *const words[][2] = {{"model", options->model},
                                    {"device", options->device},
                                    {"motion", options->motion},
                                    {"black_bars", options->black_bars},
                                    {"view", options->view}};
    const struct {
        const char *key;
        double value;
    } numbers[] = {{"warmup", options->warmup},
                   {"passes", options->passes},
                   {"scene_cut", options->scene_cut},
                   {"processing_scale", options->processing_scale},
                   {"detail_strength", options->detail_strength},
                   {"colour_strength", options->colour_strength},
                   {"transfer_strength", options->transfer_strength},
                   {"paper_white", options->paper_white}};
    add_words(request, words, NR_COUNT(words));
    for (size_t i = 0; i < NR_COUNT(numbers); i++)
        if (numbers[i].value != -1)
            cJSON_AddNumberToObject(request, numbers[i].key, numbers[i].value);
    if (options->late_ms >= 0)
        cJSON_AddNumberToObject(request, "late_ms", options->late_ms);
    if (options->credits)
        cJSON_AddNumberToObject(request, "credits", options->credits);
    int status = nr_link_exchange(&session->link, request, (nr_exchange){0});
    if (status)
        return status;

    session->opened = session->link.reader.json;
    session->link.reader.json = NULL;
    nr_fields reply = nr_fields_of(session->opened, &status, &nr_client_error);
    nrc_info *info = &session->info;
    info->model = nr_get_text(&reply, "model", "");
    info->model_sha256 = nr_get_text(&reply, "model_sha256", "");
    info->device = nr_get_text(&reply, "device", "");
    info->description = nr_get_text(&reply, "description", "");
    info->precision = nr_get_text(&reply, "precision", "");
    info->builtin = nr_get_flag(&reply, "builtin", false);
    session->state_bytes = nr_get_count(&reply, "state_bytes", 0, 0, NR_MAX_COUNT);
    info->credits = (uint32_t)nr_get_count(&reply, "credits", 1, 1, MOST_CREDITS);
    info->frame_bytes = nr_picture_packed_bytes(&session->format, session->size);
    return status;
}

static size_t slot_bytes(const nrc_session *session)
{
    return session->in_bytes + nr_round_up(session->info.frame_bytes, PAGE_BYTES);
}

static void size_memory(nrc_session *session, size_t guide_bytes)
{
    session->in_bytes = nr_round_up(session->info.frame_bytes + guide_bytes, PAGE_BYTES);
    session->memory_bytes = (session->info.credits + 1) * slot_bytes(session);
}

static int map_memory(nrc_session *session, int flags, int fd)
{
    void *memory = mmap(NULL, session->memory_bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return nr_fail_memory(&nr_client_error, "the frames");
    if (flags & MAP_PRIVATE)
        madvise(memory, session->memory_bytes, MADV_HUGEPAGE);
    session->memory = memory;
    return 0;
}

static int share_memory(nrc_session *session)
{
    if (!session->link.offers_shared_memory)
        return nr_fail(&nr_client_error, -ENOTSUP, "only a Unix socket can share memory");
    size_memory(session, nr_size_area(session->size) * GUIDE_BYTES_PER_PIXEL);
    int fd = memfd_create("nrclient", MFD_CLOEXEC | MFD_ALLOW_SEALING), status = 0;
    if (fd < 0 || ftruncate(fd, (off_t)session->memory_bytes) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        status = nr_fail_errno(&nr_client_error, "cannot make shared memory");
    if (!status)
        status =
            nr_link_exchange(&session->link, nr_session_json("attach"), (nr_exchange){.descriptor = &fd});
    if (!status)
        status = map_memory(session, MAP_SHARED, fd);
    if (fd >= 0)
        close(fd);
    session->info.shared_memory = !status;
    return status;
}

static int make_slots(nrc_session *session, nrc_transport transport)
{
    session->compresses = transport == NRC_ZSTD;
    int status = transport == NRC_AUTO || transport == NRC_SHARED ? share_memory(session) : -ENOTSUP;
    if (status && transport != NRC_SHARED && !session->link.failure) {
        size_memory(session, 0);
        status = map_memory(session, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    }
    if (status)
        return status;
    session->slots = calloc(session->info.credits + 1, sizeof *session->slots);
    if (!session->slots)
        return nr_fail_memory(&nr_client_error, "the frames");
    for (size_t i = 0; i <= session->info.credits; i++) {
        session->slots[i].in = session->memory + i * slot_bytes(session);
        session->slots[i].out = session->slots[i].in + session->in_bytes;
    }
    nr_reader_reset(&session->link.reader);
    return 0;
}

int nrc_open(const nrc_options *given, nrc_session **result)
{
    nrc_options options = NRC_OPTIONS_INIT;
    nr_take_struct(&options, sizeof options, given);
    nrc_session *session = calloc(1, sizeof *session);
    if (!session)
        return nr_fail_memory(&nr_client_error, "the session");
    int status = take_format(session, &options);
    if (!status)
        status = nr_link_open(&session->link, &options.server);
    if (!status)
        status = open_on_daemon(session, &options);
    if (!status)
        status = make_slots(session, options.transport);
    if (status) {
        nrc_close(session);
        return status;
    }
    *result = session;
    return 0;
}

static void release_all_but_link(nrc_session *session)
{
    for (size_t i = 0; session->slots && i <= session->info.credits; i++) {
        free(session->slots[i].overflow.data);
        free(session->slots[i].packed.data);
        nr_outgoing_clear(&session->slots[i].message);
    }
    free(session->slots);
    free(session->compressed_reply.data);
    if (session->memory)
        munmap(session->memory, session->memory_bytes);
    cJSON_Delete(session->opened);
    cJSON_Delete(session->format_json);
    *session = (nrc_session){.link = session->link};
}

int nrc_reopen(nrc_session *session, const nrc_options *given)
{
    nrc_options options = NRC_OPTIONS_INIT;
    nr_take_struct(&options, sizeof options, given);
    while (session->queued != session->received && !session->link.failure)
        if (nrc_receive(session, &(nrc_result)NRC_RESULT_INIT, -1) == -ENOMEM)
            return -ENOMEM;
    int status =
        session->opened ? nr_link_exchange(&session->link, nr_session_json("close"), (nr_exchange){0}) : 0;
    release_all_but_link(session);
    if (!status)
        status = take_format(session, &options);
    if (!status)
        status = open_on_daemon(session, &options);
    return status ? status : make_slots(session, options.transport);
}

void nrc_close(nrc_session *session)
{
    if (!session)
        return;
    nr_link_close(&session->link);
    release_all_but_link(session);
    free(session);
}

const nrc_info *nrc_describe(const nrc_session *session)
{
    return &session->info;
}

int nrc_descriptor(const nrc_session *session)
{
    return session->link.poller;
}

int nr_need_quiet(const nrc_session *session)
{
    if (session->queued != session->received)
        return nr_fail(&nr_client_error, -EINPROGRESS, "the frames in flight must be received first");
    return 0;
}

static int exchange_state(nrc_session *session, const char *type, nr_exchange with, size_t *reply_bytes)
{
    if (nr_need_quiet(session))
        return -EINPROGRESS;
    with.patient = true;
    int status = nr_link_exchange(&session->link, nr_session_json(type), with);
    *reply_bytes = session->link.reader.payload_bytes;
    nr_reader_reset(&session->link.reader);
    return status;
}

int nrc_save(nrc_session *session, void **state, size_t *bytes)
{
    uint8_t *reply = malloc(session->state_bytes + 1);
    if (!reply)
        return nr_fail_memory(&nr_client_error, "the state");
    int status = exchange_state(session, "save",
                                (nr_exchange){.reply = reply, .reply_room = session->state_bytes}, bytes);
    if (status)
        free(reply);
    else
        *state = reply;
    return status;
}

int nrc_restore(nrc_session *session, const void *state, size_t bytes)
{
    return exchange_state(session, "restore", (nr_exchange){.payload = state, .payload_bytes = bytes},
                          &(size_t){0});
}
