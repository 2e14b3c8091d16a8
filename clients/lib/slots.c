/* The memory of a session's frames, which it may share with the server. */
#include "base/gpu_memory.h"
#include "base/util.h"
#include "clients/lib/session.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shared pages cost nothing until they are touched, so there is room for every guide as floats. */
enum { GUIDE_BYTES_PER_PIXEL = 7 * sizeof(float), PAGE_BYTES = 4096 };

bool nr_scratch_reserve(nr_scratch *scratch, size_t bytes)
{
    if (bytes > scratch->capacity) {
        free(scratch->data);
        scratch->data = malloc(bytes);
        scratch->capacity = scratch->data ? bytes : 0;
    }
    return scratch->data != NULL;
}

static size_t slot_bytes(const nrc_session *session)
{
    return session->in_bytes + nr_round_up(session->info.interpolate * session->info.frame_bytes, PAGE_BYTES);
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
    if (status && fd >= 0)
        close(fd);
    session->memory_fd = fd;
    session->info.shared_memory = !status;
    return status;
}

int nr_make_slots(nrc_session *session, nrc_transport transport)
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

void nr_use_one_slot(nrc_session *session)
{
    for (size_t i = 1; i <= session->info.credits; i++) {
        session->slots[i].in = session->slots[0].in;
        session->slots[i].out = session->slots[0].out;
    }
}

int nrc_attach_gpu_memory(nrc_session *session, const nrc_gpu_memory *given)
{
    nrc_gpu_memory exported = NRC_GPU_MEMORY_INIT;
    nr_take_struct(&exported, sizeof exported, given);
    if (nr_need_quiet(session))
        return -EINPROGRESS;
    if (!*session->info.device_uuid)
        return nr_fail(&nr_client_error, -ENOTSUP, "this server imports no GPU memory");
    /* Sending one that is not open would break the connection. */
    if (fcntl(exported.descriptor, F_GETFD) < 0)
        return nr_fail(&nr_client_error, -EINVAL, "the GPU memory's descriptor is not open");

    cJSON *request = nr_session_json("attach"), *gpu = cJSON_AddObjectToObject(request, "gpu");
    cJSON_AddNumberToObject(gpu, "bytes", (double)exported.bytes);
    cJSON_AddNumberToObject(gpu, "memory_type", exported.memory_type);
    cJSON_AddStringToObject(gpu, "device_uuid", nr_uuid_of(exported.device_uuid).text);
    cJSON_AddStringToObject(gpu, "driver_uuid", nr_uuid_of(exported.driver_uuid).text);
    int status = nr_link_exchange(&session->link, request,
                                  (nr_exchange){.descriptor = &exported.descriptor, .patient = true});
    nr_reader_reset(&session->link.reader);
    if (!status)
        session->gpu_bytes = exported.bytes;
    return status == -ENOENT ? -ENOTSUP : status;
}

void nr_drop_fence(nr_client_slot *slot)
{
    if (slot->has_fence)
        close(slot->message.descriptor);
    slot->has_fence = false;
}

void nr_free_slots(nrc_session *session)
{
    for (size_t i = 0; session->slots && i <= session->info.credits; i++) {
        free(session->slots[i].overflow.data);
        free(session->slots[i].packed.data);
        nr_drop_fence(&session->slots[i]);
        nr_outgoing_clear(&session->slots[i].message);
    }
    free(session->slots);
    free(session->compressed_reply.data);
    if (session->memory)
        munmap(session->memory, session->memory_bytes);
    if (session->info.shared_memory)
        close(session->memory_fd);
}
