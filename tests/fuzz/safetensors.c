#include "engine/model/package/safetensors.h"
#include "engine/families/family.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nr_error error = {""};
    nr_safetensors file;
    int status = nr_safetensors_parse(data, size, &file, &error);
    for (const cJSON *entry = status ? NULL : file.header->child; entry; entry = entry->next) {
        nr_stored_tensor tensor = nr_safetensors_find(&file, entry->string);
        if (tensor.values)
            require_inside(tensor.values, tensor.bytes, data, size);
    }
    for (const nr_family *const *family = nr_families; *family; family++) {
        nr_model *model = NULL;
        if (status || ((*family)->import && (*family)->import(&file, &model, &error)))
            require_one_sentence(&error);
        nr_model_close(model);
    }
    cJSON_Delete(file.header);
    return 0;
}
