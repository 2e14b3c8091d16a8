#include "clients/images/sequence.h"

#include "base/util.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"

nr_sequence nr_sequence_of(const char *pattern)
{
    const char *slash = strrchr(pattern, '/');
    nr_sequence found = {pattern, slash ? slash + 1 : pattern};
    for (const char *at = found.name; *at;) {
        size_t hashes = strspn(at, "#"), width = strspn(at + 1, DIGITS);
        if (hashes)
            found = (nr_sequence){pattern, found.name, at, at + hashes, (int)hashes};
        else if (*at == '%' && at[1 + width] == 'd' && width <= 3)
            found = (nr_sequence){pattern, found.name, at, at + width + 2, NR_MAX(atoi(at + 1), 1)};
        at += NR_MAX(hashes, 1);
    }
    return found;
}

nr_path nr_sequence_path(const nr_sequence *sequence, int32_t frame)
{
    nr_path path;
    if (sequence->number)
        snprintf(path.text, sizeof path.text, "%.*s%0*d%s", (int)(sequence->number - sequence->pattern),
                 sequence->pattern, sequence->digits + (frame < 0 && !sequence->sign_is_digit), frame,
                 sequence->suffix);
    else
        snprintf(path.text, sizeof path.text, "%s", sequence->pattern);
    return path;
}

nr_path nr_sequence_folder(const nr_sequence *sequence)
{
    nr_path folder = {"./"};
    if (sequence->name > sequence->pattern)
        snprintf(folder.text, sizeof folder.text, "%.*s", (int)(sequence->name - sequence->pattern),
                 sequence->pattern);
    return folder;
}

bool nr_sequence_has_name(const nr_sequence *sequence, const char *name, int32_t *frame)
{
    if (!sequence->number)
        return strcmp(sequence->name, name) == 0;
    size_t before = (size_t)(sequence->number - sequence->name), after = strlen(sequence->suffix);
    char digits[NAME_MAX + 1];
    if (strlen(name) <= before + after)
        return false;
    snprintf(digits, sizeof digits, "%.*s", (int)(strlen(name) - before - after), name + before);
    long number = strtol(digits, NULL, 10);
    *frame = (int32_t)number;
    return number >= -NR_LAST_FRAME && number <= NR_LAST_FRAME &&
           strcmp(nr_sequence_path(sequence, *frame).text + (sequence->name - sequence->pattern), name) == 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

int nr_sequence_list(const nr_sequence *sequence, nr_frame_numbers *found, nr_error *error)
{
    *found = (nr_frame_numbers){0};
    DIR *folder = opendir(nr_sequence_folder(sequence).text);
    if (!folder)
        return nr_fail_errno(error, "cannot look for %s", sequence->pattern);
    char *bytes = NULL;
    size_t length = 0;
    FILE *list = open_memstream(&bytes, &length);
    bool is_whole = list != NULL;
    int32_t frame;
    for (const struct dirent *entry; is_whole && (entry = readdir(folder));)
        if (nr_sequence_has_name(sequence, entry->d_name, &frame))
            is_whole = fwrite(&frame, sizeof frame, 1, list) == 1;
    closedir(folder);
    if (!list || fclose(list) != 0 || !is_whole) {
        free(bytes);
        return nr_fail_memory(error, "the list of frames");
    }
    *found = (nr_frame_numbers){(int32_t *)(void *)bytes, length / sizeof frame};
    qsort(found->numbers, found->count, sizeof frame, compare_numbers);
    return 0;
}

/* A number with as many digits as the pattern is spelt the same both ways. */
static bool has_short_negative(const nr_sequence *sequence, nr_frame_numbers all)
{
    for (size_t i = 0; i < all.count && all.numbers[i] < 0; i++)
        if (snprintf(NULL, 0, "%d", all.numbers[i]) <= sequence->digits)
            return true;
    return false;
}

void nr_sequence_learn_sign(nr_sequence *sequence)
{
    nr_frame_numbers all = {0};
    sequence->sign_is_digit = true;
    sequence->sign_is_digit = sequence->number && !nr_sequence_list(sequence, &all, NULL) && all.count &&
                              all.numbers[0] < 0 && has_short_negative(sequence, all);
    free(all.numbers);
}

int nr_sequence_scan(const nr_sequence *sequence, nr_frames *found, nr_error *error)
{
    nr_frame_numbers all;
    int status = nr_sequence_list(sequence, &all, error);
    if (status)
        return status;
    *found =
        all.count ? (nr_frames){all.numbers[0], all.numbers[all.count - 1]} : (nr_frames){NR_LAST_FRAME, 0};
    free(all.numbers);
    if (!all.count)
        return nr_fail(error, -ENOENT, "no file is named like %s, whose frame 1 would be %s",
                       sequence->pattern, nr_sequence_path(sequence, 1).text);
    return 0;
}

int nr_sequence_check_whole(const nr_sequence *sequence, nr_frames frames, nr_error *error)
{
    nr_frame_numbers all;
    int status = nr_sequence_list(sequence, &all, error);
    if (status && status != -ENOENT)
        return status;
    nr_frame_list gaps = {0};
    int32_t first_gap = 0, next = frames.first;
    for (size_t i = 0; next <= frames.last; i++) {
        int32_t present = i < all.count ? NR_MIN(all.numbers[i], frames.last + 1) : frames.last + 1;
        if (present > next) {
            first_gap = gaps.count ? first_gap : next;
            nr_frame_list_add(&gaps, (nr_frames){next, present - 1});
        }
        next = NR_MAX(next, present + 1);
    }
    free(all.numbers);
    if (!gaps.count)
        return 0;
    return nr_fail(error, -ENOENT, "%s is missing (frame%s %s)", nr_sequence_path(sequence, first_gap).text,
                   gaps.count > 1 ? "s" : "", gaps.text);
}

void nr_frame_list_add(nr_frame_list *list, nr_frames frames)
{
    enum { LONGEST_RUN = 32 };
    if (!list->count || frames.first != list->run.last + 1) {
        list->run.first = frames.first;
        list->run_start = strlen(list->text);
    }
    int32_t frame = frames.last;
    list->count += nr_count_frames(frames);
    list->run.last = frame;
    const char *comma = list->run_start ? ", " : "";
    char *end = list->text + list->run_start;
    if (list->run_start + 2 * LONGEST_RUN > sizeof list->text)
        snprintf(end, LONGEST_RUN, "%s", end[-1] == '.' ? "" : ", ...");
    else if (list->run.first == frame)
        snprintf(end, LONGEST_RUN, "%s%d", comma, frame);
    else
        snprintf(end, LONGEST_RUN, "%s%u-%d", comma, list->run.first, frame);
}
