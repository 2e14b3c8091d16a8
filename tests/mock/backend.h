/* What a test that links the mock device can see of it. */
#pragma once

#include <stdatomic.h>

/* Runs of the network that have started, on all mock devices. */
extern atomic_uint nr_mock_runs;
