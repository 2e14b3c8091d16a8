/* The page's files, which are built into the program. */
#pragma once

#include "clients/web/request.h"

/* They lie under /page/TOKEN/, since a browser adds no header to a module's imports, and would send a cookie
 * to every other port of this machine too. */
#define NR_PAGE_PREFIX "/page/"

/* Returns -ENOENT if the path is not one of them. */
int nr_reply_page(nr_request *request, const char *path);
