/* The sbatch script of a plan. */
#pragma once

#include "clients/farm/plan.h"

typedef struct nr_script_parts {
    const char *directives; /* the user's #SBATCH lines */
    const char *options;    /* for nr-client batch, quoted for the shell */
    uint32_t retries;
} nr_script_parts;

typedef struct nr_script {
    char *text;
    char name[24];    /* the same for every job that writes this sequence */
    char comment[24]; /* differs if such a job would do other work */
} nr_script;

/* Its array is the needed tasks that are not queued and can start at once. The caller frees the text. */
int nr_script_make(nr_script *script, const nr_farm_job *job, const nr_farm_plan *plan, nr_script_parts parts,
                   nr_error *error);

bool nr_task_is_wanted(const nr_task *task);
bool nr_task_waits(const nr_task *task);

void nr_put_shell_word(FILE *to, const char *word);

/* `value` may be NULL. */
void nr_put_directive(FILE *to, const char *name, const char *value);
