#include "base/digest.h"
#include "base/util.h"
#include "clients/video/checkpoint.h"
#include "media/descriptor.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

/* It is given the right digest, which a fuzzer would never find. */
static void read_checkpoint(const uint8_t *data, size_t size)
{
    char head[128];
    int bytes = snprintf(head, sizeof head, "nr-video-checkpoint 1\n%s\n",
                         nr_sha256_of(data, strnlen((const char *)data, size)).hex);
    nr_video_checkpoint checkpoint = {.file = {calloc(1, (size_t)bytes + size + 1), (size_t)bytes + size}};
    memcpy(checkpoint.file.data, head, (size_t)bytes);
    memcpy(checkpoint.file.data + bytes, data, size);
    cJSON *identity = cJSON_Parse("{\"settings\":{},\"inputs\":{},\"encoding\":[]}");
    nr_error error = {""};
    if (nr_checkpoint_parse(&checkpoint, identity, &error))
        require_one_sentence(&error);
    else
        require_inside(checkpoint.state.data, checkpoint.state.bytes, checkpoint.file.data,
                       checkpoint.file.bytes);
    cJSON_Delete(identity);
    free(checkpoint.file.data);
}

static void read_journal(const uint8_t *data, size_t size)
{
    nr_journal journal = {"a video", memfd_create("journal", 0), {size}};
    require(!nr_write_all(journal.fd, data, size));
    for (int status = 1; status > 0;) {
        nr_journal_record record;
        status = nr_journal_read(&journal, &record, NULL);
        require(journal.bytes_read <= size);
        nr_journal_record_free(&record);
    }
    nr_journal_close(&journal);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_checkpoint(data, size);
    read_journal(data, size);
    return 0;
}
