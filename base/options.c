#include "base/options.h"

#include "base/util.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Both read a number that one of `ends`, or with "" the end of the text, must follow. They return the text
 * after that, or NULL, and pass a NULL text on. */
static const char *after_end(const char *text, const char *rest, const char *ends)
{
    if (rest == text || (*ends ? !*rest || !strchr(ends, *rest) : *rest != '\0'))
        return NULL;
    return rest + 1;
}

static const char *scan_count(const char *text, const char *ends, uint32_t *value)
{
    if (!text || !isdigit((unsigned char)*text))
        return NULL;
    char *rest;
    unsigned long long wide = strtoull(text, &rest, 10);
    *value = (uint32_t)wide;
    return wide <= UINT32_MAX ? after_end(text, rest, ends) : NULL;
}

static const char *scan_number(const char *text, const char *ends, float *value)
{
    if (!text)
        return NULL;
    char *rest;
    *value = strtof(text, &rest);
    return isfinite(*value) ? after_end(text, rest, ends) : NULL;
}

bool nr_read_switch(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    *(bool *)field = true;
    return !text || nr_fail(wanted, false, "no value");
}

bool nr_read_text(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    *(const char **)field = text;
    return *text || nr_fail(wanted, false, "a name");
}

bool nr_read_count(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    uint32_t *count = field;
    return (scan_count(text, "", count) && *count >= option->low && *count <= option->high) ||
           nr_fail(wanted, false, "a whole number from %.0f to %.0f", option->low, option->high);
}

bool nr_read_number(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    float *number = field;
    return (scan_number(text, "", number) && *number >= option->low && *number <= option->high) ||
           nr_fail(wanted, false, "a number from %g to %g, such as 0.5", option->low, option->high);
}

bool nr_read_pair(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    float *pair = field;
    return scan_number(scan_number(text, ",", &pair[0]), "", &pair[1]) ||
           nr_fail(wanted, false, "two numbers, such as 1,-1");
}

bool nr_read_size(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    nr_size *size = field;
    return (scan_count(scan_count(text, "xX", &size->width), "", &size->height) &&
            !nr_size_check(*size, "", NULL)) ||
           nr_fail(wanted, false, "a size from 1x1 to %dx%d", NR_MAX_SIDE, NR_MAX_SIDE);
}

bool nr_read_rect(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    nr_rect *rect = field;
    nr_size size;
    const char *rest = scan_count(scan_count(text, ",", &rect->x), ",", &rect->y);
    if (!rest || !nr_read_size(option, rest, &size, NULL))
        return nr_fail(wanted, false, "a corner and a size, such as 8,0,1280x720");
    rect->width = size.width;
    rect->height = size.height;
    return true;
}

bool nr_read_choice(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    int place = (int)option->low;
    for (const char *word = option->value; *word; place++) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncasecmp(text, word, length) == 0) {
            memcpy(field, &place, sizeof place);
            return true;
        }
        word += length + (word[length] == '|');
    }
    return nr_fail(wanted, false, "%s", option->value);
}

static void print_help(const nr_command_line *line)
{
    enum { COLUMN = 32 };
    printf("%s\n", line->usage);
    for (size_t i = 0; i < NR_COUNT(line->groups) && line->groups[i].options; i++) {
        printf("\n%s:\n", line->groups[i].title);
        for (const nr_option *option = line->groups[i].options; option->name; option++) {
            if (!option->help)
                continue;
            int used = printf("  %s %s", option->name, option->value ? option->value : "");
            if (used >= COLUMN)
                printf("\n");
            printf("%*s%s\n", used >= COLUMN ? COLUMN : COLUMN - used, "", option->help);
        }
    }
}

typedef struct match {
    const nr_option *option;
    void *field;
    const char **given;
} match;

/* The option called `name`; or with no name, the required argument at `position`. */
static match find(const nr_command_line *line, const char *name, size_t length, int position)
{
    for (size_t i = 0; i < NR_COUNT(line->groups) && line->groups[i].options; i++)
        for (const nr_option *option = line->groups[i].options; option->name; option++)
            if (name ? strlen(option->name) == length && strncmp(option->name, name, length) == 0
                     : option->name[0] != '-' && position-- == 0)
                return (match){option, (char *)line->groups[i].target + option->offset,
                               line->groups[i].given};
    return (match){0};
}

static int apply(const nr_command_line *line, match found, const char *text, nr_error *error)
{
    nr_error wanted;
    if (found.given)
        *found.given = found.option->name;
    if (!found.option->read(found.option, text, found.field, &wanted))
        return nr_fail(error, -EINVAL, "%s takes %s, not '%s'", found.option->name, wanted.message, text);
    if (line->listener)
        line->listener(line->context, found.option, text);
    return 0;
}

/* Reads the option at argv[*index], and moves past its value. */
static int read_option(const nr_command_line *line, int argc, char **argv, int *index, nr_error *error)
{
    const char *argument = argv[*index];
    size_t length = strcspn(argument, "=");
    match found = find(line, argument, length, 0);
    if (!found.option)
        return nr_fail(error, -EINVAL, "there is no option %.*s; --help lists them", (int)length, argument);
    if (argument[length] == '=')
        return apply(line, found, argument + length + 1, error);
    if (found.option->value && *index + 1 == argc)
        return nr_fail(error, -EINVAL, "%s needs a value: %s", argument, found.option->value);
    return apply(line, found, found.option->value ? argv[++*index] : NULL, error);
}

int nr_options_parse(const nr_command_line *line, int argc, char **argv, nr_error *error)
{
    int position = 0, status = 0;
    bool options_ended = false;
    for (int i = 1; i < argc && !status; i++) {
        const char *argument = argv[i];
        if (options_ended || argument[0] != '-' || !argument[1]) {
            match found = find(line, NULL, 0, position++);
            status = found.option
                         ? apply(line, found, argument, error)
                         : nr_fail(error, -EINVAL, "'%s' is not expected here; see --help", argument);
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            print_help(line);
            status = NR_HELP_SHOWN;
        } else {
            status = read_option(line, argc, argv, &i, error);
        }
    }
    const nr_option *missing = find(line, NULL, 0, position).option;
    return !status && missing ? nr_fail(error, -EINVAL, "%s is missing; see --help", missing->name) : status;
}
