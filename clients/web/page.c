#include "clients/web/page.h"

#include "base/embed.h"
#include "base/util.h"

#include <stdlib.h>

#define PLACEHOLDER "@TOKEN@"
#define SCRIPT "text/javascript; charset=utf-8"

#define PAGE_FILES(X)                            \
    X(index, "html", "text/html; charset=utf-8") \
    X(style, "css", "text/css; charset=utf-8")   \
    X(icon, "svg", "image/svg+xml")              \
    X(api, "js", SCRIPT)                         \
    X(controls, "js", SCRIPT)                    \
    X(dom, "js", SCRIPT)                         \
    X(files, "js", SCRIPT)                       \
    X(main, "js", SCRIPT)                        \
    X(model, "js", SCRIPT)                       \
    X(output, "js", SCRIPT)                      \
    X(preview, "js", SCRIPT)                     \
    X(queue, "js", SCRIPT)                       \
    X(viewer, "js", SCRIPT)

#define EMBED(stem, extension, type) NR_EMBED(page_##stem, "clients/web/page/" #stem "." extension);
PAGE_FILES(EMBED)

#define ROW(stem, extension, type) {#stem "." extension, type, page_##stem},
static const struct page_file {
    const char *name, *type, *text;
} files[] = {PAGE_FILES(ROW)};

static int reply_with_token(nr_request *request, const struct page_file *file)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *to = open_memstream(&text, &bytes);
    if (!to)
        return nr_fail_memory(&request->error, "the page");
    const char *rest = file->text;
    for (const char *found; (found = strstr(rest, PLACEHOLDER)); rest = found + strlen(PLACEHOLDER))
        fprintf(to, "%.*s%s", (int)(found - rest), rest, request->web->access.token.text);
    fputs(rest, to);
    fclose(to);
    return nr_reply_bytes(request, MHD_HTTP_OK, file->type, text, bytes);
}

int nr_reply_page(nr_request *request, const char *path)
{
    bool is_part = strncmp(path, NR_PAGE_PREFIX, strlen(NR_PAGE_PREFIX)) == 0;
    const char *name = is_part ? strrchr(path, '/') + 1 : strcmp(path, "/") == 0 ? "index.html" : "";
    for (size_t i = 0; i < NR_COUNT(files); i++)
        if (strcmp(files[i].name, name) == 0)
            return reply_with_token(request, &files[i]);
    return nr_fail(&request->error, -ENOENT, "there is no such route; docs/web.md lists them");
}
