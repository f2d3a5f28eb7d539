/* Runs the scenarios that the arguments name, in turn, and prints when each begins. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

static const struct scenario *find_scenario(const char *name)
{
    const struct scenario *tables[] = {command_scenarios, submit_scenarios, limit_scenarios, extension_scenarios};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (const struct scenario *scenario = tables[table]; scenario->name; scenario++) {
            if (strcmp(scenario->name, name) == 0)
                return scenario;
        }
    }
    fprintf(stderr, "there is no scenario %s\n", name);
    exit(2);
}

int main(int argc, char **argv)
{
    struct gpu gpu = {0};
    gpu_open(&gpu);
    for (int i = 1; i < argc; i++) {
        printf("scenario %s %lld\n", argv[i], (long long)clock_ns(CLOCK_BOOTTIME));
        find_scenario(argv[i])->run(&gpu);
    }
    gpu_close(&gpu);
    return 0;
}
