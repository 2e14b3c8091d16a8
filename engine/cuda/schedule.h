/* From the graph's steps and a frame's passes to kernel launches. */
#pragma once

#include "engine/cuda/plan.h"

size_t nr_cuda_scratch_bytes(const nr_step *step);

/* Marks the tensors of the coarsest level, whose tokens lie in row order. */
void nr_cuda_order_tokens(nr_cuda_plan *plan);

tensor_view nr_cuda_tensor(const nr_cuda_plan *plan, int tensor);

void nr_cuda_launch_step(nr_cuda_calls *calls, const nr_cuda_plan *plan, uint32_t step);

/* Any pass but the network. */
void nr_cuda_launch_pass(nr_cuda_calls *calls, const nr_cuda_plan *plan, nr_pass pass);
