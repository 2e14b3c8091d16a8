#include "engine/cpu/schedule.h"

#include "base/util.h"

/* Enough tasks that the threads end together, and few enough units in each that a cancel is soon noticed. */
enum { FUSED_TASKS_PER_THREAD = 32, PHASED_TASKS_PER_THREAD = 4, MOST_UNITS_PER_TASK = 16 };

typedef struct tasks {
    const nr_cpu_step *bound;
    const nr_phase *phases;
    uint32_t phase_count;
    size_t units, ranges;
} tasks;

static bool runs_in_phases(const nr_step *step)
{
    return step->shape.channels >= NR_PHASED_CHANNELS;
}

size_t nr_cpu_scratch_bytes(const nr_step *step)
{
    return runs_in_phases(step) ? nr_unit_count(step) * nr_operands_of(step) * sizeof(nr_operand) : 0;
}

static nr_work work_for(const tasks *all, uint32_t worker)
{
    const nr_cpu *cpu = all->bound->cpu;
    return (nr_work){.bound = all->bound, .kernels = cpu->kernels, .worker = &cpu->workers[worker]};
}

static size_t first_unit(const tasks *all, size_t range)
{
    return range * all->units / all->ranges;
}

static void run_whole_units(void *context, size_t range, uint32_t worker)
{
    const tasks *all = context;
    nr_work work = work_for(all, worker);
    work.operands = work.worker->unit;
    for (size_t unit = first_unit(all, range); unit < first_unit(all, range + 1); unit++) {
        work.unit = nr_unit_of(all->bound->step, unit);
        for (const nr_phase *phase = all->phases; phase < all->phases + all->phase_count; phase++)
            for (uint32_t part = 0; part < phase->parts; part++)
                phase->run(&work, part);
    }
}

static void run_one_part(void *context, size_t index, uint32_t worker)
{
    const tasks *all = context;
    const nr_step *step = all->bound->step;
    nr_work work = work_for(all, worker);
    size_t range = index / all->phases->parts;
    for (size_t unit = first_unit(all, range); unit < first_unit(all, range + 1); unit++) {
        work.unit = nr_unit_of(step, unit);
        work.operands = all->bound->scratch + unit * nr_operands_of(step);
        work.widened = work.worker->widened;
        all->phases->run(&work, (uint32_t)(index % all->phases->parts));
        work.reuse_widened = true;
    }
}

static size_t ranges_for(size_t units, size_t wanted)
{
    return NR_MIN(units, NR_MAX(wanted, nr_divide_up(units, MOST_UNITS_PER_TASK)));
}

/* Pooling writes nothing where the coarser level has been padded. */
static void clear_padding(const nr_cpu_step *bound)
{
    const nr_cpu_tensor *pooled = &bound->tensors[NR_POOLED];
    if (pooled->data && 4 * nr_size_area(pooled->size) != nr_size_area(bound->step->size))
        memset(pooled->data, 0, nr_size_area(pooled->size) * pooled->channels);
}

void nr_cpu_run_step(const nr_cpu_step *bound)
{
    const nr_cpu *cpu = bound->cpu;
    nr_phase phases[NR_MAX_PHASES];
    tasks all = {bound, phases, nr_phases_of(bound->step, phases), nr_unit_count(bound->step), 0};
    clear_padding(bound);

    if (!runs_in_phases(bound->step)) {
        all.ranges = ranges_for(all.units, (size_t)cpu->threads * FUSED_TASKS_PER_THREAD);
        nr_pool_run(cpu->pool, all.ranges, run_whole_units, &all);
        return;
    }
    for (; all.phases < phases + all.phase_count; all.phases++) {
        size_t wanted = nr_divide_up((size_t)cpu->threads * PHASED_TASKS_PER_THREAD, all.phases->parts);
        all.ranges = ranges_for(all.units, wanted);
        nr_pool_run(cpu->pool, all.ranges * all.phases->parts, run_one_part, &all);
    }
}
