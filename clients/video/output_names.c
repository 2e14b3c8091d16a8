#include "clients/video/output_names.h"

#include "clients/video/output/target.h"
#include "clients/video/work_folder.h"

#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int refuse_repeat(const char *input, const char *output, nr_error *error)
{
    return nr_fail(error, -EEXIST, "%s would become %s too; rename it", input, output);
}

int nr_output_check(const nr_output_names *names, const char *input, const char *output, nr_error *error)
{
    struct stat in, out;
    bool exists = stat(output, &out) == 0;
    if (exists && stat(input, &in) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return nr_fail(error, -EINVAL, "%s is the input itself; choose another name", output);
    if (exists && !S_ISREG(out.st_mode))
        return nr_fail(error, -EINVAL, "%s is not a file; name the file to write", output);
    if (nr_file_set_has(&names->inputs, output))
        return nr_fail(error, -EINVAL, "%s would become %s, which is an input itself; choose another name",
                       input, output);
    /* Names that differ in case are one file on some disks. */
    if (nr_file_set_has(&names->results, output))
        return refuse_repeat(input, output, error);
    if (!nr_is_media(output))
        return nr_fail(error, -EINVAL, "the name %s does not say what to write; end it in .mp4, .mkv or .png",
                       output);
    return names->overwrite ? 0 : nr_check_name_is_free(output, error);
}

int nr_output_claim(nr_output_names *names, const char *input, const char *output, nr_error *error)
{
    if (tfind(output, &names->claimed, compare))
        return refuse_repeat(input, output, error);
    nr_output_names replacing = *names;
    replacing.overwrite = true;
    int status = nr_output_check(&replacing, input, output, error);
    if (status)
        return status;
    char *kept = strdup(output);
    if (kept && tsearch(kept, &names->claimed, compare))
        return 0;
    free(kept);
    return nr_fail_memory(error, "the list of files");
}

int nr_add_input(nr_output_names *names, const char *path, nr_error *error)
{
    if (!nr_names_sequence(path))
        return nr_file_set_add(&names->inputs, path, error);
    nr_sequence sequence = nr_sequence_of(path);
    nr_frame_numbers all = {0};
    nr_sequence_learn_sign(&sequence);
    int status = nr_sequence_list(&sequence, &all, error);
    for (size_t i = 0; !status && i < all.count; i++)
        status = nr_file_set_add(&names->inputs, nr_sequence_path(&sequence, all.numbers[i]).text, error);
    free(all.numbers);
    return status == -ENOMEM ? status : 0;
}

nr_path nr_partial_name(const nr_output_names *names, const char *output)
{
    const char *extension = strrchr(output, '.');
    char number[16] = "";
    for (unsigned next = 2;; snprintf(number, sizeof number, "-%u", next++)) {
        nr_path path;
        snprintf(path.text, sizeof path.text, "%.*s.partial%s%s", (int)(extension - output), output, number,
                 extension);
        if (!tfind(path.text, &names->claimed, compare) && !nr_output_check(names, "", path.text, NULL))
            return path;
    }
}

void nr_output_names_free(nr_output_names *names)
{
    nr_file_set_free(&names->inputs);
    nr_file_set_free(&names->results);
    tdestroy(names->claimed, free);
}
