#include "clients/video/publish.h"

#include "base/util.h"
#include "clients/video/identity.h"

#include <stdlib.h>

int nr_prepare_place(const nr_target *target, const nr_output_names *names, const char *input,
                     nr_error *error)
{
    return target->sequence.number ? nr_make_folders(nr_sequence_folder(&target->sequence).text, error)
                                   : nr_output_check(names, input, target->path, error);
}

static int check_names(const nr_sequence *sequence, const nr_output_names *names, nr_error *error)
{
    nr_frame_numbers all = {0};
    int status = nr_sequence_list(sequence, &all, error);
    for (size_t i = 0; !status && i < all.count; i++)
        status = nr_output_check(names, "a frame", nr_sequence_path(sequence, all.numbers[i]).text, error);
    free(all.numbers);
    return status;
}

int nr_check_sequence_names(const nr_target *target, const nr_output_names *names, nr_error *error)
{
    return target->sequence.number ? check_names(&target->sequence, names, error) : 0;
}

static int publish_sequence(const nr_target *target, const char *pattern, const nr_work_folder *folder,
                            const nr_output_names *names, nr_error *error)
{
    nr_path own_pattern = nr_work_frames_pattern(folder);
    nr_sequence made = nr_sequence_of(own_pattern.text), named = nr_sequence_of(pattern);
    named.sign_is_digit = target->sequence.sign_is_digit;
    nr_frame_numbers all = {0};
    int status = nr_sequence_list(&made, &all, error);
    for (size_t i = 0; !status && i < all.count; i++) {
        nr_path path = nr_sequence_path(&named, all.numbers[i]);
        if (!(status = nr_output_check(names, "a frame", path.text, error)))
            status = nr_publish(nr_sequence_path(&made, all.numbers[i]).text, path.text, path.text,
                                names->overwrite, error);
    }
    free(all.numbers);
    return status;
}

int nr_publish_result(const nr_target *target, const nr_work_folder *folder, nr_output_names *names,
                      const cJSON *identity, nr_path *published, nr_error *error)
{
    nr_path made = nr_work_result_path(folder);
    snprintf(published->text, sizeof published->text, "%s", target->path);
    if (!identity)
        *published = nr_partial_name(names, target->path);
    else if (!target->sequence.number)
        nr_mark_result(made.text, identity);
    int status = target->sequence.number
                     ? publish_sequence(target, published->text, folder, names, error)
                     : nr_publish(made.text, published->text, target->path, names->overwrite, error);
    if (status)
        return status;
    nr_work_folder_clear(folder);
    return nr_file_set_add(&names->results, published->text, error);
}
