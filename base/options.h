/* Command-line options, described by tables that also give the help text.
 *
 * Unlike getopt_long this takes no abbreviations, so a new option can never change what an old command means.
 */
#pragma once

#include "base/picture.h"

#include <stdio.h>

typedef struct nr_option nr_option;

/* Reads `text` into `field`. On failure it writes what the option takes, as in "a number from 0 to 1". */
typedef bool nr_option_reader(const nr_option *option, const char *text, void *field, nr_error *wanted);

/* A table of these ends with one that has no name. */
struct nr_option {
    const char *name;  /* with its dashes; or a word in capitals, for a required argument */
    const char *value; /* what the help calls the value; NULL for a switch */
    nr_option_reader *read;
    size_t offset;
    const char *help; /* NULL keeps it out of the help, as for another spelling */
    double low, high;
};

typedef struct nr_option_group {
    const char *title; /* NULL keeps the group out of the help */
    const nr_option *options;
    void *target;       /* the struct that the offsets point into */
    const char **given; /* if not NULL, it is set to the name of an option of the group that was given */
} nr_option_group;

typedef struct nr_command_line {
    const char *usage;    /* the forms of the command, and what it does */
    const char *examples; /* two or three, a line each */
    nr_option_group groups[16];

    /* If not NULL, it hears each argument that was read, with the text of its value or NULL. */
    void (*listener)(void *context, const nr_option *option, const char *text);
    void *context;

    bool takes_list; /* the last required argument may be repeated */
} nr_command_line;

/* Readers, by the type of their field. */
nr_option_reader nr_read_switch; /* bool */
nr_option_reader nr_read_text;   /* const char * */
nr_option_reader nr_read_count;  /* uint32_t, from `low` to `high` */
nr_option_reader nr_read_number; /* float, from `low` to `high` */
nr_option_reader nr_read_pair;   /* float[2], as X,Y */
nr_option_reader nr_read_size;   /* nr_size, as WxH */
nr_option_reader nr_read_rect;   /* nr_rect, as X,Y,WxH */
nr_option_reader nr_read_choice; /* an enum: `low` plus the word's place in `value`, which is "a|b|c" */

/* Prints the start of a help. */
void nr_print_usage(FILE *to, const char *usage, const char *examples);

enum { NR_HELP_SHOWN = 1 };

/* Reads the arguments after argv[0]. Returns 0, NR_HELP_SHOWN after printing the help, or -EINVAL. */
int nr_options_parse(const nr_command_line *line, int argc, char **argv, nr_error *error);
