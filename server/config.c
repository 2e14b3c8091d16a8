#include "server/config.h"

#include "base/file.h"
#include "base/settings_file.h"
#include "base/util.h"
#include "server/core/limits.h"

#include <unistd.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* A relative path counts from the file's folder, since a service has no useful working directory. */
static void get_path(nr_fields *fields, const char *key, const char *file, char path[PATH_MAX])
{
    const char *text = nr_get_text(fields, key, ""), *slash = strrchr(file, '/');
    bool relative = slash && *text && *text != '/' && !nr_is_builtin(text);
    if (snprintf(path, PATH_MAX, "%.*s%s", relative ? (int)(slash + 1 - file) : 0, file, text) >= PATH_MAX)
        nr_reject(fields, key, "a shorter path");
}

static void get_listen(nr_fields *root, nr_address_list *list)
{
    const cJSON *array = nr_get(root, "listen");
    if (array && (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > NR_MAX_LISTENERS))
        nr_reject(root, "listen", "an array of at most 16 addresses");
    for (const cJSON *each = array ? array->child : NULL; each && !*root->status; each = each->next) {
        if (!cJSON_IsString(each))
            nr_reject(root, "listen", "an array of strings");
        else if ((*root->status =
                      nr_address_parse(each->valuestring, &list->addresses[list->count++], root->error)))
            nr_error_prefix(root->error, "\"listen\"");
    }
}

/* The settings of the entry of "models" or "devices" at `place`, and its name. Absent when there are no more.
 */
static nr_fields get_entry(nr_fields *list, size_t place, size_t most, char name[NR_NAME_BYTES])
{
    const cJSON *entry = *list->status ? NULL : cJSON_GetArrayItem(list->object, (int)place);
    if (!entry)
        return nr_fields_of(NULL, list->status, list->error);
    size_t length = strlen(entry->string);
    if (place == most)
        nr_reject(list, entry->string, "left out, for there may be only 16");
    else if (length == 0 || length >= NR_NAME_BYTES || strspn(entry->string, NAME_CHARACTERS) != length)
        nr_reject(list, entry->string, "a name of at most 47 letters, digits, dots, dashes and underscores");
    else
        memcpy(name, entry->string, length + 1);
    return nr_get_object(list, entry->string);
}

static void get_models(nr_fields *root, const char *file, nr_purpose purpose, nr_model_list *models)
{
    static const char *const networks[] = {"large", "small", NULL};
    nr_fields list = nr_get_object(root, purpose == NR_RENDERING ? "models" : "interpolation_models"), fields;
    for (nr_model_config model = {.purpose = purpose};
         (fields = get_entry(&list, models->count, NR_MAX_MODELS, model.name)).object;) {
        get_path(&fields, "path", file, model.path);
        if (purpose == NR_RENDERING)
            model.network = NR_NETWORK_LARGE +
                            nr_get_choice(&fields, "network", NR_NETWORK_ANY - NR_NETWORK_LARGE, networks);
        nr_fields_finish(&fields);
        if (!model.path[0])
            nr_reject(&fields, "path", "given, as a file or as \"builtin\"");
        models->each[models->count++] = model;
    }
    nr_fields_finish(&list);
}

static void get_devices(nr_fields *root, nr_core_config *config)
{
    static const char *const backends[] = {"auto", "cpu", "cuda", "vulkan", NULL}, *const precisions[] = {
                                                                                       "fast", "exact", NULL};
    nr_fields list = nr_get_object(root, "devices"), fields;
    for (nr_device_config device = {0};
         (fields = get_entry(&list, config->device_count, NR_MAX_DEVICES, device.name)).object;) {
        device.options.backend = nr_get_choice(&fields, "backend", NR_BACKEND_AUTO, backends);
        device.options.threads = (uint32_t)nr_get_count(&fields, "threads", 0, 0, NR_MAX_THREADS);
        device.options.precision = nr_get_choice(&fields, "precision", NR_FAST, precisions);
        snprintf(device.device, sizeof device.device, "%s", nr_get_text(&fields, "device", ""));
        snprintf(device.kernels, sizeof device.kernels, "%s", nr_get_text(&fields, "kernels", ""));
        nr_fields_finish(&fields);
        config->devices[config->device_count++] = device;
    }
    nr_fields_finish(&list);
}

/* Comments become spaces, so that positions in the text still give the right line. */
static void blank_comments(char *text)
{
    bool quoted = false;
    for (char *c = text; *c; c++) {
        if (quoted && *c == '\\' && c[1])
            c++;
        else if (*c == '"')
            quoted = !quoted;
        else if (!quoted && c[0] == '/' && c[1] == '/')
            memset(c, ' ', strcspn(c, "\n"));
    }
}

static int parse_file(const char *file, cJSON **json, nr_error *error)
{
    char text[1 << 16];
    int status = nr_read_text_file(file, text, sizeof text, error);
    if (status)
        return status;
    blank_comments(text);
    if (!text[strspn(text, " \t\r\n")])
        return nr_fail(error, -EINVAL, "%s is empty; for the defaults, write {}", file);
    const char *fault = text;
    *json = cJSON_ParseWithOpts(text, &fault, true);
    if (cJSON_IsObject(*json))
        return 0;
    if (*json)
        return nr_fail(error, -EINVAL, "%s: the settings must be one JSON object, in braces", file);
    int line = 1;
    for (const char *c = text; c < fault; c++)
        line += *c == '\n';
    return nr_fail(error, -EINVAL,
                   "%s:%d: this is not JSON; look here and just before for a stray or missing comma or quote",
                   file, line);
}

static void keep_one_model(nr_model_list *models, const char **given)
{
    for (size_t i = 0; *given && i < models->count; i++) {
        if (strcmp(*given, models->each[i].name) == 0 && access(*given, F_OK) != 0) {
            models->each[0] = models->each[i];
            *given = NULL;
        }
    }
    models->count = NR_MIN(models->count, 1);
}

/* A private server has one device and one model for each purpose: those that the options call by name, or
 * else the first. */
static void keep_one_of_each(nr_core_config *config, nr_config_sources *sources)
{
    nr_engine_options *engine = &sources->engine;
    keep_one_model(&config->models[NR_RENDERING], &engine->model);
    keep_one_model(&config->models[NR_INTERPOLATION], &engine->interpolation_model);
    for (size_t i = 0; engine->device.device && i < config->device_count; i++) {
        if (strcmp(engine->device.device, config->devices[i].name) == 0) {
            config->devices[0] = config->devices[i];
            engine->device.device = NULL;
        }
    }
    config->device_count = NR_MIN(config->device_count, 1);
    /* The precision decides the result, so it outlasts a choice of threads or of a backend. */
    if (!sources->precision_given)
        engine->device.precision = config->devices[0].options.precision;
}

/* Returns the default. With no path it stays as it is, or is the built-in one. */
static nr_model_config *set_default_model(nr_core_config *config, nr_purpose purpose, const char *path)
{
    nr_model_list *models = &config->models[purpose];
    if (!models->count)
        models->each[models->count++] = (nr_model_config){"default", "builtin", NR_NETWORK_ANY, purpose};
    if (path)
        snprintf(models->each[0].path, sizeof models->each[0].path, "%s", path);
    return models->each;
}

/* A model's option takes the default's place, and any option of a device replaces all the devices. */
static void apply_engine_options(nr_core_config *config, nr_config_sources sources)
{
    if (sources.mode == NR_PRIVATE_MODE)
        keep_one_of_each(config, &sources);
    const nr_engine_options *engine = &sources.engine;
    nr_model_config *model = set_default_model(config, NR_RENDERING, engine->model);
    set_default_model(config, NR_INTERPOLATION, engine->interpolation_model);
    if (engine->model || engine->network)
        model->network = engine->network;

    const nr_device_options *given = &engine->device;
    if (!config->device_count || given->backend || given->device || given->kernels || given->threads ||
        sources.precision_given) {
        nr_device_config *device = &config->devices[0];
        *device = (nr_device_config){"default",
                                     .options = {given->backend, NULL, given->threads, given->precision}};
        snprintf(device->device, sizeof device->device, "%s", given->device ? given->device : "");
        snprintf(device->kernels, sizeof device->kernels, "%s", given->kernels ? given->kernels : "");
        config->device_count = 1;
    }
}

static int read_settings(nr_config *config, nr_error *error)
{
    const char *file = config->file.text;
    cJSON *json = NULL;
    int status = *file ? parse_file(file, &json, error) : 0;
    if (!status) {
        nr_fields root = nr_fields_of(json, &status, error);
        get_listen(&root, &config->listen);
        get_path(&root, "key_file", file, config->key_file);
        NR_FOR_PURPOSES (purpose)
            get_models(&root, file, purpose, &config->core.models[purpose]);
        get_devices(&root, &config->core);
        nr_get_limits(&root, &config->core.limits);
        nr_fields_finish(&root);
        if (status)
            nr_error_prefix(error, "%s", file);
    }
    cJSON_Delete(json);
    return status;
}

int nr_config_load(nr_config *config, const nr_config_sources *sources, nr_error *error)
{
    memset(config, 0, sizeof *config);
    if (sources->file)
        snprintf(config->file.text, sizeof config->file.text, "%s", sources->file);
    else if (sources->mode != NR_STDIO_MODE)
        config->file = nr_find_settings_file("/proc/self/exe");
    int status = read_settings(config, error);
    if (status)
        return status;
    /* Only a file that is named may open ports. */
    if (sources->listen.count || !sources->file)
        config->listen = sources->listen;
    if (sources->key_file || !sources->file)
        snprintf(config->key_file, sizeof config->key_file, "%s", sources->key_file ? sources->key_file : "");
    apply_engine_options(&config->core, *sources);
    return 0;
}
