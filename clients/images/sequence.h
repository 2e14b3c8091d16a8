/* The names of numbered files. */
#pragma once

#include "base/file.h"

#include <stdbool.h>

enum { NR_LAST_FRAME = 99999999 };

/* Both ends are part of it. */
typedef struct nr_frames {
    int32_t first, last;
} nr_frames;

static inline uint32_t nr_count_frames(nr_frames frames)
{
    return (uint32_t)(frames.last - frames.first + 1);
}

/* It points into the pattern. */
typedef struct nr_sequence {
    const char *pattern, *name, *number, *suffix; /* `number` is NULL for one file */
    int digits;
    bool sign_is_digit; /* frame -1 is -001, as printf has it, rather than -0001, as Blender has */
} nr_sequence;

/* The last #### or %04d in the file's own name stands for the number. */
nr_sequence nr_sequence_of(const char *pattern);

/* Looks at the files for how they spell a negative number. */
void nr_sequence_learn_sign(nr_sequence *sequence);

nr_path nr_sequence_path(const nr_sequence *sequence, int32_t frame);

/* With its last slash, or "./". */
nr_path nr_sequence_folder(const nr_sequence *sequence);

/* Whether a name without its folder is one of the sequence's, and if that has numbers, which. */
bool nr_sequence_has_name(const nr_sequence *sequence, const char *name, int32_t *frame);

typedef struct nr_frame_numbers {
    int32_t *numbers; /* rising; the caller frees them */
    size_t count;
} nr_frame_numbers;

/* The numbers that are there. */
int nr_sequence_list(const nr_sequence *sequence, nr_frame_numbers *found, nr_error *error);

/* The lowest and highest numbers there. Returns -ENOENT if there are none. */
int nr_sequence_scan(const nr_sequence *sequence, nr_frames *found, nr_error *error);

/* Returns -ENOENT, and names the gaps, unless each of the frames is there. */
int nr_sequence_check_whole(const nr_sequence *sequence, nr_frames frames, nr_error *error);

/* Collects rising numbers as "3, 7-9", with "..." for what does not fit. Start from zeros. */
typedef struct nr_frame_list {
    uint32_t count;
    nr_frames run;
    size_t run_start;
    char text[128];
} nr_frame_list;

void nr_frame_list_add(nr_frame_list *list, nr_frames frames);
