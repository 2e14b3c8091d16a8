#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

nr_path nr_path_in(const char *folder, const char *name)
{
    nr_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

nr_path nr_folder_of(const char *path)
{
    nr_path folder = {""};
    char real[PATH_MAX];
    if (realpath(path, real))
        snprintf(folder.text, sizeof folder.text, "%s", dirname(real));
    return folder;
}

int nr_make_folders(const char *folder, nr_error *error)
{
    nr_path path = nr_path_in(folder, "");
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path.text, 0777) < 0 && errno != EEXIST)
            return nr_fail_errno(error, "cannot make the folder %s", path.text);
    }
    return 0;
}

nr_path nr_temporary_path(const char *path)
{
    nr_path temporary;
    snprintf(temporary.text, sizeof temporary.text, "%.*s.%d.part", PATH_MAX, path, (int)getpid());
    return temporary;
}

static int map_descriptor(int fd, const char *what, nr_mapping *file, nr_error *error)
{
    struct stat about;
    if (fstat(fd, &about) < 0)
        return nr_fail_errno(error, "cannot read %s", what);
    if (!S_ISREG(about.st_mode))
        return nr_fail(error, -EINVAL, "%s is not a regular file", what);
    if (about.st_size == 0)
        return nr_fail(error, -EINVAL, "%s is empty; its download may have been cut short", what);
    void *data = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return nr_fail_errno(error, "cannot read %s", what);
    *file = (nr_mapping){data, (size_t)about.st_size};
    return 0;
}

int nr_map_file(const char *path, const char *what, nr_mapping *file, nr_error *error)
{
    /* Non-blocking, or a FIFO would hang here before it could be refused. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nr_fail_errno(error, "cannot open %s", what);
    int status = map_descriptor(fd, what, file, error);
    close(fd);
    return status;
}

int nr_map_in(const char *folder, const char *name, nr_mapping *file, nr_error *error)
{
    return nr_map_file(nr_path_in(folder, name).text, name, file, error);
}

void nr_unmap(nr_mapping *file)
{
    if (file->data)
        munmap(file->data, file->bytes);
    *file = (nr_mapping){0};
}

int nr_read_descriptor_whole(int fd, const char *what, nr_mapping *copy, nr_error *error)
{
    struct stat about;
    if (fstat(fd, &about) < 0)
        return nr_fail_errno(error, "cannot read %s", what);
    if (!S_ISREG(about.st_mode))
        return nr_fail(error, -EINVAL, "%s is not a regular file", what);
    size_t room = (size_t)about.st_size;
    *copy = (nr_mapping){malloc(room + 1)};
    if (!copy->data)
        return nr_fail_memory(error, what);
    ssize_t count;
    while ((count = pread(fd, copy->data + copy->bytes, room - copy->bytes, (off_t)copy->bytes)) > 0)
        copy->bytes += (size_t)count;
    return count < 0 ? nr_fail_errno(error, "cannot read %s", what) : 0;
}

int nr_read_file(const char *path, nr_mapping *copy, nr_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nr_fail_errno(error, "cannot open %s", path);
    int status = nr_read_descriptor_whole(fd, path, copy, error);
    close(fd);
    return status;
}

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

int nr_create_replacement(const char *temporary, const char *path)
{
    return open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, access(path, F_OK) == 0 ? 0600 : 0666);
}

void nr_take_permissions(int fd, const char *path)
{
    static const char acl_name[] = "system.posix_acl_access";
    struct stat old;
    if (stat(path, &old) < 0 || !S_ISREG(old.st_mode))
        return;
    mode_t mode = old.st_mode & ACCESSPERMS;
    /* A group other than the old one gets no more than everybody had. */
    if (fchown(fd, old.st_uid, old.st_gid) < 0 && fchown(fd, (uid_t)-1, old.st_gid) < 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    char acl[4096];
    ssize_t bytes = getxattr(path, acl_name, acl, sizeof acl);
    if (bytes > 0)
        fsetxattr(fd, acl_name, acl, (size_t)bytes, 0);
    else
        fremovexattr(fd, acl_name);
    fchmod(fd, mode);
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

    return nr_replace_file(path, nr_temporary_path(path).text, data, bytes, error);
}

int nr_replace_file(const char *path, const char *temporary, const void *data, size_t bytes, nr_error *error)
{
    int fd = nr_create_replacement(temporary, path);
    if (fd < 0)
        return nr_fail_errno(error, "cannot write %s", path);
    nr_take_permissions(fd, path);
    FILE *file = fdopen(fd, "wb");
    if (write_and_close(file, data, bytes, true) && rename(temporary, path) == 0)
        return 0;
    int status = nr_fail_errno(error, "cannot write %s", path);
    if (!file)
        close(fd);
    unlink(temporary);
    return status;
}
