#include "base/settings_text.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Whatever is accepted must be in range, and come back the same from its own text. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    for (nr_setting_scope scope = NR_PER_FRAME; scope <= NR_PER_STREAM; scope++) {
        nr_setting_changes changes = {0}, again = {0};
        nr_settings_text first, second;
        nr_error error = {""};
        if (nr_changes_parse(text, scope, &changes, &error)) {
            require_one_sentence(&error);
            continue;
        }
        nr_controls controls = nr_controls_changed(nr_profile_controls(NR_PROFILE_STANDARD), &changes);
        nr_stream_settings settings = nr_stream_settings_changed(nr_default_stream_settings(false), &changes);
        require(!nr_controls_check(&controls, NULL) &&
                !nr_stream_settings_check(&settings, (nr_size){8, 8}, NULL));
        require(!nr_changes_parse(nr_changes_format(&changes, scope, &first), scope, &again, NULL));
        require(strcmp(first.text, nr_changes_format(&again, scope, &second)) == 0);
    }
    free(text);
    return 0;
}
