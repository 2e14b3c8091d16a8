/* The reply to "status". */
#pragma once

#include "server/daemon.h"

cJSON *nr_status_json(const nr_daemon *daemon);
