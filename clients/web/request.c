#include "clients/web/request.h"

#include "base/util.h"
#include "media/descriptor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The query */

const char *nr_request_header(const nr_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *nr_request_argument(const nr_request *request, const char *key)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
}

typedef struct query_reading {
    nr_request *request;
    const char *const *own;
    int status;
} query_reading;

static enum MHD_Result read_argument(void *context, enum MHD_ValueKind kind, const char *key,
                                     size_t key_bytes, const char *value, size_t value_bytes)
{
    (void)kind;
    query_reading *reading = context;
    nr_request *request = reading->request;
    bool is_option = *key && strcmp(key, "token") != 0;
    for (const char *const *own = reading->own; *own; own++)
        is_option &= strcmp(key, *own) != 0;
    if (strlen(key) != key_bytes || (value && strlen(value) != value_bytes))
        reading->status = nr_fail(&request->error, -EINVAL, "the query holds a zero byte");
    else if (is_option)
        reading->status = nr_web_options_set(&request->options, key, value, &request->error);
    return reading->status ? MHD_NO : MHD_YES;
}

int nr_request_read_options(nr_request *request, const char *const *own)
{
    query_reading reading = {request, own};
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, read_argument, &reading);
    return reading.status;
}

int nr_request_read_count(nr_request *request, const char *key, uint32_t most, uint32_t *value)
{
    const char *text = nr_request_argument(request, key);
    nr_error wanted;
    return !text || nr_read_count(&(nr_option){.high = most}, text, value, &wanted)
               ? 0
               : nr_fail(&request->error, -EINVAL, "%s takes %s", key, wanted.message);
}

/* The body */

static int check_size(nr_request *request, uint64_t bytes)
{
    uint32_t most = request->web->limits.upload_mib;
    return bytes <= (uint64_t)most << 20 ? 0
                                         : nr_fail(&request->error, -EFBIG,
                                                   "the file is over the limit of %u MiB; raise it with "
                                                   "--max-upload, or use nr-client video",
                                                   most);
}

int nr_request_expect_body(nr_request *request)
{
    const nr_store *store = &request->web->store;
    const char *length = nr_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t bytes = length ? strtoull(length, NULL, 10) : 0;
    int status = check_size(request, bytes);
    if (!status && bytes > nr_store_room(store))
        return nr_fail(&request->error, -ENOSPC,
                       "the disk has no room for the file; delete some jobs, or choose another --folder");
    if (status || (status = nr_entry_create(store, &request->entry, &request->error)))
        return status;
    request->body = open(nr_entry_input(store, NR_INCOMING, request->entry, &request->name).text,
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return request->body < 0 ? nr_fail_errno(&request->error, "cannot store the file") : 0;
}

int nr_request_write_body(nr_request *request, const char *data, size_t bytes)
{
    int status = check_size(request, request->body_bytes += bytes);
    if (!status && nr_write_all(request->body, data, bytes))
        return nr_fail_errno(&request->error, "cannot store the file");
    return status;
}

int nr_request_end_body(nr_request *request)
{
    if (request->body_bytes == 0)
        return nr_fail(&request->error, -EINVAL, "%s is empty; the request's body must be the file itself",
                       request->name.text);
    return fsync(request->body) < 0 ? nr_fail_errno(&request->error, "cannot store the file") : 0;
}

void nr_request_free(nr_request *request)
{
    if (!request)
        return;
    if (request->body >= 0)
        close(request->body);
    if (request->entry.text[0])
        nr_entry_remove(&request->web->store, NR_INCOMING, request->entry, NULL);
    if (request->reply)
        MHD_destroy_response(request->reply);
    free(request);
}

/* The reply */

static int set_reply(nr_request *request, unsigned code, const char *type, struct MHD_Response *reply)
{
    if (!reply)
        return nr_fail_memory(&request->error, "the reply");
    request->code = code;
    request->reply = reply;
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return 0;
}

int nr_reply_bytes(nr_request *request, unsigned code, const char *type, void *data, size_t bytes)
{
    struct MHD_Response *reply =
        data ? MHD_create_response_from_buffer(bytes, data, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!reply)
        free(data);
    return set_reply(request, code, type, reply);
}

int nr_reply_json(nr_request *request, unsigned code, cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    return nr_reply_bytes(request, code, "application/json", text, text ? strlen(text) : 0);
}

static void add_attachment(struct MHD_Response *reply, const char *name)
{
    char value[4 * sizeof(nr_file_name) + 64] = "attachment";
    FILE *to = fmemopen(value, sizeof value, "w");
    if (to) {
        nr_put_attachment(to, name);
        fclose(to);
    }
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_DISPOSITION, value);
}

static int refuse_range(nr_request *request, uint64_t size)
{
    char whole[32];
    snprintf(whole, sizeof whole, "bytes */%" PRIu64, size);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "error", "the range begins past the end of the file");
    int status = nr_reply_json(request, MHD_HTTP_RANGE_NOT_SATISFIABLE, json);
    if (!status)
        MHD_add_response_header(request->reply, MHD_HTTP_HEADER_CONTENT_RANGE, whole);
    return status;
}

/* The reply owns the descriptor unless this fails. */
static int reply_range(nr_request *request, int fd, const struct stat *about, const char *type)
{
    char tag[64], part[80];
    const uint64_t size = (uint64_t)about->st_size;
    snprintf(tag, sizeof tag, "\"%" PRIx64 "-%jx.%lx\"", size, (uintmax_t)about->st_mtim.tv_sec,
             about->st_mtim.tv_nsec);
    const char *condition = nr_request_header(request, MHD_HTTP_HEADER_IF_RANGE);
    bool is_same_file = !condition || strcmp(condition, tag) == 0;
    nr_byte_range range;
    int is_part =
        nr_range_read(is_same_file ? nr_request_header(request, MHD_HTTP_HEADER_RANGE) : NULL, size, &range);
    if (is_part < 0)
        return is_part;
    int status = set_reply(request, is_part ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK, type,
                           MHD_create_response_from_fd_at_offset64(range.count, fd, range.first));
    if (status)
        return status;
    snprintf(part, sizeof part, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.first,
             range.first + range.count - 1, size);
    if (is_part)
        MHD_add_response_header(request->reply, MHD_HTTP_HEADER_CONTENT_RANGE, part);
    MHD_add_response_header(request->reply, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    MHD_add_response_header(request->reply, MHD_HTTP_HEADER_ETAG, tag);
    return 0;
}

int nr_reply_file(nr_request *request, const char *path, const char *type, const char *name)
{
    struct stat about = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return nr_fail_errno(&request->error, "cannot read %s", name);
    int status = fstat(fd, &about) < 0 ? nr_fail_errno(&request->error, "cannot read %s", name)
                                       : reply_range(request, fd, &about, type);
    if (status)
        close(fd);
    else
        add_attachment(request->reply, name);
    return status == -ERANGE ? refuse_range(request, (uint64_t)about.st_size) : status;
}
