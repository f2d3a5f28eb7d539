#include "import/importer.h"

extern const struct importer process_dump_importer, proto_importer, json_importer;
static const struct importer *const importers[] = {&process_dump_importer, &proto_importer, &json_importer};

struct run {
    const struct importer *importer;
    void *state, *reader;
    struct import *import;
};

static bool run_importer(void *context, struct error *error)
{
    const struct run *run = context;
    return run->importer->run(run->state, run->reader, run->import, error);
}

bool import_file(const struct format *format, void *reader, struct import *import, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(importers); i++) {
        if (!importers[i] || importers[i]->format != format)
            continue;
        struct run run = {importers[i], memory_zeroed(1, importers[i]->size), reader, import};
        bool done = error_guard(run_importer, &run, error);
        importers[i]->free(run.state);
        free(run.state);
        return done;
    }
    return true;
}
