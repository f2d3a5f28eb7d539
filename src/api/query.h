/* What a public cursor holds. */
#pragma once

#include "export/rows.h"

struct fenceline_cursor {
    struct rows rows;
};
