/* The pipeline, on random runs of items with a failure at a random place. */
#include "media/pipeline.h"
#include "tests/unit/support/unit.h"

#include <stdatomic.h>

enum { MOST_ITEMS = 700 };
typedef enum place { NOWHERE, IN_READ, IN_SUBMIT, IN_COLLECT, IN_WRITE, PLACES } place;

/* cmocka's assertions are for one thread, so the others count what goes wrong. */
typedef struct script {
    uint32_t count, depth, max_frames, failing_item;
    place failing;
    nr_item_kind kinds[MOST_ITEMS];

    uint32_t read, written, in_flight;
    bool drains;
    atomic_uint frames_held, unreleased, faults;
} script;

static int outcome(const script *run, place here, const nr_item *item, nr_error *error)
{
    return run->failing == here && item->frame.index == run->failing_item ? nr_fail(error, -EIO, "%d", here)
                                                                          : 0;
}

static int read_item(void *context, nr_item *item, nr_error *error)
{
    script *run = context;
    *item = (nr_item){NR_ITEM_PASS_THROUGH, .frame.index = run->read, .data = run};
    run->unreleased++;
    if (run->read == run->count || outcome(run, IN_READ, item, error))
        return run->read == run->count ? 0 : -EIO;
    item->kind = run->kinds[run->read++];
    run->faults += item->kind != NR_ITEM_PASS_THROUGH && ++run->frames_held > run->max_frames;
    return 1;
}

static int submit(void *context, nr_item *item, nr_error *error)
{
    script *run = context;
    run->faults += item->kind == NR_ITEM_PASS_THROUGH || run->drains || run->in_flight == run->depth;
    if (outcome(run, IN_SUBMIT, item, error))
        return -EIO;
    run->in_flight++;
    run->drains = item->kind == NR_ITEM_CHECKPOINT;
    return 0;
}

static int collect(void *context, nr_item *item, nr_error *error)
{
    script *run = context;
    run->in_flight--;
    run->faults += item->kind == NR_ITEM_CHECKPOINT && run->in_flight > 0;
    run->drains &= run->in_flight > 0;
    item->reset = NR_RESET_CUT;
    return outcome(run, IN_COLLECT, item, error);
}

static int write_item(void *context, nr_item *item, nr_error *error)
{
    script *run = context;
    assert_int_equal(item->frame.index, run->written);
    assert_int_equal(item->reset == NR_RESET_CUT, item->kind != NR_ITEM_PASS_THROUGH);
    int status = outcome(run, IN_WRITE, item, error);
    run->written += !status;
    return status;
}

static void release(nr_item *item)
{
    script *run = item->data;
    run->unreleased--;
    run->frames_held -= item->kind != NR_ITEM_PASS_THROUGH;
}

TEST(items_keep_their_order_and_all_before_a_failure_are_written)
{
    for (int round = 0; round < 200; round++) {
        script run = {1 + random_below(MOST_ITEMS), 1 + random_below(4), 1 + random_below(8),
                      .failing = round % PLACES};
        uint32_t sound = random_below(2) ? 1 : 400;
        for (uint32_t i = 0; i < run.count; i++)
            run.kinds[i] = random_below(sound + 1) ? NR_ITEM_PASS_THROUGH
                           : random_below(5)       ? NR_ITEM_FRAME
                                                   : NR_ITEM_CHECKPOINT;
        run.failing_item = random_below(run.count);
        run.kinds[run.failing_item] = NR_ITEM_FRAME;

        nr_error error;
        nr_pipeline pipeline = {
            &run, {&run, run.depth, -1, submit, collect}, run.max_frames, read_item, write_item, release};
        assert_int_equal(nr_pipeline_run(&pipeline, &error), run.failing ? -EIO : 0);
        assert_true(!run.failing || error.message[0] == '0' + (int)run.failing);
        assert_int_equal(run.written, run.failing ? run.failing_item : run.count);
        assert_int_equal(run.unreleased, 0);
        assert_int_equal(run.faults, 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_keep_their_order_and_all_before_a_failure_are_written)};
    return run_unit_tests(tests, NR_COUNT(tests), argc, argv);
}
