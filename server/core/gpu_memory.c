#include "server/core/gpu_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { NVIDIA_MAJOR = 195 };

static bool is_nvidias(const struct stat *file)
{
    return S_ISCHR(file->st_mode) && major(file->st_rdev) == NVIDIA_MAJOR;
}

/* Drivers trust a descriptor, and one that read a pipe or a terminal would hold the device up. So it must be
 * of a kind that they export: NVIDIA's own, a dma-buf, or memory that cannot shrink. Lavapipe's is a plain
 * file whose header it believes, so that is taken only from a user who could end the daemon anyway. */
static bool is_exported(int fd, const struct stat *file, bool by_software)
{
    if (by_software)
        return S_ISREG(file->st_mode) && file->st_uid == geteuid();
    struct statfs filesystem = {0};
    fstatfs(fd, &filesystem);
    int seals = filesystem.f_type == TMPFS_MAGIC ? fcntl(fd, F_GET_SEALS) : -1;
    return is_nvidias(file) || filesystem.f_type == DMA_BUF_MAGIC || (seals >= 0 && seals & F_SEAL_SHRINK);
}

static int check_descriptor(int fd, uint64_t bytes, const nr_device *device, nr_error *error)
{
    struct stat file;
    if (fd < 0)
        return nr_fail(error, -EINVAL, "no descriptor came with \"attach\"; only a Unix socket can pass one");
    if (fstat(fd, &file) < 0 || !is_exported(fd, &file, nr_device_describe(device)->software))
        return nr_fail(error, -EINVAL, "the descriptor is not exported GPU memory");
    /* NVIDIA's tells no size. */
    if (!is_nvidias(&file) && (uint64_t)file.st_size < bytes)
        return nr_fail(error, -EINVAL, "the descriptor holds fewer than %" PRIu64 " bytes", bytes);
    return 0;
}

void nr_attach_gpu_memory(nr_request *request, int fd)
{
    nr_session *session = request->session;
    nr_failure *failure = &request->failure;
    nr_gpu_memory *exported = &request->exported;
    uint64_t most = request->core->config.limits.max_shared_bytes;
    failure->status = session->gpu_bytes
                          ? nr_fail(&failure->error, -EINVAL, "the session has GPU memory already")
                          : nr_device_check_import(session->queue->device, exported, &failure->error);
    if (!failure->status && exported->bytes > most)
        nr_refuse(failure, -EMSGSIZE, max_shared_bytes,
                  "%" PRIu64 " bytes of GPU memory are over the limit of %" PRIu64, exported->bytes, most);
    if (!failure->status)
        failure->status = check_descriptor(fd, exported->bytes, session->queue->device, &failure->error);
    if (!failure->status && (exported->descriptor = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        nr_set_failure(failure, -EBUSY, "the daemon has no descriptor to spare");
    if (!failure->status)
        session->gpu_bytes = exported->bytes;
}

void nr_end_gpu_attach(nr_request *request)
{
    if (request->exported.descriptor < 0)
        return;
    close(request->exported.descriptor);
    request->exported.descriptor = -1;
    if (request->failure.status)
        request->session->gpu_bytes = 0;
}
