#include "engine/model/package/import.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nr_error error = {""};
    nr_safetensors file;
    nr_model *model = NULL;
    int status = nr_safetensors_parse(data, size, &file, &error);
    for (const cJSON *entry = status ? NULL : file.header->child; entry; entry = entry->next) {
        nr_stored_tensor tensor = nr_safetensors_find(&file, entry->string);
        if (tensor.values)
            require_inside(tensor.values, tensor.bytes, data, size);
    }
    if (status || nr_model_import(&file, &model, &error))
        require_one_sentence(&error);
    nr_model_close(model);
    cJSON_Delete(file.header);
    return 0;
}
