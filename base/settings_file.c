#include "base/settings_file.h"

#include "base/util.h"

#include <stdlib.h>
#include <sys/stat.h>

nr_path nr_find_settings_file(const char *server)
{
    const char *own = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    const nr_path folders[] = {own && *own == '/' ? nr_path_in(own, "")
                                                  : nr_path_in(home ? home : "", ".config"),
                               nr_path_in(nr_folder_of(server).text, "../etc"),
                               {"/etc"}};
    for (size_t i = 0; i < NR_COUNT(folders); i++) {
        char real[PATH_MAX];
        if (!realpath(folders[i].text, real))
            continue;
        nr_path file = nr_path_in(real, "nr-server/nr-server.jsonc");
        if (lstat(file.text, &(struct stat){0}) == 0)
            return file;
    }
    return (nr_path){""};
}
