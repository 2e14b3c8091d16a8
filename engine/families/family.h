/* A family of networks: how its weights are read, and which passes run it. Nothing else knows its topology.
 */
#pragma once

#include "engine/frame/pass_list.h"
#include "engine/graph/graph.h"

struct nr_safetensors;

/* Where the passes for one picture between two frames work. */
typedef struct nr_interpolation {
    nr_size size;
    uint64_t memory; /* of interpolation_bytes(), which others use between frames */
    bool begins;     /* otherwise the memory is as the previous phase of this pair left it */
} nr_interpolation;

/* What a family has no use for is NULL. */
typedef struct nr_family {
    const char *name;
    nr_purpose purpose;
    const char *architecture; /* in a package's manifest, after the maker's prefix */

    /* Loaders, for a file's bytes, which outlive the model, and for a safetensors file. -ENOENT means that
     * the file is not this family's, and the sentence then says which is needed. */
    int (*parse)(const uint8_t *file, size_t bytes, nr_network_choice choice, nr_model **model,
                 nr_error *error);
    int (*import)(const struct nr_safetensors *file, nr_model **model, nr_error *error);
    int (*builtin)(nr_model **model, nr_error *error);

    /* Makes a safetensors file in memory, for the caller to free. */
    int (*export)(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error);

    /* Puts the weights on the network's device. */
    int (*load)(nr_network *network, const nr_model *model, nr_error *error);

    /* Or leaves that until a stream needs them. A GPU tests its convolutions first, which only those who use
     * them should wait for. */
    int (*prepare)(nr_network *network, nr_error *error);

    /* Rendering. The passes lead from the parameters' `colour` to their `result` and `history_out`. The graph
     * is for PASS_NETWORK. */
    bool reads_history;
    void (*build_graph)(const nr_network *network, nr_size size, nr_padding padding, nr_graph *graph);
    void (*add_passes)(const nr_network *network, nr_pass_list *list, const nr_surfaces *surfaces);

    /* Interpolation. The passes lead from the parameters' `earlier`, `later` and `phase` to their `target`.
     */
    double (*multiply_adds)(nr_size size);
    size_t (*interpolation_bytes)(nr_size size);
    void (*add_interpolation)(const nr_network *network, nr_pass_list *list, const nr_interpolation *where);

    /* Those of its passes that fill `later_tracks`, for a pair that has no picture to make. */
    void (*add_tracking)(nr_pass_list *list, const nr_interpolation *where);
} nr_family;

extern const nr_family nr_transformer_family, nr_affine_family, nr_generation_family, nr_flow_family;

/* Each purpose's usual family comes before its others. The list ends with NULL. */
extern const nr_family *const nr_families[];
