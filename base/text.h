/* Text that comes from files and their names. */
#pragma once

#include <stdint.h>

/* The UTF-8 character at `*text`, which moves past it. A stray byte gives -1. */
int32_t nr_next_character(const char **text);

/* Writes ? for all that could make a terminal or a log show something else than the text. */
void nr_make_plain(char *text);
