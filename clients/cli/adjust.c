/* nr-client adjust: changes the effect of the games that nr-client play is running. */
#include "base/text.h"
#include "base/util.h"
#include "clients/cli/commands.h"
#include "clients/cli/play_folder.h"
#include "clients/cli/play_game.h"

#include <poll.h>
#include <unistd.h>

enum { ANSWER_TIMEOUT_MS = 5000, LONGEST_ANSWER = 1 << 16 };

/* Returns NULL if the run is dead, or does not answer. */
static cJSON *ask(const char *path, nr_adjustment *adjustment)
{
    int socket = nr_play_connect(path);
    if (socket < 0)
        return NULL;
    char text[LONGEST_ANSWER];
    ssize_t length = 0;
    adjustment->header = (nr_play_header){NR_PLAY_VERSION, NR_PLAY_ADJUST};
    if (nr_play_send_bytes(socket, adjustment, sizeof *adjustment, -1) &&
        poll(&(struct pollfd){socket, POLLIN}, 1, ANSWER_TIMEOUT_MS) > 0)
        length = nr_play_receive_bytes(socket, text, sizeof text, NULL);
    close(socket);
    return length > 0 && length <= LONGEST_ANSWER ? nr_parse_json_bytes(text, (size_t)length) : NULL;
}

static double number_in(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}

static bool belongs_to(const char *path, pid_t pid)
{
    cJSON *answer = ask(path, &(nr_adjustment){0});
    bool belongs = number_in(answer, "pid") == pid;
    cJSON_Delete(answer);
    return belongs;
}

cJSON *nr_adjust_games(nr_adjustment *adjustment, pid_t pid)
{
    cJSON *answers = cJSON_CreateArray();
    glob_t sockets;
    if (!answers || !nr_play_sockets(&sockets))
        return answers;
    for (size_t i = 0; i < sockets.gl_pathc; i++)
        if (!pid || belongs_to(sockets.gl_pathv[i], pid))
            cJSON_AddItemToArray(answers, ask(sockets.gl_pathv[i], adjustment));
    globfree(&sockets);
    return answers;
}

typedef struct arguments {
    nr_adjustment adjustment;
    uint32_t pid;
    nr_setting_changes changes;
} arguments;

#define AT(field) offsetof(arguments, field)

static const nr_option options[] = {
    {"--effect", "on|off|toggle", nr_read_choice, AT(adjustment.effect), .low = NR_SWITCH_ON,
     .help = "while it is off, the game's frames are left alone, at no cost"},
    {"--split", "on|off|toggle", nr_read_choice, AT(adjustment.split), .low = NR_SWITCH_ON,
     .help = "show the game's own frame on the left half, and the result on the right"},
    {"--intensity-by", "X", nr_read_number, AT(adjustment.intensity_step), .low = -1, .high = 1,
     .help = "add this, from -1 to 1, to the intensity, which stays from 0 to 1"},
    {"--pid", "N", nr_read_count, AT(pid), .low = 1, .high = INT32_MAX,
     .help = "the game to change, from nr-client status (default: all of yours)"},
    {0},
};

static const char *text_in(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
    return text ? text : "";
}

/* A line that suits a desktop's notification. */
static int print_answer(const cJSON *answer, nr_error *error)
{
    if (cJSON_HasObjectItem(answer, "error"))
        return nr_fail(error, -EINVAL, "game %.0f: %s", number_in(answer, "pid"), text_in(answer, "error"));
    const cJSON *settings = cJSON_GetObjectItem(answer, "settings");
    char line[512];
    snprintf(line, sizeof line, "%.256s: effect %s, intensity %g, view %s", text_in(answer, "command"),
             cJSON_IsTrue(cJSON_GetObjectItem(answer, "on")) ? "on" : "off", number_in(settings, "intensity"),
             text_in(settings, "view"));
    nr_make_plain(line);
    puts(line);
    return 0;
}

int nr_command_adjust(int argc, char **argv)
{
    arguments given = {0};
    nr_command_line line = {
        "Usage: nr-client adjust [OPTIONS]\n"
        "Changes the effect in a game that nr-client play is running, and prints how it is now set.\n"
        "Bind it to keys in your desktop's settings. What is not given stays as it is.",
        "nr-client adjust --effect toggle\n"
        "nr-client adjust --split toggle\n"
        "nr-client adjust --intensity-by 0.25",
        {{"Options", options, &given}, {"Look", nr_play_look_options(), &given.changes}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_changes_format(&given.changes, NR_PER_FRAME, &given.adjustment.controls);
    nr_changes_format(&given.changes, NR_PER_STREAM, &given.adjustment.settings);
    cJSON *answers = nr_adjust_games(&given.adjustment, (pid_t)given.pid);
    if (!cJSON_GetArraySize(answers))
        status = given.pid ? nr_fail(&error, -ESRCH, "no game has the id %u; nr-client status lists them",
                                     given.pid)
                           : nr_fail(&error, -ESRCH, "no game is running under nr-client play");
    const cJSON *answer;
    cJSON_ArrayForEach (answer, answers)
        if (print_answer(answer, &error))
            status = -EINVAL;
    cJSON_Delete(answers);
    return nr_program_end(status, &error);
}
