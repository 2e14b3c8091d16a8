#include "base/file.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int nr_read_text_file(const char *path, char *text, size_t size, nr_error *error)
{
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, size, file) : 0;
    int status = !file || ferror(file) ? nr_fail_errno(error, "cannot read %s", path) : 0;
    if (file)
        fclose(file);
    if (status)
        return status;
    if (length == size)
        return nr_fail(error, -EFBIG, "%s is too long: the limit is %zu bytes", path, size - 1);
    if (memchr(text, 0, length))
        return nr_fail(error, -EINVAL, "%s is not UTF-8 text; if it is UTF-16, save it again as UTF-8", path);
    text[length] = '\0';
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        memmove(text, text + 3, length - 2);
    return 0;
}

static bool write_and_close(FILE *file, const void *data, size_t bytes, bool sync)
{
    if (!file)
        return false;
    bool written =
        fwrite(data, 1, bytes, file) == bytes && fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0);
    int cause = errno;
    if (fclose(file) != 0)
        return false;
    errno = cause;
    return written;
}

int nr_write_file(const char *path, const void *data, size_t bytes, nr_error *error)
{
    /* Renaming would replace a device, a pipe or a link, rather than write to it. */
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return write_and_close(fopen(path, "wbe"), data, bytes, false)
                   ? 0
                   : nr_fail_errno(error, "cannot write %s", path);

    char temporary[PATH_MAX + 32];
    snprintf(temporary, sizeof temporary, "%s.%d.part", path, (int)getpid());
    if (write_and_close(fopen(temporary, "wbxe"), data, bytes, true) && rename(temporary, path) == 0)
        return 0;
    int status = nr_fail_errno(error, "cannot write %s", path);
    unlink(temporary);
    return status;
}
