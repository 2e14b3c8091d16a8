/* Starting and stopping the core, and with it its devices. */
#pragma once

#include "server/core/core.h"

/* Takes a core that is zero but for its config and its callbacks. It opens the devices and loads the models
 * in the background. Close it on failure too. */
int nr_core_start(nr_core *core, uv_loop_t *loop, nr_error *error);

/* Takes new limits and models. The devices stay. */
void nr_core_reconfigure(nr_core *core, const nr_core_config *config);

/* Makes the work in progress, and all that is queued, fail soon. */
void nr_core_cancel(nr_core *core);

/* Closes the devices and ends their workers, as the loop turns. Every peer must be gone. */
void nr_core_close(nr_core *core);
