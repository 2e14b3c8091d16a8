#include "clients/video/journal.h"

#include "base/util.h"
#include "media/descriptor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

typedef struct record_head {
    int64_t numbers[NR_RECORD_NUMBERS];
    uint64_t lengths[NR_RECORD_BLOCKS];
} record_head;

static bool read_exactly(nr_journal *journal, void *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(journal->fd, (uint8_t *)to + done, bytes - done, (off_t)journal->bytes_read);
        if (got <= 0)
            return false;
        done += (size_t)got;
        journal->bytes_read += (size_t)got;
    }
    return true;
}

static bool begins_with(nr_journal *journal, nr_journal_extent kept)
{
    uint8_t buffer[1 << 16];
    uLong crc = 0;
    while (journal->bytes_read < kept.bytes) {
        size_t bytes = NR_MIN(sizeof buffer, kept.bytes - journal->bytes_read);
        if (!read_exactly(journal, buffer, bytes))
            return false;
        crc = crc32_z(crc, buffer, bytes);
    }
    journal->bytes_read = 0;
    return crc == kept.crc;
}

int nr_journal_open(nr_journal *journal, const char *path, const char *name, nr_journal_extent kept,
                    nr_error *error)
{
    *journal =
        (nr_journal){name, open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600), kept};
    if (journal->fd >= 0 && !begins_with(journal, kept))
        return nr_fail(error, -EBADMSG, "is damaged");
    return journal->fd >= 0 && ftruncate(journal->fd, (off_t)kept.bytes) == 0
               ? 0
               : nr_fail_errno(error, "cannot write %s", name);
}

void nr_journal_close(nr_journal *journal)
{
    if (journal->name && journal->fd >= 0)
        close(journal->fd);
    *journal = (nr_journal){0};
}

static int append(nr_journal *journal, const void *data, size_t bytes, nr_error *error)
{
    int status = nr_write_all(journal->fd, data, bytes);
    if (status)
        return nr_fail(error, status, "cannot write %s: %s", journal->name, strerror(-status));
    journal->extent = (nr_journal_extent){journal->extent.bytes + bytes,
                                          (uint32_t)crc32_z(journal->extent.crc, data, bytes)};
    return 0;
}

int nr_journal_append(nr_journal *journal, const nr_journal_record *record, nr_error *error)
{
    record_head head;
    memcpy(head.numbers, record->numbers, sizeof head.numbers);
    for (size_t i = 0; i < NR_RECORD_BLOCKS; i++)
        head.lengths[i] = record->blocks[i].bytes;
    int status = append(journal, &head, sizeof head, error);
    for (size_t i = 0; !status && i < NR_RECORD_BLOCKS; i++)
        status = head.lengths[i] ? append(journal, record->blocks[i].data, head.lengths[i], error) : 0;
    return status;
}

int nr_journal_sync(const nr_journal *journal, nr_error *error)
{
    return fdatasync(journal->fd) == 0 ? 0 : nr_fail_errno(error, "cannot write %s", journal->name);
}

int nr_journal_read(nr_journal *journal, nr_journal_record *record, nr_error *error)
{
    record_head head;
    *record = (nr_journal_record){0};
    if (journal->bytes_read >= journal->extent.bytes)
        return 0;
    bool is_read = read_exactly(journal, &head, sizeof head);
    for (size_t i = 0; is_read && i < NR_RECORD_BLOCKS; i++) {
        if (!head.lengths[i] || !(is_read = head.lengths[i] <= journal->extent.bytes))
            continue;
        /* A zero follows each block, as it does a page's. */
        if (!(record->blocks[i].data = malloc(head.lengths[i] + 1)))
            return nr_fail_memory(error, "a frame");
        record->blocks[i].bytes = head.lengths[i];
        record->blocks[i].data[head.lengths[i]] = 0;
        is_read = read_exactly(journal, record->blocks[i].data, head.lengths[i]);
    }
    if (!is_read)
        return nr_fail(error, -EIO, "cannot read the finished frames of %s", journal->name);
    memcpy(record->numbers, head.numbers, sizeof head.numbers);
    return 1;
}

void nr_journal_record_free(nr_journal_record *record)
{
    for (size_t i = 0; i < NR_RECORD_BLOCKS; i++)
        free(record->blocks[i].data);
    *record = (nr_journal_record){0};
}
