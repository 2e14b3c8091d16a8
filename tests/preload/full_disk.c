/* Preloaded, it makes the disk full after NR_FILES_UNTIL_FULL files, as a network file system reports that.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int fsync(int fd)
{
    static int files;
    struct stat about;
    const char *limit = getenv("NR_FILES_UNTIL_FULL");
    if (!limit || fstat(fd, &about) < 0 || !S_ISREG(about.st_mode) || files++ < atoi(limit))
        return 0;
    errno = ENOSPC;
    return -1;
}
