#include "clients/vapoursynth/arguments.h"

#include "base/util.h"

/* "motion" has no flag of its own, and here it names a clip. */
static bool is_argument(const nr_setting *row)
{
    return row->help != NULL;
}

void nr_vs_declare_settings(char *signature, size_t size)
{
    static const char *const types[] = {
        [NR_FLAG] = "int", [NR_INTEGER] = "int", [NR_FLOAT] = "float", [NR_CHOICE] = "data"};
    NR_FOR_SETTINGS (row)
        if (is_argument(row))
            nr_append(signature, size, "%s:%s:opt;", row->key, types[row->type]);
}

static int read_setting(const nr_setting *row, const VSMap *arguments, const VSAPI *api,
                        nr_setting_changes *changes, nr_error *error)
{
    char number[64] = "";
    const char *text = row->type == NR_CHOICE ? api->mapGetData(arguments, row->key, 0, NULL) : number;
    if (row->type != NR_CHOICE) {
        cJSON *json =
            cJSON_CreateNumber(row->type == NR_FLOAT ? api->mapGetFloatSaturated(arguments, row->key, 0, NULL)
                                                     : (double)api->mapGetInt(arguments, row->key, 0, NULL));
        cJSON_PrintPreallocated(json, number, sizeof number, false);
        cJSON_Delete(json);
    }
    nr_error wanted;
    return nr_setting_read(row, text, changes, &wanted)
               ? 0
               : nr_fail(error, -EINVAL, "%s takes %s, not '%.64s'", row->key, wanted.message, text);
}

int nr_vs_read_settings(const VSMap *arguments, const VSAPI *api, nr_setting_changes *changes,
                        nr_error *error)
{
    NR_FOR_SETTINGS (row)
        if (is_argument(row) && api->mapNumElements(arguments, row->key) > 0 &&
            read_setting(row, arguments, api, changes, error))
            return -EINVAL;
    return 0;
}
