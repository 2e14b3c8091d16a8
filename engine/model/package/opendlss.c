/* OpenDLSS-NR's folder: the records' payloads, packed into a file for each stage. */
#include "base/util.h"
#include "engine/model/package/folders.h"

#include <stdio.h>
#include <stdlib.h>

enum { PAD_BYTES = 16, MOST_STAGES = NR_MAX_RECORDS };

/* The large network's 0.73974609375, for the writer that leaves it out. */
static const uint8_t usual_blend_scale[2] = {0xeb, 0x39};

typedef struct unpacking {
    const cJSON *stages;
    nr_mapping files[MOST_STAGES];
    size_t count;
    nr_record records[NR_MAX_RECORDS + 1];
} unpacking;

static int map_stages(unpacking *all, const char *folder, nr_error *error)
{
    if (!cJSON_IsArray(all->stages) || cJSON_GetArraySize(all->stages) > MOST_STAGES)
        return nr_fail(error, -EINVAL, NR_MANIFEST " must have a list of at most %d stages", MOST_STAGES);
    nr_mapping *file = all->files;
    for (const cJSON *stage = all->stages->child; stage; stage = stage->next, file++) {
        size_t bytes = 0;
        int status = nr_manifest_map(nr_path_in(folder, "model").text, stage, true, file, error);
        if (status)
            return status;
        if (!nr_json_count(nr_member(stage, "packedByteLength"), &bytes) || bytes != file->bytes)
            return nr_fail(error, -EINVAL, "%s does not have the length in " NR_MANIFEST,
                           nr_member_text(stage, "file"));
    }
    return 0;
}

static int add_record(unpacking *all, const cJSON *tensor, nr_error *error)
{
    const char *name = nr_member_text(tensor, "name");
    nr_record *record = &all->records[all->count];
    if (all->count++ == NR_MAX_RECORDS || !nr_is_printable(name) || strlen(name) >= sizeof record->name.text)
        return nr_fail(error, -EINVAL, "tensor %zu of " NR_MANIFEST " is no record of the network",
                       all->count);
    snprintf(record->name.text, sizeof record->name.text, "%s", name);

    const nr_mapping *file = all->files;
    const cJSON *stage = all->stages->child;
    for (; stage && !cJSON_Compare(nr_member(stage, "id"), nr_member(tensor, "stage"), true);
         stage = stage->next)
        file++;
    size_t offset = 0;
    if (!stage || !nr_json_count(nr_member(tensor, "stageOffset"), &offset) ||
        !nr_json_count(nr_member(tensor, "byteLength"), &record->bytes) ||
        offset + record->bytes > file->bytes)
        return nr_fail(error, -EINVAL, "tensor %s lies in no stage's file", name);
    record->payload = file->data + offset;
    return 0;
}

static void supply_blend_scale(unpacking *all)
{
    unsigned long last = 0;
    for (const nr_record *record = all->records; record < all->records + all->count; record++) {
        if (strstr(record->name.text, "blend_scale"))
            return;
        last = NR_MAX(last, strtoul(record->name.text + strcspn(record->name.text, "0123456789"), NULL, 10));
    }
    all->records[all->count++] = (nr_record){nr_record_name_of((uint32_t)last, NR_POST, 1), usual_blend_scale,
                                             sizeof usual_blend_scale};
}

/* Whether a block of this shape would have the record, had its last pad been dropped. */
static bool lacks_pad_of(const nr_record *record, nr_block_shape shape)
{
    nr_block_layout layout;
    nr_block_layout_of(&shape, &layout);
    const char *layer = strstr(record->name.text, ".layer");
    unsigned long index = layer ? strtoul(layer + strlen(".layer"), NULL, 10) : layout.records;
    if (index >= layout.records || layout.record_bytes[index] != record->bytes + PAD_BYTES)
        return false;
    for (const nr_part *part = layout.parts; part < layout.parts + NR_PART_COUNT; part++)
        if (part->record == index && part->offset + part->bytes > record->bytes)
            return false;
    return true;
}

static size_t whole_bytes(const nr_record *record)
{
    bool lacks = lacks_pad_of(record, nr_global_shape()) ||
                 lacks_pad_of(record, (nr_block_shape){NR_PRE, .channels = NR_HEAD_CHANNELS});
    for (int i = 0; i < 3 * NR_STAGES; i++)
        lacks |= lacks_pad_of(record, nr_stage_shape(i / 3, i % 3 == 1, i % 3 == 2));
    return record->bytes + (lacks ? PAD_BYTES : 0);
}

static int assemble(const unpacking *all, nr_model **model, nr_error *error)
{
    const nr_record *end = all->records + all->count;
    size_t bytes = NR_CONTAINER_HEADER_BYTES, at = bytes;
    for (const nr_record *record = all->records; record < end; record++)
        bytes += nr_record_framed_bytes(record->name.text, whole_bytes(record));
    nr_mapping container;
    int status = nr_container_allocate(bytes, &container, error);
    if (status)
        return status;
    for (const nr_record *record = all->records; record < end; record++) {
        uint8_t *payload = nr_record_frame(container.data + at, record->name.text, whole_bytes(record));
        memcpy(payload, record->payload, record->bytes);
        at += nr_record_framed_bytes(record->name.text, whole_bytes(record));
    }
    return nr_model_adopt(container, NR_NETWORK_ANY, model, error);
}

int nr_opendlss_open(const char *folder, const cJSON *manifest, nr_model **model, nr_error *error)
{
    unpacking *all = calloc(1, sizeof *all);
    if (!all)
        return nr_fail_memory(error, "the model");
    all->stages = nr_member(manifest, "stages");
    int status = map_stages(all, folder, error);
    const cJSON *tensor, *tensors = nr_member(manifest, "tensors");
    cJSON_ArrayForEach (tensor, tensors)
        status = status ? status : add_record(all, tensor, error);
    if (!status) {
        supply_blend_scale(all);
        status = assemble(all, model, error);
    }
    if (!status)
        (*model)->origin = "OpenDLSS-NR folder";
    for (size_t i = 0; i < MOST_STAGES; i++)
        nr_unmap(&all->files[i]);
    free(all);
    return status;
}
