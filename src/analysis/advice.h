/* What to do about a trace with no timed GPU jobs, which depends on what recorded it. */
#pragma once

#include "analysis/page.h"
#include "store/store.h"

/* A paragraph, after a blank line. `style` is that of its first sentence. */
void advice_write(struct page *page, struct store *store, enum style style);
