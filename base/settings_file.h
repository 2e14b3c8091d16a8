/* Where the server's settings are when no file is named. */
#pragma once

#include "base/file.h"

/* The first nr-server/nr-server.jsonc in the user's folder for settings, in etc/ of the prefix that `server`
 * is installed in, or in /etc. "" if there is none. */
nr_path nr_find_settings_file(const char *server);
