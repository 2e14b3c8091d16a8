/* nr-client bundle make: a manifest for a folder of captures. */
#include "base/digest.h"
#include "clients/cli/bundle.h"
#include "clients/cli/commands.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct making {
    const char *folder, *jitter_file;
    nr_bundle bundle;
    enum { PIXEL, UV } units;
    size_t frames;
    nr_mapping jitters;
} making;

#define AT(field) offsetof(making, field)

static const nr_option options[] = {
    {"DIR", NULL, nr_read_text, AT(folder),
     .help = "the folder, with color-000000.f32, motion-000000.f32, depth-000000.f32, output-000000.f32 and "
             "so on"},
    {"--size", "WxH", nr_read_size, AT(bundle.size), .help = "the size of the pictures; required"},
    {"--motion-format", "pixel|uv", nr_read_choice, AT(units),
     .help = "whether the motion is in pixels (the default), or in fractions of the picture"},
    {"--depth-inverted", NULL, nr_read_switch, AT(bundle.depth_inverted), .help = "a larger depth is closer"},
    {0},
};

static const nr_option pixel_options[] = {
    {"--motion-scale", "X,Y", nr_read_pair, AT(bundle.motion_scale),
     .help = "multiplies the motion (default 1,1)"},
    {"--motion-size", "WxH", nr_read_size, AT(bundle.motion_size),
     .help = "the motion's size, if it is not the pictures'"},
    {"--jitter", "FILE", nr_read_text, AT(jitter_file),
     .help = "the camera's jitter, as an f32 pair for each frame"},
    {0},
};

/* The highest number decides, so that a gap shows as a missing file. */
static int count_frames(making *all, nr_error *error)
{
    DIR *folder = opendir(all->folder);
    if (!folder)
        return nr_fail_errno(error, "cannot read %s", all->folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        for (nr_capture capture = 0; capture < NR_CAPTURE_COUNT; capture++) {
            const char *number = entry->d_name + strlen(nr_capture_names[capture]) + 1;
            if (strncmp(entry->d_name, nr_capture_names[capture], strlen(nr_capture_names[capture])) == 0 &&
                number[-1] == '-' && strspn(number, "0123456789") == 6 && strcmp(number + 6, ".f32") == 0 &&
                strtoul(number, NULL, 10) >= all->frames)
                all->frames = strtoul(number, NULL, 10) + 1;
        }
    }
    closedir(folder);
    return all->frames ? 0
                       : nr_fail(error, -ENOENT, "%s has no captures, such as color-000000.f32", all->folder);
}

static int add_capture(const making *all, cJSON *frame, size_t index, nr_capture capture, nr_error *error)
{
    char name[48];
    snprintf(name, sizeof name, "%s-%06zu.f32", nr_capture_names[capture], index);
    struct stat about;
    if (lstat(nr_path_in(all->folder, name).text, &about) == 0 && S_ISLNK(about.st_mode))
        return nr_fail(error, -EINVAL, "%s is a symbolic link; a bundle must hold its own files", name);
    nr_mapping file = {0};
    int status = nr_map_in(all->folder, name, &file, error);
    if (!status)
        status = nr_bundle_check_size(&all->bundle, capture, name, file.bytes, error);
    if (!status) {
        cJSON *entry = cJSON_AddObjectToObject(frame, nr_capture_names[capture]);
        cJSON_AddStringToObject(entry, "file", name);
        cJSON_AddStringToObject(entry, "sha256", nr_sha256_of(file.data, file.bytes).hex);
    }
    nr_unmap(&file);
    return status;
}

static int add_frame(const making *all, cJSON *frames, size_t index, nr_error *error)
{
    float jitter[2] = {0};
    if (all->jitters.data)
        memcpy(jitter, all->jitters.data + index * sizeof jitter, sizeof jitter);
    if (!isfinite(jitter[0]) || !isfinite(jitter[1]))
        return nr_fail(error, -EINVAL, "the jitter of frame %zu is not finite", index);
    cJSON *frame = cJSON_CreateObject();
    cJSON_AddItemToArray(frames, frame);
    if (!all->bundle.uv_motion)
        cJSON_AddItemToObject(frame, "jitterDeltaPixels", cJSON_CreateFloatArray(jitter, 2));
    int status = 0;
    for (nr_capture capture = 0; !status && capture < NR_CAPTURE_COUNT; capture++)
        status = add_capture(all, frame, index, capture, error);
    return status;
}

static void add_heading(cJSON *manifest, const nr_bundle *bundle)
{
    cJSON_AddNumberToObject(manifest, "schemaVersion", 1);
    cJSON_AddNumberToObject(manifest, "height", bundle->size.height);
    cJSON_AddNumberToObject(manifest, "width", bundle->size.width);
    cJSON_AddBoolToObject(manifest, "depthInverted", bundle->depth_inverted);
    cJSON_AddStringToObject(manifest, "motionConvention",
                            bundle->uv_motion ? NR_BUNDLE_UV_MOTION : NR_BUNDLE_PIXEL_MOTION);
    if (bundle->uv_motion)
        return;
    cJSON_AddNumberToObject(manifest, "motionScaleX", bundle->motion_scale[0]);
    cJSON_AddNumberToObject(manifest, "motionScaleY", bundle->motion_scale[1]);
    cJSON_AddNumberToObject(manifest, "motionWidth", bundle->motion_size.width);
    cJSON_AddNumberToObject(manifest, "motionHeight", bundle->motion_size.height);
}

static int make(making *all, cJSON *manifest, nr_error *error)
{
    struct stat existing;
    if (lstat(nr_path_in(all->folder, NR_MANIFEST).text, &existing) == 0)
        return nr_fail(error, -EEXIST, "%s already has a " NR_MANIFEST, all->folder);
    int status = count_frames(all, error);
    if (!status && all->jitter_file)
        status = nr_map_file(all->jitter_file, all->jitter_file, &all->jitters, error);
    if (!status && all->jitter_file && all->jitters.bytes != all->frames * 2 * sizeof(float))
        return nr_fail(error, -EINVAL, "%s does not hold a pair of floats for each of %zu frames",
                       all->jitter_file, all->frames);
    add_heading(manifest, &all->bundle);
    cJSON *frames = cJSON_AddArrayToObject(manifest, "frames");
    for (size_t index = 0; !status && index < all->frames; index++)
        status = add_frame(all, frames, index, error);
    return status ? status : nr_manifest_write(all->folder, manifest, error);
}

int nr_command_bundle_make(int argc, char **argv)
{
    making all = {.bundle.motion_scale = {1, 1}};
    const char *pixel_option = NULL;
    nr_command_line line = {
        "Usage: nr-client bundle make DIR --size WxH [OPTIONS]\n"
        "Writes the manifest of a folder of captures.",
        "nr-client bundle make captures --size 1280x720\n"
        "nr-client bundle make captures --size 1920x1080 --motion-size 960x540 --depth-inverted",
        {{"Captures", options, &all}, {"Motion in pixels", pixel_options, &all, &pixel_option}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status && !all.bundle.size.width)
        status = nr_fail(&error, -EINVAL, "bundle make needs the pictures' size: --size WxH");
    if (!status && all.units == UV && pixel_option)
        status = nr_fail(&error, -EINVAL, "%s applies only to --motion-format pixel", pixel_option);
    if (status)
        return nr_program_end_usage(status, &error);

    all.bundle.uv_motion = all.units == UV;
    if (!all.bundle.motion_size.width)
        all.bundle.motion_size = all.bundle.size;
    cJSON *manifest = cJSON_CreateObject();
    status = make(&all, manifest, &error);
    cJSON_Delete(manifest);
    nr_unmap(&all.jitters);
    return nr_program_end(status, &error);
}
