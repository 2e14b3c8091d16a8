/* The reply to "status". */
#pragma once

#include "server/net/net.h"

#include <cjson/cJSON.h>

cJSON *nr_status_json(const nr_net *net);
