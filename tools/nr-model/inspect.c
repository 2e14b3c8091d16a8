#include "engine/families/family.h"
#include "engine/model/package/safetensors.h"
#include "tools/nr-model/commands.h"
#include "tools/nr-model/contents.h"

typedef struct arguments {
    bool json;
    const char *extract;
} arguments;

static const nr_option options[] = {
    {"--json", NULL, nr_read_switch, offsetof(arguments, json), .help = "print the report as JSON"},
    {"--extract", "DIR", nr_read_text, offsetof(arguments, extract),
     .help = "write a DLL's GPU code (its fatbinaries and their PTX) to this folder"},
    {0},
};

static const char *kind_of(const nr_block_shape *shape)
{
    static const char *const kinds[] = {"pre", "window", "split", "global", "bridge", "post"};
    if (shape->kind == NR_WINDOW && (shape->down || shape->up))
        return shape->down ? "window down" : "window up";
    return shape->down ? "split down" : kinds[shape->kind];
}

static double number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(nr_member(object, key));
}

static void print_tensors(const nr_model *model)
{
    cJSON *tensor, *all = nr_describe_tensors(model);
    printf("\n%-44s %-14s %-6s %10s %10s %10s %10s %8s\n", "Tensor", "Shape", "Stored", "Least", "Most",
           "Mean", "RMS", "Zeros");
    cJSON_ArrayForEach (tensor, all) {
        nr_shape shape;
        nr_shape_from_json(nr_member(tensor, "shape"), &shape);
        printf("%-44s %-14s %-6s %10.4g %10.4g %10.4g %10.4g %8.0f%s\n", nr_member_text(tensor, "name"),
               nr_shape_format(&shape).text, nr_member_text(tensor, "stored"), number(tensor, "min"),
               number(tensor, "max"), number(tensor, "mean"), number(tensor, "rms"), number(tensor, "zeros"),
               number(tensor, "not_finite") > 0 ? "  and values that are not finite" : "");
    }
    cJSON_Delete(all);
}

static void print_fatbins(const nr_model *model)
{
    cJSON *all = nr_describe_fatbins(model);
    const cJSON *fatbin, *entry, *kernel;
    unsigned count = 0;
    cJSON_ArrayForEach (fatbin, all) {
        printf("\nFatbinary %u, %.0f bytes at %.0f\n", count++, number(fatbin, "bytes"),
               number(fatbin, "offset"));
        cJSON_ArrayForEach (entry, nr_member(fatbin, "entries")) {
            printf("  %s\n", nr_member_text(entry, "target"));
            cJSON_ArrayForEach (kernel, nr_member(entry, "kernels"))
                printf("    %s\n", kernel->valuestring);
        }
    }
    cJSON_Delete(all);
}

static void print_text(const nr_model *model, const nr_sha256 *digest)
{
    if (!model->container.data) {
        printf("Network   %s\nSource    %s\nSHA-256   %s\n", model->family->name, model->origin, digest->hex);
        print_tensors(model);
        return;
    }
    const char *vendor = nr_vendor_network(digest);
    printf("Network   %s, depths %s, %u blocks\n", nr_depths_name(&model->depths),
           nr_depths_format(&model->depths).text, model->block_count);
    printf("Source    %s%s, %u records in %zu bytes\n", model->resource ? "DLL resource " : model->origin,
           model->resource ? model->resource : "", model->container.count, model->container.bytes);
    printf("SHA-256   %s\n", digest->hex);
    if (vendor)
        printf("Vendor    yes: the known resource of the %s network\n", vendor);
    else
        printf("Vendor    no: not a known vendor resource\n");

    printf("\n%-28s %-12s %8s %9s\n", "Record", "Block", "Channels", "Bytes");
    for (uint32_t i = 0; i < model->block_count; i++) {
        const nr_block *block = &model->blocks[i];
        for (uint32_t record = 0; record < block->layout.records; record++)
            printf("%-28s %-12s %8u %9zu\n", nr_record_name_of(i, block->shape.kind, record).text,
                   kind_of(&block->shape), block->shape.channels, block->layout.record_bytes[record]);
    }
    print_tensors(model);
    print_fatbins(model);
}

static void add_container(cJSON *root, const nr_model *model, const nr_sha256 *digest)
{
    cJSON_AddStringToObject(root, "network", nr_depths_name(&model->depths));
    cJSON_AddStringToObject(root, "depths", nr_depths_format(&model->depths).text);
    cJSON_AddNumberToObject(root, "blocks", model->block_count);
    if (model->resource)
        cJSON_AddStringToObject(root, "resource", model->resource);
    else
        cJSON_AddNullToObject(root, "resource");
    cJSON_AddNumberToObject(root, "bytes", (double)model->container.bytes);
    cJSON_AddBoolToObject(root, "known_vendor_resource", nr_vendor_network(digest) != NULL);

    cJSON *records = cJSON_AddArrayToObject(root, "records");
    for (uint32_t i = 0; records && i < model->block_count; i++) {
        const nr_block *block = &model->blocks[i];
        for (uint32_t record = 0; record < block->layout.records; record++) {
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddStringToObject(entry, "name", nr_record_name_of(i, block->shape.kind, record).text);
            cJSON_AddStringToObject(entry, "block", kind_of(&block->shape));
            cJSON_AddNumberToObject(entry, "channels", block->shape.channels);
            cJSON_AddNumberToObject(entry, "bytes", (double)block->layout.record_bytes[record]);
            cJSON_AddItemToArray(records, entry);
        }
    }
}

static cJSON *to_json(const nr_model *model, const nr_sha256 *digest)
{
    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "family", model->family->name);
    cJSON_AddStringToObject(root, "source", model->origin);
    cJSON_AddStringToObject(root, "sha256", digest->hex);
    if (model->container.data)
        add_container(root, model, digest);
    cJSON_AddItemToObject(root, "tensors", nr_describe_tensors(model));
    cJSON_AddItemToObject(root, "fatbinaries", nr_describe_fatbins(model));
    return root;
}

int nr_command_inspect(int argc, char **argv)
{
    nr_engine_options engine = {0};
    arguments given = {0};
    nr_command_line line = {
        "Usage: nr-model inspect MODEL [OPTIONS]\n"
        "Checks a model, and lists its network, records and tensors, and a DLL's fatbinaries.",
        "nr-model inspect nvngx_dlssnr.dll\n"
        "nr-model inspect builtin --json",
        {{"Model", nr_model_arguments, &engine}, {"Options", options, &given}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_model *model = NULL;
    status = nr_open_model(&engine, &model, &error);
    if (!status && given.extract)
        status = nr_extract_fatbins(model, given.extract, &error);
    if (!status) {
        nr_sha256 digest = nr_model_digest(model);
        if (given.json)
            status = nr_print_json(to_json(model, &digest), &error);
        else
            print_text(model, &digest);
    }
    nr_model_close(model);
    return nr_program_end(status, &error);
}
