/* How far one network's results are from an exact one's on the test pattern, as relative L2 errors. */
#pragma once

#include "engine/engine.h"

/* The limits of fast precision, for the weights of the digest vectors. */
#define NR_BLOCK_DRIFT_LIMIT 0.05
#define NR_PAIR_DRIFT_LIMIT 0.09
#define NR_HEAD_DRIFT_LIMIT 0.08

/* Called for each checkpoint, given the exact one before it, and last for "whole-network". */
typedef void nr_drift_visitor(void *context, const char *checkpoint, double drift, double limit);

/* Both networks come from one model. A padded size of 0x0 means the picture's own. */
int nr_measure_drift(nr_network *exact, nr_network *subject, nr_size picture, nr_size padded,
                     nr_drift_visitor *visit, void *context, nr_error *error);

typedef struct nr_drift {
    char checkpoint[32];
    double drift, limit;
} nr_drift;

typedef struct nr_drift_summary {
    nr_drift worst;           /* nearest to its limit, or furthest past it */
    double block, pair, head; /* the largest of each kind */
} nr_drift_summary;

int nr_summarise_drift(nr_network *exact, nr_network *subject, nr_size picture, nr_size padded,
                       nr_drift_summary *summary, nr_error *error);
