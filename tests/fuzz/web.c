#include "base/util.h"
#include "clients/web/job.h"
#include "tests/fuzz/fuzz.h"

/* job.c names these, and the test gives none of them. */
const nr_option nr_engine_choice_options[NR_ENGINE_OPTIONS + 1];

static void check_range(const char *text)
{
    static const uint64_t sizes[] = {0, 1, 1000, INT64_MAX};
    for (size_t i = 0; i < NR_COUNT(sizes); i++) {
        nr_byte_range range;
        int is_part = nr_range_read(text, sizes[i], &range);
        require(range.first <= sizes[i] && range.count <= sizes[i] - range.first);
        require(is_part > 0 ? range.count > 0 : range.count == sizes[i]);
    }
}

static void check_host(const char *text)
{
    if (nr_is_loopback_host(text))
        require(!strncmp(text, "127.", 4) || !strncasecmp(text, "localhost", 9) ||
                !strncmp(text, "[::1]", 5));
}

/* Reads a word as a shell would, and allows nothing outside quotes that means something to one. */
static void require_word(const char *quoted, const char *word)
{
    bool is_quoted = false;
    for (const char *c = quoted; *c; c++) {
        if (*c == '\'') {
            is_quoted = !is_quoted;
            continue;
        }
        if (!is_quoted && *c == '\\')
            c++;
        else
            require(is_quoted || !strchr(" \t\n\"$`!*?[]{}()<>|&;#~=%", *c));
        require(*c && *c == *word++);
    }
    require(!is_quoted && !*word);
}

static void check_name(const char *text)
{
    nr_file_name name;
    if (nr_file_name_read(text, &name, NULL))
        return;
    const nr_file_name result = nr_result_name(&name, true, "webm");
    require(strlen(result.text) <= NR_MOST_NAME_BYTES && !strchr(result.text, '/') && result.text[0] != '.');
    require(!strpbrk(nr_extension_of(name.text).text, "/.%"));
    nr_file_name again;
    require(!nr_file_name_read(result.text, &again, NULL) && strcmp(again.text, result.text) == 0);

    char line[2048];
    FILE *to = fmemopen(line, sizeof line, "w");
    nr_put_attachment(to, name.text);
    fclose(to);
    int quotes = 0;
    for (const char *c = line; *c; quotes += *c++ == '"')
        require(*c >= ' ' && *c <= '~' && *c != '\\');
    require(quotes == 2);
    to = fmemopen(line, sizeof line, "w");
    nr_put_shell_word(to, name.text);
    fclose(to);
    require_word(line, name.text);
}

/* Whatever is accepted is plain enough for a command line, and is read again from its record. */
static void check_job(nr_job *job)
{
    for (size_t i = 0; i < job->options.count; i++) {
        const char *value = job->options.each[i].value;
        require(*value && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789.+-/")]);
        require(!strchr(value, '/') || !value[strspn(value, "0123456789/")]);
    }
    nr_job_write_command(job, &(nr_server_choice){0});
    require(strncmp(job->command, "nr-client video ", 16) == 0 && !strchr(job->command, '\n'));
    nr_job again = {0};
    cJSON *record = nr_job_record(job);
    require(!nr_job_from_record(&again, record, NULL));
    nr_job_write_command(&again, &(nr_server_choice){0});
    require(strcmp(again.command, job->command) == 0);
    cJSON_Delete(record);
}

static void check_options(char *text)
{
    nr_job job = {.name = {"a"}, .extension = {"mp4"}};
    for (char *value; (value = strsep(&text, "&"));) {
        const char *key = strsep(&value, "=");
        nr_error error = {""};
        if (nr_web_options_set(&job.options, key, value, &error))
            require_one_sentence(&error);
    }
    check_job(&job);
}

static void check_record(const char *text)
{
    nr_job job = {0};
    cJSON *record = nr_parse_json_object(text, strlen(text));
    if (!nr_job_from_record(&job, record, &(nr_error){""}))
        check_job(&job);
    cJSON_Delete(record);
}

/* The first byte chooses the parser. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    char *text = strndup((const char *)data + 1, size - 1);
    if (data[0] == 'R')
        check_range(text);
    else if (data[0] == 'H')
        check_host(text);
    else if (data[0] == 'N')
        check_name(text);
    else if (data[0] == 'O')
        check_options(text);
    else
        check_record(text);
    free(text);
    return 0;
}
