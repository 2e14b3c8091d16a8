#include "server/core/shared_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

/* Touching memory that has shrunk, or huge pages that have run out, would kill the daemon with SIGBUS. */
static int measure_if_safe(int fd, uint64_t *bytes, nr_error *error)
{
    struct stat file;
    struct statfs filesystem;
    if (fd < 0)
        return nr_fail(error, -EINVAL, "no descriptor came with \"attach\"; only a Unix socket can pass one");
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || fstatfs(fd, &filesystem) < 0 || filesystem.f_type != TMPFS_MAGIC || fstat(fd, &file) < 0)
        return nr_fail(error, -EINVAL, "shared memory must be a memfd of ordinary pages");
    if (!(seals & F_SEAL_SHRINK))
        return nr_fail(error, -EINVAL, "the memfd is not sealed with F_SEAL_SHRINK");
    *bytes = (uint64_t)file.st_size;
    return *bytes ? 0 : nr_fail(error, -EINVAL, "the memfd is empty");
}

void nr_attach_shared_memory(nr_request *request, int fd)
{
    nr_session *session = request->session;
    nr_failure *failure = &request->failure;
    uint64_t bytes = 0, most = request->core->config.limits.max_shared_bytes;
    failure->status = session->shared
                          ? nr_fail(&failure->error, -EINVAL, "the session has shared memory already")
                          : measure_if_safe(fd, &bytes, &failure->error);
    if (!failure->status && bytes > most)
        nr_refuse(failure, -EMSGSIZE, max_shared_bytes,
                  "%" PRIu64 " bytes of shared memory are over the limit of %" PRIu64, bytes, most);
    if (failure->status)
        return;

    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED) {
        failure->status = errno == ENOMEM ? -ENOMEM : -EINVAL;
        nr_error_set_errno(&failure->error, "cannot map the memfd for reading and writing");
        return;
    }
    session->shared = mapping;
    session->shared_bytes = bytes;
}
