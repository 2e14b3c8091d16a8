/* The restoration model that docs/training.md describes. */
#include "base/embed.h"
#include "engine/model/model.h"

NR_EMBED(nr_builtin_weights, "engine/model/builtin.bin");

int nr_model_builtin(nr_model **model, nr_error *error)
{
    return nr_model_parse((const uint8_t *)nr_builtin_weights,
                          (uintptr_t)nr_builtin_weights_end - (uintptr_t)nr_builtin_weights, NR_NETWORK_ANY,
                          model, error);
}
