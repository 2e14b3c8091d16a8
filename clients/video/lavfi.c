#include "clients/video/lavfi.h"

#include "base/util.h"

#include <dlfcn.h>

struct nr_lavfi nr_lavfi;

int nr_lavfi_load(const char *option, nr_error *error)
{
#define SYMBOL(name) {#name, &nr_lavfi.name},
    static const nr_symbol symbols[] = {NR_LAVFI_FUNCTIONS(SYMBOL)};
    void *library = dlopen("libavfilter.so." AV_STRINGIFY(LIBAVFILTER_VERSION_MAJOR), RTLD_LAZY);
    if (!library || nr_find_symbols(library, symbols, NR_COUNT(symbols)))
        return nr_fail(error, -EINVAL, "%s needs FFmpeg's libavfilter %d; install it", option,
                       LIBAVFILTER_VERSION_MAJOR);
    return 0;
}
