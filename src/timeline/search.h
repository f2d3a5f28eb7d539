/* Finds jobs, slices and stretches on a CPU by name. The matches of the last text are kept, for next and previous. */
#pragma once

struct search;

struct search *search_new(void);
void search_free(struct search *search);
