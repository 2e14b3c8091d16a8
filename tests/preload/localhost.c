/* Preloaded, it keeps Slurm on loopback: its daemons listen at the address of the machine's name. */
#include <stdio.h>
#include <unistd.h>

int gethostname(char *name, size_t length)
{
    snprintf(name, length, "localhost");
    return 0;
}
