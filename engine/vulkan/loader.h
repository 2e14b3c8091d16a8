/* The Vulkan loader, found at run time so that the programs start without it. */
#pragma once

#include "base/error.h"

#include <volk.h>

/* All devices share one instance, which lives while anyone holds it. Any thread may call these. Holding
 * returns -ENOENT if there is no loader or no driver, and -ENODEV if they cannot be used. */
int nr_vulkan_hold_instance(VkInstance *instance, nr_error *error);
void nr_vulkan_release_instance(void);

/* A series of calls that stops at the first failure. */
typedef struct nr_vulkan_calls {
    int status;
    nr_error *error;
} nr_vulkan_calls;

#define NR_VULKAN(calls, function, ...) \
    ((calls)->status ? (calls)->status : nr_vulkan_note(calls, function(__VA_ARGS__), #function))

/* Turns a failure into -ENOMEM or -ENODEV, with a sentence that says what to do. */
int nr_vulkan_note(nr_vulkan_calls *calls, VkResult result, const char *function);

/* Puts a structure at the front of another's chain. */
static inline void nr_vulkan_chain(void *head, void *link)
{
    VkBaseOutStructure *first = head, *second = link;
    second->pNext = first->pNext;
    first->pNext = second;
}
