/* Times each kernel of the network on each instruction set, against the portable one. */
#pragma once

/* Takes one kernel's name, or NULL for all. Returns the exit status. */
int bench_kernels(const char *only);
