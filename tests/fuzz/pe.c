#include "engine/model/pe.h"
#include "engine/model/model.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nr_error error = {""};
    const uint8_t *resource;
    size_t bytes;
    int status = nr_pe_find_resource(data, size, "WEIGHTS_HT", &resource, &bytes, &error);
    if (status == 0)
        require_inside(resource, bytes, data, size);
    else if (status != -ENOENT)
        require_one_sentence(&error);

    nr_model *model = NULL;
    if (nr_model_parse(data, size, (nr_network_choice)(size % 3), &model, &error))
        require_one_sentence(&error);
    nr_model_close(model);
    return 0;
}
