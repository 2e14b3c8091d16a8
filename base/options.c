#include "base/options.h"

#include "base/util.h"

#include <ctype.h>
#include <locale.h>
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
    /* The library reads numbers too, inside programs whose locale may have a decimal comma. */
    char *rest;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    *value = strtof_l(text, &rest, plain);
    freelocale(plain);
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

enum { HELP_COLUMN = 32, HELP_WIDTH = 100 };

/* Prints text from the help column on, in lines that are broken at spaces. */
static void print_wrapped(const char *text)
{
    while (strlen(text) > HELP_WIDTH - HELP_COLUMN) {
        const char *space = memrchr(text, ' ', HELP_WIDTH - HELP_COLUMN + 1);
        if (!space)
            break;
        printf("%.*s\n%*s", (int)(space - text), text, HELP_COLUMN, "");
        text = space + 1;
    }
    puts(text);
}

void nr_print_usage(FILE *to, const char *usage, const char *examples)
{
    fprintf(to, "%s\n\nExamples:\n", usage);
    for (size_t length; *examples; examples += length + (examples[length] == '\n'))
        fprintf(to, "  %.*s\n", (int)(length = strcspn(examples, "\n")), examples);
}

static void print_option(const nr_option *option)
{
    int used = printf("  %s %s", option->name, option->value ? option->value : "");
    if (used >= HELP_COLUMN)
        printf("\n");
    printf("%*s", used >= HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - used, "");
    print_wrapped(option->help);
}

/* Groups that follow one another with the same title show as one. */
static void print_help(const nr_command_line *line)
{
    nr_print_usage(stdout, line->usage, line->examples);
    const char *title = "";
    for (size_t i = 0; i < NR_COUNT(line->groups) && line->groups[i].options; i++) {
        const nr_option_group *group = &line->groups[i];
        if (group->title && strcmp(group->title, title) != 0)
            printf("\n%s:\n", title = group->title);
        for (const nr_option *option = group->options; group->title && option->name; option++)
            if (option->help)
                print_option(option);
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
            if (!found.option && line->takes_list)
                found = find(line, NULL, 0, --position - 1);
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
