#include "clients/web/job.h"

#include "base/manifest.h"
#include "base/util.h"

#include <sys/stat.h>

static const char *const state_names[NR_JOB_STATES] = {"queued", "running", "done", "failed", "cancelled"};

cJSON *nr_job_record(const nr_job *job)
{
    const nr_job_progress *progress = &job->progress;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", job->name.text);
    cJSON_AddStringToObject(json, "state", state_names[job->state]);
    cJSON_AddNumberToObject(json, "created", job->created);
    cJSON_AddStringToObject(json, "extension", job->extension.text);
    nr_json_add(json, "options", nr_web_options_json(&job->options));
    nr_json_add_bytes(json, "command", job->command);
    cJSON_AddNumberToObject(json, "frames", progress->frames);
    cJSON_AddNumberToObject(json, "expected_frames", progress->expected_frames);
    cJSON_AddNumberToObject(json, "seconds", progress->seconds);
    nr_json_add_bytes(json, "message", progress->message.message);
    nr_json_add_bytes(json, "warnings", progress->warnings.message);
    return json;
}

int nr_job_from_record(nr_job *job, const cJSON *record, nr_error *error)
{
    const char *extension = nr_member_text(record, "extension");
    job->state = 0;
    while (job->state < NR_JOB_STATES &&
           strcmp(state_names[job->state], nr_member_text(record, "state")) != 0)
        job->state++;
    if (job->state == NR_JOB_STATES || !nr_media_type_of(extension) ||
        nr_file_name_read(nr_member_text(record, "name"), &job->name, NULL))
        return nr_fail(error, -EINVAL, "its record is damaged");
    job->state = job->state == NR_RUNNING ? NR_QUEUED : job->state;
    job->created = nr_record_number(record, "created", 1e15);
    snprintf(job->extension.text, sizeof job->extension.text, "%s", extension);
    snprintf(job->command, sizeof job->command, "%s", nr_member_text(record, "command"));
    job->progress = (nr_job_progress){nr_record_number(record, "frames", 1e15),
                                      nr_record_number(record, "expected_frames", 1e15),
                                      nr_record_number(record, "seconds", 1e15)};
    nr_error_set(&job->progress.message, "%s", nr_member_text(record, "message"));
    nr_error_set(&job->progress.warnings, "%s", nr_member_text(record, "warnings"));
    return nr_web_options_from_json(&job->options, nr_member(record, "options"), error);
}

nr_job_result nr_job_result_of(const nr_job *job, const nr_store *store, bool is_partial)
{
    const char *extension = job->extension.text;
    return (nr_job_result){
        nr_entry_file(store, NR_JOBS, job->id, is_partial ? "output.partial" : "output", extension),
        nr_result_name(&job->name, is_partial, extension)};
}

cJSON *nr_job_json(const nr_job *job, const nr_store *store)
{
    cJSON *json = nr_job_record(job);
    cJSON_AddStringToObject(json, "id", job->id.text);
    if (job->state == NR_RUNNING && job->progress.fps > 0) {
        cJSON_AddNumberToObject(json, "fps", job->progress.fps);
        if (job->progress.expected_frames > 0)
            cJSON_AddNumberToObject(json, "seconds_left", job->progress.seconds_left);
    }
    nr_job_result result = nr_job_result_of(job, store, job->state == NR_FAILED);
    struct stat about;
    if ((job->state == NR_DONE || job->state == NR_FAILED) && stat(result.path.text, &about) == 0) {
        cJSON *output = cJSON_AddObjectToObject(json, "output");
        cJSON_AddStringToObject(output, "name", result.name.text);
        cJSON_AddStringToObject(output, "type", nr_media_type_of(job->extension.text));
        cJSON_AddNumberToObject(output, "bytes", (double)about.st_size);
    }
    return json;
}

void nr_words_add(nr_words *words, ...)
{
    va_list list;
    va_start(list, words);
    for (const char *word; (word = va_arg(list, const char *)) && words->count + 1 < NR_COUNT(words->each);)
        words->each[words->count++] = word;
    va_end(list);
}

void nr_words_add_options(nr_words *words, const nr_web_options *options)
{
    for (size_t i = 0; i < options->count; i++) {
        const nr_web_option *option = &options->each[i];
        /* The result's name says the extension. */
        if (strcmp(option->key.text, "extension") == 0 ||
            (option->is_switch && strcmp(option->value, "true") != 0))
            continue;
        snprintf(words->flags[i], sizeof words->flags[i], "--%s",
                 nr_setting_spelt(&(nr_setting){option->key.text}, '-').text);
        nr_words_add(words, words->flags[i], option->is_switch ? NULL : option->value, NULL);
    }
}

void nr_words_add_choice(nr_words *words, const nr_server_choice *choice)
{
    for (int i = 0; i < NR_ENGINE_OPTIONS; i++)
        if (choice->engine[i])
            nr_words_add(words, nr_engine_choice_options[i].name, choice->engine[i], NULL);
    if (choice->server.address)
        nr_words_add(words, "--server", choice->server.address, NULL);
    if (choice->server.key_file)
        nr_words_add(words, "--key-file", choice->server.key_file, NULL);
}

/* So that it cannot be taken for an option. */
static nr_path as_argument(const char *name)
{
    nr_path path = {""};
    nr_append(path.text, sizeof path.text, "%s%s", *name == '-' ? "./" : "", name);
    return path;
}

void nr_job_write_command(nr_job *job, const nr_server_choice *choice)
{
    const nr_path input = as_argument(job->name.text),
                  output = as_argument(nr_result_name(&job->name, false, job->extension.text).text);
    nr_words words = {0};
    nr_words_add(&words, "nr-client", "video", input.text, output.text, NULL);
    nr_words_add_options(&words, &job->options);
    nr_words_add_choice(&words, choice);
    FILE *to = fmemopen(job->command, sizeof job->command, "w");
    for (size_t i = 0; to && i < words.count; i++) {
        fputs(i ? " " : "", to);
        nr_put_shell_word(to, words.each[i]);
    }
    /* One that was cut short could end inside its quotes. */
    bool is_whole = to && ftell(to) < (long)sizeof job->command - 1 && !ferror(to);
    if (!to || fclose(to) != 0 || !is_whole)
        job->command[0] = '\0';
}
