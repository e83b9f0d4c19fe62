#include "cli/common/command.h"
#include "cli/common/progress.h"
#include "cli/problem/settings.h"
#include "cli/problem/simulation.h"

typedef struct {
    lg_simulation simulation;
    lg_data_output output;
    int64_t threads;
    bool quiet;
} generate_settings;

#define FIELD(name) offsetof(generate_settings, name)

static const lg_option FAMILY_OPTIONS[] = {
    {"family", LG_FAMILY_VALUES, LG_OPTION_CHOICE, FIELD(simulation.family),
     .choices = lg_family_names,
     .help = "y is a number (default), 0 or 1, a count, one of four\nclasses, or a time with a "
             "column named event"},
    {"joint", NULL, LG_OPTION_ON, FIELD(simulation.joint),
     .help = "the targets, 10 by default, share their features"},
    {0},
};

static const lg_option OUTPUT_OPTIONS[] = {
    {"out", "FILE", LG_OPTION_TEXT, FIELD(output.path),
     .help = "NAME.csv, NAME.npz, or NAME.npy with y in NAME.y.npy\n(default: CSV on standard "
             "output); any groups'\nlabels go in NAME.groups.txt"},
    {"force", NULL, LG_OPTION_ON, FIELD(output.force), .help = "replace the file if it exists"},
    {"threads", "N", LG_OPTION_COUNT, FIELD(threads), .high = LASSOGRID_MAX_THREADS,
     .help = "CPU threads; the data does not depend on them"},
    {"quiet", NULL, LG_OPTION_ON, FIELD(quiet), .help = "print no summary"},
    {0},
};

static const lg_option_group GROUPS[] = {
    {"Changes to the workload", lg_simulation_options, FIELD(simulation)},
    {"", FAMILY_OPTIONS, 0},
    {"Output", OUTPUT_OPTIONS, 0},
    {0},
};

static bool generate(const generate_settings *settings, lassogrid_error *error) {
    const lg_simulation *simulation = &settings->simulation;
    const lg_data_output *output = &settings->output;
    lg_dataset data = {0};
    bool ok = lg_data_output_check(output, error) &&
              lg_simulate(simulation, output->threads, &data, error);
    lg_set_stop_mode(output->path ? LG_STOP_TIDILY : LG_STOP_AT_ONCE);
    ok = ok && lg_dataset_write(&data, output, error);
    if (ok && output->path && !settings->quiet) {
        char subject[48] = "y";
        if (simulation->targets > 1) {
            (void)snprintf(subject, sizeof subject, "each of %lld targets",
                           (long long)simulation->targets);
        }
        fprintf(stderr, "Wrote %s: %lld × %lld features, of which %s depends on %lld.\n",
                output->path, (long long)simulation->rows, (long long)simulation->columns, subject,
                (long long)simulation->nonzeros);
        if (simulation->group_size) {
            fprintf(stderr,
                    "To fit their %lld groups, add --feature-groups @%.*s" LG_GROUPS_ENDING "\n",
                    (long long)data.encodings.grouping.count,
                    (int)(strrchr(output->path, '.') - output->path), output->path);
        }
    }
    lg_dataset_free(&data);
    return ok;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    generate_settings settings = {.simulation = LG_UNSET_SIMULATION,
                                  .output.stop = &lg_stop_signal};
    const char *name = NULL;
    if (!lg_parse_arguments(command->groups, arguments, &settings, &name, 1, error) ||
        !lg_complete_simulation(&settings.simulation, name, error)) {
        return LG_EXIT_USAGE;
    }
    settings.output.threads = (int)settings.threads;
    return lg_exit_for(generate(&settings, error));
}

const lg_command lg_generate_command = {
    .name = "generate",
    .summary = "make a random regression problem",
    .usage = " [WORKLOAD] [--out FILE] [OPTIONS]",
    .description =
        "Makes Gaussian features of unit variance and a target y that depends on a few of\n"
        "them, with noise of a third of the signal's variance.\n\n"
        "  WORKLOAD            rows  columns  nonzeros  correlation\n"
        "  small (default)      200     1000        20  decay\n"
        "  wide                 500    20000        50  decay\n"
        "  equi                1000     5000        50  equal\n"
        "  tall               20000     1000       100  decay\n"
        "  square              4000     3000       300  decay\n"
        "  gpu-tall          100000     8000       800  decay (6.4 GB)\n"
        "  gpu-wide            5000   200000       500  decay (8 GB)\n"
        "  gpu-targets        10000     2000        20  decay; 50000 targets (4.2 GB)\n",
    .examples = "  lassogrid generate wide --out wide.npz\n"
                "  lassogrid generate --rows 1000 --columns 50 --nonzeros 5 --seed 7 > data.csv\n",
    .groups = GROUPS,
    .run = run,
};
