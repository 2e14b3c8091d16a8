#include "base/util.h"
#include "engine/model/bind.h"
#include "engine/model/synth.h"
#include "tests/fuzz/fuzz.h"

static nr_model subject;

static void bind_and_check(void)
{
    nr_error error = {""};
    if (nr_model_bind(&subject, &error)) {
        require_one_sentence(&error);
        return;
    }
    for (uint32_t i = 0; i < subject.block_count; i++) {
        const nr_block *block = &subject.blocks[i];
        for (nr_part_id id = 0; id < NR_PART_COUNT; id++)
            require_inside(nr_part_data(block, id), block->layout.parts[id].bytes, subject.container.data,
                           subject.container.bytes);
    }
}

static void parse_as_container(const uint8_t *data, size_t size)
{
    nr_error error = {""};
    if (nr_container_parse(data, size, &subject.container, &error)) {
        require_one_sentence(&error);
        return;
    }
    for (uint32_t i = 0; i < subject.container.count; i++)
        require_inside(subject.container.records[i].payload, subject.container.records[i].bytes, data, size);
    bind_and_check();
}

/* A whole model is too large to mutate, so the input also serves as edits to a sound one's records. */
static void apply_as_edits(const uint8_t *data, size_t size)
{
    static nr_model *sound;
    if (!sound)
        require(nr_model_synthesise(&(nr_synth_recipe){.depths = {{2, 1, 2, 1, 2}, 1}}, &sound, NULL) == 0);

    nr_container *container = &subject.container;
    *container = sound->container;
    for (size_t at = 0; at + 3 <= NR_MIN(size, 30) && container->count > 0; at += 3) {
        nr_record *record = &container->records[data[at + 1] % container->count];
        const nr_record *other = &sound->container.records[data[at + 2] % sound->container.count];
        if (data[at] % 4 == 0)
            *record = container->records[--container->count];
        else if (data[at] % 4 == 1)
            record->name = other->name;
        else if (data[at] % 4 == 2)
            *record = (nr_record){record->name, other->payload, other->bytes};
    }
    bind_and_check();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_as_container(data, size);
    apply_as_edits(data, size);
    return 0;
}
