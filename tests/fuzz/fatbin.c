#include "engine/model/package/fatbin.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (nr_span rest = {data, size}, fatbin; nr_fatbin_next(&rest, &fatbin);) {
        require_inside(fatbin.data, fatbin.bytes, data, size);
        nr_fatbin_entry entry;
        for (nr_span entries = nr_fatbin_entries(fatbin); nr_fatbin_next_entry(&entries, &entry);) {
            require_inside(entry.code.data, entry.code.bytes, fatbin.data, fatbin.bytes);
            char *ptx = nr_fatbin_ptx(&entry);
            nr_span name;
            for (const char *text = ptx; text && nr_ptx_next_kernel(&text, &name);)
                require_inside(name.data, name.bytes, (const uint8_t *)ptx, strlen(ptx));
            free(ptx);
        }
    }
    return 0;
}
