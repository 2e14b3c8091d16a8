#include "clients/images/heif_tiles.h"

#include "base/util.h"

/* A `dimg` box names them, after its length, its name, the grid's number and their count. */
bool nr_heif_is_tile(nr_mapping file, uint32_t id)
{
    const uint8_t *end = file.data + file.bytes;
    for (const uint8_t *name = file.data + 4;
         (name = memmem(name, (size_t)(end - name), "dimg", 4)) && end - name >= 8; name++) {
        size_t count = nr_load_be(name + 6, 2);
        bool is_box = nr_load_be(name - 4, 4) == 12 + 2 * count && (size_t)(end - name) >= 8 + 2 * count;
        for (size_t i = 0; is_box && i < count; i++)
            if (nr_load_be(name + 8 + 2 * i, 2) == id)
                return true;
    }
    return false;
}
