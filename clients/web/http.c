#include "clients/web/http.h"

#include "base/util.h"
#include "clients/web/page.h"
#include "clients/web/routes.h"

#include <poll.h>
#include <stdlib.h>

enum { MOST_CONNECTIONS = 128, IDLE_SECONDS = 60, CONNECTION_BYTES = 256 << 10 };

/* How long the rest of a refused body is thrown away, so that its sender gets to read the reason. */
#define LINGER_SECONDS 2.0

#define POLICY                                                                                            \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; " \
    "media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

/* What libmicrohttpd keeps between its calls for one request. */
typedef struct exchange {
    nr_request *request;
    const nr_route *route; /* NULL for the page's files */
    int status;
    double failed_at;
    bool is_refused_early;
} exchange;

static unsigned code_of(int status)
{
    static const struct {
        int status;
        unsigned code;
    } codes[] = {{EINVAL, 400},      {ENOKEY, 401}, {EPERM, 403},     {ENOENT, 404},
                 {ENOTSUP, 405},     {EEXIST, 409}, {ECANCELED, 409}, {EFBIG, 413},
                 {EMEDIUMTYPE, 415}, {EMLINK, 429}, {ENOSPC, 507},    {EDQUOT, 507}};
    for (size_t i = 0; i < NR_COUNT(codes); i++)
        if (status == -codes[i].status)
            return codes[i].code;
    return nr_is_transient(status) ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

/* Outside the API it is a person who reads it, in a browser. */
static int reply_failure(nr_request *request, const char *path, int status)
{
    const char *message = request->error.message;
    if (strncmp(path, "/api/", strlen("/api/")) != 0)
        return nr_reply_bytes(request, code_of(status), "text/plain; charset=utf-8", strdup(message),
                              strlen(message));
    cJSON *json = cJSON_CreateObject();
    nr_json_add_bytes(json, "error", message);
    return nr_reply_json(request, code_of(status), json);
}

static enum MHD_Result send_reply(nr_request *request, const char *path, int status)
{
    static const char *const headers[][2] = {{"Content-Security-Policy", POLICY},
                                             {"X-Content-Type-Options", "nosniff"},
                                             {"Referrer-Policy", "no-referrer"},
                                             {"Cross-Origin-Resource-Policy", "same-origin"},
                                             {"Cross-Origin-Opener-Policy", "same-origin"},
                                             {"Cache-Control", "no-store"}};
    if (status && reply_failure(request, path, status))
        return MHD_NO;
    for (size_t i = 0; i < NR_COUNT(headers); i++)
        MHD_add_response_header(request->reply, headers[i][0], headers[i][1]);
    if (status == -ENOKEY)
        MHD_add_response_header(request->reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    return MHD_queue_response(request->connection, request->code, request->reply);
}

static bool has_secret_after(const nr_secret *secret, const char *text, const char *start, const char *ends)
{
    const char *rest = text && strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
    return rest && nr_is_secret(secret, rest, strcspn(rest, ends));
}

static bool has_token(const nr_request *request, const char *path)
{
    const nr_secret *token = &request->web->access.token;
    return has_secret_after(token, nr_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION), "Bearer ",
                            "") ||
           has_secret_after(token, nr_request_argument(request, "token"), "", "") ||
           has_secret_after(token, path, NR_PAGE_PREFIX, "/");
}

static bool is_launch(const nr_request *request, const char *path)
{
    const nr_access *access = &request->web->access;
    const union MHD_ConnectionInfo *peer =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    return strcmp(path, "/") == 0 &&
           has_secret_after(&access->launch_key, nr_request_argument(request, "token"), "", "") && peer &&
           nr_access_is_own_user(access, peer->client_addr);
}

static int reply_with_address(nr_request *request)
{
    char address[sizeof(nr_secret) + 16];
    snprintf(address, sizeof address, "/?token=%s", request->web->access.token.text);
    int status = nr_reply_bytes(request, MHD_HTTP_SEE_OTHER, "text/plain", strdup(""), 0);
    if (!status)
        MHD_add_response_header(request->reply, MHD_HTTP_HEADER_LOCATION, address);
    return status;
}

static bool matches(const char *pattern, const char *path, nr_id *id)
{
    size_t before = strcspn(pattern, "*");
    if (!pattern[before] || strncmp(pattern, path, before) != 0)
        return strcmp(pattern, path) == 0;
    size_t length = strcspn(path + before, "/");
    return nr_id_read(path + before, length, id) && strcmp(pattern + before + 1, path + before + length) == 0;
}

static int find_route(exchange *current, const char *method, const char *path)
{
    nr_request *request = current->request;
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    bool is_route = false;
    for (const nr_route *route = nr_routes; route->method; route++) {
        if (!matches(route->path, path, &request->id))
            continue;
        is_route = true;
        if (strcmp(route->method, wanted) == 0) {
            current->route = route;
            return 0;
        }
    }
    if (is_route)
        return nr_fail(&request->error, -ENOTSUP,
                       "this route does not take that method; docs/web.md lists them");
    return nr_reply_page(request, strcmp(wanted, "GET") == 0 ? path : "");
}

/* All that can be decided from the headers. */
static int admit(exchange *current, const char *method, const char *path)
{
    nr_request *request = current->request;
    int status = nr_access_check_site(nr_request_header(request, MHD_HTTP_HEADER_HOST),
                                      nr_request_header(request, MHD_HTTP_HEADER_ORIGIN), &request->error);
    if (status)
        return status;
    if (!has_token(request, path))
        return is_launch(request, path)
                   ? reply_with_address(request)
                   : nr_fail(
                         &request->error, -ENOKEY,
                         "the token is missing or out of date; use the address that nr-client web printed "
                         "when it started");
    if ((status = find_route(current, method, path)) || !current->route || !current->route->admit)
        return status;
    status = current->route->admit(request);
    return status ? status : nr_request_expect_body(request);
}

/* libmicrohttpd cannot reply in the middle of a body, so one that has failed gets a little time to end. */
static enum MHD_Result take_body(exchange *current, const char *data, size_t bytes)
{
    nr_request *request = current->request;
    if (current->status)
        return nr_now() - current->failed_at < LINGER_SECONDS ? MHD_YES : MHD_NO;
    current->status = request->body >= 0 ? nr_request_write_body(request, data, bytes)
                      : request->reply   ? 0
                                         : nr_fail(&request->error, -EINVAL, "this route takes no body");
    current->failed_at = nr_now();
    return MHD_YES;
}

static int answer(const exchange *current)
{
    nr_request *request = current->request;
    int status = current->status || request->body < 0 ? current->status : nr_request_end_body(request);
    return status || !current->route ? status : current->route->answer(request);
}

static enum MHD_Result begin(nr_web *web, struct MHD_Connection *connection, const char *method,
                             const char *path, void **state)
{
    exchange *current = *state = calloc(1, sizeof *current);
    if (!current || !(current->request = malloc(sizeof *current->request)))
        return MHD_NO;
    *current->request = (nr_request){web, connection, .body = -1};
    int status = admit(current, method, path);
    current->is_refused_early = status != 0;
    return status ? send_reply(current->request, path, status) : MHD_YES;
}

static enum MHD_Result on_request(void *web, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *bytes,
                                  void **state)
{
    (void)version;
    exchange *current = *state;
    if (!current)
        return begin(web, connection, method, path, state);
    size_t taken = *bytes;
    *bytes = 0;
    return taken ? take_body(current, data, taken) : send_reply(current->request, path, answer(current));
}

/* Closing a socket with unread data resets it, and the client might then lose the reply. */
static void linger(struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    char discarded[1 << 16];
    for (double end = nr_now() + LINGER_SECONDS; info && nr_now() < end;)
        if (poll(&(struct pollfd){info->connect_fd, POLLIN}, 1, 100) > 0 &&
            recv(info->connect_fd, discarded, sizeof discarded, 0) <= 0)
            return;
}

static bool has_body(const nr_request *request)
{
    const char *length = nr_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return (length && strtoull(length, NULL, 10) > 0) ||
           nr_request_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode how)
{
    (void)context;
    exchange *current = *state;
    if (!current)
        return;
    if (current->is_refused_early && how == MHD_REQUEST_TERMINATED_COMPLETED_OK && has_body(current->request))
        linger(connection);
    nr_request_free(current->request);
    free(current);
    *state = NULL;
}

int nr_http_start(nr_web *web, struct MHD_Daemon **daemon, nr_error *error)
{
    *daemon = MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
                               NULL, NULL, on_request, web,
                               // clang-format off
                               MHD_OPTION_LISTEN_SOCKET, web->access.listener,
                               MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL,
                               MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                               MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
                               // clang-format on
                               MHD_OPTION_END);
    return *daemon ? 0 : nr_fail(error, -EIO, "cannot start the HTTP server");
}

void nr_http_stop(struct MHD_Daemon *daemon)
{
    if (daemon)
        MHD_stop_daemon(daemon);
}
