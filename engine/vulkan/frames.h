/* A frame on its way through a Vulkan device. */
#pragma once

#include "engine/vulkan/plan.h"

void nr_vulkan_prepare_frames(nr_vulkan_calls *calls, nr_vulkan_plan *plan);
void nr_vulkan_release_frames(nr_vulkan_plan *plan);

/* A history is an nr_vulkan_region. */
int nr_vulkan_run_job(void *plan, const nr_frame_job *job, nr_job_outcome *outcome, nr_error *error);
int nr_vulkan_rehearse(void *plan, const nr_course *course, nr_error *error);
int nr_vulkan_await_job(void *plan, uint32_t slot, nr_job_outcome *outcome, nr_error *error);
void nr_vulkan_finish_frame(void *plan, uint32_t slot, const nr_picture *output);
