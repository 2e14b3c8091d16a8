/* The table of settings, through each form that reads it. A new row is tested with no change here. */
#include "base/settings_text.h"
#include "protocol/names.h"
#include "protocol/state.h"
#include "tests/unit/support/unit.h"

static double random_value(const nr_setting *row)
{
    uint32_t words = 0;
    while (row->words && row->words[words])
        words++;
    if (row->type == NR_FLOAT)
        return random_between((float)row->low, (float)row->high);
    return row->type == NR_INTEGER ? row->low + random_below((uint32_t)(row->high - row->low) + 1)
                                   : random_below(words ? words : 2);
}

static nr_setting_changes random_changes(nr_setting_scope scope)
{
    nr_setting_changes changes = {0};
    NR_FOR_SETTINGS (row)
        if (row->scope == scope && random_below(3))
            nr_change(&changes, row, random_value(row));
    return changes;
}

static void expect_same(const nr_settings *found, const nr_settings *wanted)
{
    NR_FOR_SETTINGS (row)
        expect(nr_setting_get(row, found) == nr_setting_get(row, wanted), "%s differs", row->key);
}

TEST(changes_come_back_from_text_and_from_json)
{
    for (int round = 0; round < 400; round++) {
        nr_setting_scope scope = round % 2;
        nr_setting_changes changes = random_changes(scope), parsed = {0};
        nr_settings_text text;
        assert_int_equal(nr_changes_parse(nr_changes_format(&changes, scope, &text), scope, &parsed, NULL),
                         0);
        assert_int_equal(parsed.given, changes.given);
        expect_same(&parsed.values, &changes.values);

        int status = 0;
        cJSON *json = cJSON_CreateObject();
        nr_changes_to_json(json, &changes, scope);
        nr_fields fields = nr_fields_of(json, &status, NULL);
        parsed = nr_get_changes(&fields, scope);
        nr_fields_finish(&fields);
        cJSON_Delete(json);
        assert_int_equal(status, 0);
        assert_int_equal(parsed.given, changes.given);
        expect_same(&parsed.values, &changes.values);
    }
}

TEST(faulty_text_names_its_cause)
{
    const char *const cases[][2] = {{"intensity", "key=value"},
                                    {"intensity=0,5", "intensity takes a number"},
                                    {"intensity=17", "from -16 to 16"},
                                    {"intensty=1", "no setting called 'intensty'"},
                                    {"passes=2", "when a session opens"},
                                    {"auto_mask=yes", "true or false"},
                                    {"profile=vivid", "standard|natural"},
                                    {"style_index=1.5", "whole number"}};
    for (size_t i = 0; i < NR_COUNT(cases); i++) {
        nr_error error;
        assert_int_equal(nr_changes_parse(cases[i][0], NR_PER_FRAME, &(nr_setting_changes){0}, &error),
                         -EINVAL);
        expect(strstr(error.message, cases[i][1]), "'%s' lacks '%s'", error.message, cases[i][1]);
    }
}

TEST(the_defaults_state_only_what_version_1_did)
{
    nr_controls controls = nr_profile_controls(NR_PROFILE_STANDARD);
    nr_stream_settings settings = nr_default_stream_settings(false);
    assert_int_equal(__builtin_popcountll(nr_changes_to(&controls, &settings).given), 17);
    assert_int_equal(nr_state_version(&(nr_state){.controls = controls}), 1);
    assert_int_equal(nr_controls_check(&controls, NULL), 0);
    assert_int_equal(nr_stream_settings_check(&settings, (nr_size){1, 1}, NULL), 0);
}

TEST(controls_come_back_from_each_version_of_the_state_that_holds_them)
{
    for (int round = 0; round < 100; round++) {
        nr_setting_changes changes = random_changes(NR_PER_FRAME);
        nr_state saved = {{2, 3},
                          nr_bare_stream_settings(),
                          .controls = nr_controls_changed(nr_profile_controls(0), &changes)},
                 read;
        for (uint32_t version = nr_state_version(&saved); version <= 2; version++) {
            uint8_t *bytes = scratch(nr_state_bytes(&saved.settings, saved.size) + NR_STATE_TEXT_BYTES);
            assert_int_equal(nr_state_read(&read, bytes, nr_state_seal(&saved, version, bytes), NULL), 0);
            expect_same(&(nr_settings){.controls = read.controls},
                        &(nr_settings){.controls = saved.controls});
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_come_back_from_text_and_from_json),
        cmocka_unit_test(faulty_text_names_its_cause),
        cmocka_unit_test(the_defaults_state_only_what_version_1_did),
        cmocka_unit_test(controls_come_back_from_each_version_of_the_state_that_holds_them),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
