#include "base/settings_text.h"

#include "base/util.h"

#include <stdlib.h>

#define WHITE_SPACE " \t\r\n"

/* What the help calls a value: for a choice, its words with bars between them. */
typedef struct value_name {
    char text[96];
} value_name;

static value_name name_value(const nr_setting *row)
{
    value_name name = {""};
    for (const char *const *word = row->words; word && *word; word++)
        nr_append(name.text, sizeof name.text, "%s%s", word == row->words ? "" : "|", *word);
    if (!row->words)
        name.text[0] = row->type == NR_INTEGER ? 'N' : 'X';
    return name;
}

static bool read_flag(const char *text, uint32_t *on, nr_error *wanted)
{
    *on = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    return *on || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0 ||
           nr_fail(wanted, false, "true or false");
}

bool nr_setting_read(const nr_setting *row, const char *text, nr_setting_changes *changes, nr_error *wanted)
{
    value_name name = name_value(row);
    const nr_option option = {.value = name.text, .low = (float)row->low, .high = (float)row->high};
    float real = 0;
    uint32_t whole = 0;
    bool suits = row->type == NR_FLOAT     ? nr_read_number(&option, text, &real, wanted)
                 : row->type == NR_INTEGER ? nr_read_count(&option, text, &whole, wanted)
                 : row->type == NR_CHOICE  ? nr_read_choice(&option, text, &whole, wanted)
                                           : read_flag(text, &whole, wanted);
    if (suits)
        nr_change(changes, row, row->type == NR_FLOAT ? (double)real : whole);
    return suits;
}

/* Flags */

static nr_option options[NR_MAX_SETTINGS];
static struct flag {
    const nr_setting *row;
    char name[48], help[256];
    value_name value;
} flags[NR_MAX_SETTINGS];

static bool read_option(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    const nr_setting *row = flags[option - options].row;
    if (row->type == NR_FLAG && text)
        return nr_fail(wanted, false, "no value");
    return nr_setting_read(row, text ? text : "true", field, wanted);
}

const nr_option *nr_setting_options(void)
{
    size_t count = 0;
    NR_FOR_SETTINGS (row) {
        if (!row->help)
            continue;
        struct flag *flag = &flags[count];
        *flag = (struct flag){row, .value = name_value(row)};
        nr_append(flag->name, sizeof flag->name, "--%s", nr_setting_spelt(row, '-').text);
        nr_append(flag->help, sizeof flag->help, "%s", row->help);
        if (row->type == NR_CHOICE)
            nr_append(flag->help, sizeof flag->help, " (default %s)", row->words[(int)row->initial]);
        else if (row->type != NR_FLAG)
            nr_append(flag->help, sizeof flag->help, " (%g to %g, default %g)", row->low, row->high,
                      row->initial);
        options[count++] = (nr_option){flag->name, row->type == NR_FLAG ? NULL : flag->value.text,
                                       read_option, 0, flag->help};
    }
    return options;
}

/* Pairs */

static int parse_pair(char *pair, nr_setting_scope scope, nr_setting_changes *changes, nr_error *error)
{
    char *value = strchr(pair, '=');
    if (!value)
        return nr_fail(error, -EINVAL, "the setting '%.64s' is not of the form key=value", pair);
    *value++ = '\0';
    const nr_setting *row = nr_setting_find(pair);
    nr_error wanted;
    if (!row)
        return nr_fail(error, -EINVAL, "there is no setting called '%.64s'", pair);
    if (row->scope != scope)
        return nr_fail(error, -EINVAL, "%s is set %s", pair,
                       scope == NR_PER_FRAME ? "when a session opens, not with a frame"
                                             : "with a frame, not when a session opens");
    if (!nr_setting_read(row, value, changes, &wanted))
        return nr_fail(error, -EINVAL, "%s takes %s, not '%.64s'", pair, wanted.message, value);
    return 0;
}

int nr_changes_parse(const char *text, nr_setting_scope scope, nr_setting_changes *changes, nr_error *error)
{
    char *copy = strdup(text ? text : ""), *rest = copy;
    int status = copy ? 0 : nr_fail_memory(error, "the settings");
    for (char *pair; !status && (pair = strsep(&rest, WHITE_SPACE));)
        status = *pair ? parse_pair(pair, scope, changes, error) : 0;
    free(copy);
    return status;
}

const char *nr_changes_format(const nr_setting_changes *changes, nr_setting_scope scope, nr_settings_text *to)
{
    to->text[0] = '\0';
    NR_FOR_SETTINGS (row) {
        if (row->scope != scope || !nr_is_given(changes, row))
            continue;
        /* cJSON writes a decimal point in any locale. */
        char value[64] = "";
        cJSON *json = nr_setting_json(row, &changes->values);
        cJSON_PrintPreallocated(json, value, sizeof value, false);
        nr_append(to->text, sizeof to->text, "%s=%s ", row->key,
                  cJSON_IsString(json) ? json->valuestring : value);
        cJSON_Delete(json);
    }
    return to->text;
}
