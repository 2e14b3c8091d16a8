/* nr-client bundle check: renders a bundle's frames, and compares them with the captured output. */
#include "clients/cli/bundle.h"
#include "clients/common/server.h"

#include <string.h>

typedef struct errors {
    double largest, sum, squares;
    size_t count, not_finite;
} errors;

typedef struct checking {
    const char *folder;
    float tolerance;
    nr_server_choice choice;
    nr_bundle bundle;
    nrc_session *session;
    errors overall;
} checking;

static const nr_option options[] = {
    {"DIR", NULL, nr_read_text, offsetof(checking, folder),
     .help = "the folder of captures, after nr-client bundle make"},
    {"--tolerance", "X", nr_read_number, offsetof(checking, tolerance),
     .help = "the largest error that passes; default one 8-bit code, 0.00392", .high = 1},
    {0},
};

static bool read_size(const cJSON *manifest, const char *width_key, const char *height_key, nr_size *size)
{
    size_t width = 0, height = 0;
    bool valid = nr_json_count(nr_member(manifest, width_key), &width) &&
                 nr_json_count(nr_member(manifest, height_key), &height);
    *size = (nr_size){(uint32_t)width, (uint32_t)height};
    return valid && width > 0 && height > 0 && width <= NR_MAX_SIDE && height <= NR_MAX_SIDE;
}

static bool read_float(const cJSON *item, float *value)
{
    bool valid = cJSON_IsNumber(item) && fabs(item->valuedouble) < 1e30;
    *value = valid ? (float)item->valuedouble : 0;
    return valid;
}

static int read_heading(const cJSON *manifest, nr_bundle *bundle, nr_error *error)
{
    size_t version = 0;
    const char *convention = nr_member_text(manifest, "motionConvention");
    if (!nr_json_count(nr_member(manifest, "schemaVersion"), &version) || version != 1)
        return nr_fail(error, -EINVAL, NR_MANIFEST " must have schemaVersion 1");
    if (!read_size(manifest, "width", "height", &bundle->size))
        return nr_fail(error, -EINVAL, NR_MANIFEST " must have a width and a height of 1 to %d", NR_MAX_SIDE);
    if (!cJSON_IsArray(nr_member(manifest, "frames")) || !nr_member(manifest, "frames")->child)
        return nr_fail(error, -EINVAL, NR_MANIFEST " lists no frames");
    bundle->depth_inverted = cJSON_IsTrue(nr_member(manifest, "depthInverted"));
    bundle->uv_motion = strcmp(convention, NR_BUNDLE_UV_MOTION) == 0;
    bundle->motion_size = bundle->size;
    if (bundle->uv_motion)
        return 0;
    if (strcmp(convention, NR_BUNDLE_PIXEL_MOTION) != 0)
        return nr_fail(error, -EINVAL,
                       "the motionConvention must be " NR_BUNDLE_PIXEL_MOTION " or " NR_BUNDLE_UV_MOTION);
    if (!read_size(manifest, "motionWidth", "motionHeight", &bundle->motion_size) ||
        !read_float(nr_member(manifest, "motionScaleX"), &bundle->motion_scale[0]) ||
        !read_float(nr_member(manifest, "motionScaleY"), &bundle->motion_scale[1]))
        return nr_fail(error, -EINVAL,
                       "motion in pixels needs motionScaleX, motionScaleY, motionWidth and motionHeight");
    return 0;
}

static void add_errors(errors *to, const float *found, const float *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double miss = fabs((double)found[i] - wanted[i]);
        if (!isfinite(miss)) {
            to->not_finite++;
            continue;
        }
        to->largest = fmax(to->largest, miss);
        to->sum += miss;
        to->squares += miss * miss;
        to->count++;
    }
}

static void print_errors(const char *label, const errors *found)
{
    double count = fmax((double)found->count, 1);
    printf("%-7s %10.6f %10.6f %8.2f\n", label, found->largest, found->sum / count,
           -10 * log10(found->squares / count));
    fflush(stdout);
}

static int render(checking *all, const cJSON *entry, uint32_t index, const nr_mapping *files, nr_error *error)
{
    const nr_bundle *bundle = &all->bundle;
    const cJSON *jitter = bundle->uv_motion ? NULL : nr_member(entry, "jitterDeltaPixels");
    nrc_frame frame = NRC_FRAME_INIT;
    if (jitter && !(cJSON_GetArraySize(jitter) == 2 && read_float(jitter->child, &frame.jitter[0]) &&
                    read_float(jitter->child->next, &frame.jitter[1])))
        return nr_fail(error, -EINVAL, "the jitterDeltaPixels of frame %u must be two numbers", index);
    frame.index = index;
    frame.planes[0] = files[NR_CAPTURE_COLOUR].data;
    frame.motion = (nrc_guide){files[NR_CAPTURE_MOTION].data, .width = bundle->motion_size.width,
                               .height = bundle->motion_size.height};
    frame.depth.data = files[NR_CAPTURE_DEPTH].data;
    frame.depth_inverted = bundle->depth_inverted;
    frame.motion_units = bundle->uv_motion ? "uv" : "pixel";
    if (!bundle->uv_motion)
        memcpy(frame.motion_scale, bundle->motion_scale, sizeof frame.motion_scale);

    nrc_result result = NRC_RESULT_INIT;
    int status = nr_client_result(nrc_process(all->session, &frame, &result), error);
    if (status)
        return status;
    const nr_mapping *wanted = &files[NR_CAPTURE_OUTPUT];
    errors own = {0};
    add_errors(&own, result.pixels, (const float *)wanted->data, wanted->bytes / sizeof(float));
    add_errors(&all->overall, result.pixels, (const float *)wanted->data, wanted->bytes / sizeof(float));
    char label[16];
    snprintf(label, sizeof label, "%u", index);
    print_errors(label, &own);
    return 0;
}

/* With no session, it only checks the files. */
static int visit_frames(checking *all, const cJSON *frames, nr_error *error)
{
    int status = 0;
    uint32_t index = 0;
    for (const cJSON *entry = frames->child; entry && !status; entry = entry->next, index++) {
        nr_mapping files[NR_CAPTURE_COUNT] = {0};
        for (nr_capture capture = 0; !status && capture < NR_CAPTURE_COUNT; capture++) {
            const cJSON *file = nr_member(entry, nr_capture_names[capture]);
            status = nr_manifest_map(all->folder, file, false, &files[capture], error);
            if (!status)
                status = nr_bundle_check_size(&all->bundle, capture, nr_member_text(file, "file"),
                                              files[capture].bytes, error);
        }
        if (!status && all->session)
            status = render(all, entry, index, files, error);
        for (nr_capture capture = 0; capture < NR_CAPTURE_COUNT; capture++)
            nr_unmap(&files[capture]);
    }
    return status;
}

static int check(checking *all, const cJSON *manifest, nr_error *error)
{
    const cJSON *frames = nr_member(manifest, "frames");
    int status = read_heading(manifest, &all->bundle, error);
    if (!status)
        status = visit_frames(all, frames, error);
    const nr_stream_settings bare = nr_bare_stream_settings();
    if (!status)
        status =
            nr_open_session(&all->choice, (nrc_options)NRC_OPTIONS_INIT, &(nr_format){NR_RGB, NR_F32, 32},
                            all->bundle.size, &bare, &all->session, error);
    if (status)
        return status;

    printf("%-7s %10s %10s %8s\n", "Frame", "Largest", "Mean", "PSNR");
    status = visit_frames(all, frames, error);
    if (status)
        return status;
    print_errors("all", &all->overall);
    if (all->overall.not_finite)
        return nr_fail(error, -EDOM, "%zu values are not finite", all->overall.not_finite);
    if (all->overall.largest > all->tolerance)
        return nr_fail(error, -EDOM, "the largest error, %g, is above the tolerance of %g",
                       all->overall.largest, all->tolerance);
    return 0;
}

int nr_command_bundle_check(int argc, char **argv)
{
    checking all = {.tolerance = 1.0F / 255};
    nr_command_line line = {
        "Usage: nr-client bundle check DIR [OPTIONS]\n"
        "Renders a bundle's frames, and prints their absolute error and PSNR against the captured output.",
        "nr-client bundle check captures --model nvngx_dlssnr.dll\n"
        "nr-client bundle check captures --model nvngx_dlssnr.dll --precision exact --tolerance 0.001",
        {{"Bundle", options, &all}, NR_SERVER_OPTION_GROUPS(&all.choice)}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status)
        status = nr_server_choice_check(&all.choice, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    cJSON *manifest = NULL;
    status = nr_manifest_read(all.folder, &manifest, &error);
    if (!status)
        status = check(&all, manifest, &error);
    cJSON_Delete(manifest);
    nr_close_session(all.session);
    return nr_program_end(status, &error);
}
