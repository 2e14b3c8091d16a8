#include "base/text.h"
#include "tests/unit/support/unit.h"

TEST(plain_text_keeps_every_script_and_no_control)
{
    char text[] = "Собака 犬 é\n\x1b[2J\xc2\x9b\xff\xe2\x80";
    nr_make_plain(text);
    assert_string_equal(text, "Собака 犬 é??[2J????");
}

TEST(any_bytes_become_whole_characters_that_stay_as_they_are)
{
    for (int round = 0; round < 20000; round++) {
        char text[9] = "", again[sizeof text];
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)(1 + random_below(255));
        nr_make_plain(text);
        for (const char *next = text; *next;)
            assert_true(nr_next_character(&next) >= ' ');
        nr_make_plain(memcpy(again, text, sizeof text));
        assert_string_equal(again, text);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_text_keeps_every_script_and_no_control),
        cmocka_unit_test(any_bytes_become_whole_characters_that_stay_as_they_are),
    };
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
