#include "clients/images/sequence.h"

#include "base/util.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

nr_path nr_sequence_path(const nr_sequence *sequence, uint32_t frame)
{
    nr_path path;
    if (sequence->number)
        snprintf(path.text, sizeof path.text, "%.*s%0*u%s", (int)(sequence->number - sequence->pattern),
                 sequence->pattern, sequence->digits, frame, sequence->suffix);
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

static bool find_number(const nr_sequence *sequence, const char *name, uint32_t *frame)
{
    size_t before = (size_t)(sequence->number - sequence->name), after = strlen(sequence->suffix);
    char digits[NAME_MAX + 1];
    if (strlen(name) <= before + after)
        return false;
    snprintf(digits, sizeof digits, "%.*s", (int)(strlen(name) - before - after), name + before);
    unsigned long number = strtoul(digits, NULL, 10);
    *frame = (uint32_t)number;
    return number <= NR_LAST_FRAME &&
           strcmp(nr_sequence_path(sequence, *frame).text + (sequence->name - sequence->pattern), name) == 0;
}

int nr_sequence_scan(const nr_sequence *sequence, nr_frames *found, nr_error *error)
{
    DIR *folder = opendir(nr_sequence_folder(sequence).text);
    if (!folder)
        return nr_fail_errno(error, "cannot look for %s", sequence->pattern);
    *found = (nr_frames){UINT32_MAX, 0};
    uint32_t frame;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (find_number(sequence, entry->d_name, &frame))
            *found = (nr_frames){NR_MIN(found->first, frame), NR_MAX(found->last, frame)};
    closedir(folder);
    if (found->first > found->last)
        return nr_fail(error, -ENOENT, "no file is named like %s, whose frame 1 would be %s",
                       sequence->pattern, nr_sequence_path(sequence, 1).text);
    return 0;
}

int nr_sequence_check_whole(const nr_sequence *sequence, nr_frames frames, nr_error *error)
{
    nr_frame_list gaps = {0};
    uint32_t first_gap = 0;
    for (uint32_t frame = frames.first; frame <= frames.last; frame++) {
        if (access(nr_sequence_path(sequence, frame).text, F_OK) == 0 || errno != ENOENT)
            continue;
        first_gap = gaps.count ? first_gap : frame;
        nr_frame_list_add(&gaps, frame);
    }
    if (!gaps.count)
        return 0;
    return nr_fail(error, -ENOENT, "%s is missing (frame%s %s); see --frames and --wait-for-frames",
                   nr_sequence_path(sequence, first_gap).text, gaps.count > 1 ? "s" : "", gaps.text);
}

void nr_frame_list_add(nr_frame_list *list, uint32_t frame)
{
    enum { LONGEST_RUN = 32 };
    bool is_first = list->count++ == 0;
    if (is_first || frame != list->run.last + 1) {
        list->run.first = frame;
        list->run_start = strlen(list->text);
    }
    list->run.last = frame;
    const char *comma = list->run_start ? ", " : "";
    char *end = list->text + list->run_start;
    if (list->run_start + 2 * LONGEST_RUN > sizeof list->text)
        snprintf(end, LONGEST_RUN, "%s", end[-1] == '.' ? "" : ", ...");
    else if (list->run.first == frame)
        snprintf(end, LONGEST_RUN, "%s%u", comma, frame);
    else
        snprintf(end, LONGEST_RUN, "%s%u-%u", comma, list->run.first, frame);
}
