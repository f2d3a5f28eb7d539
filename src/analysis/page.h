/* Lays out text for a terminal of 80 columns: wrapped paragraphs, and grids with aligned columns. All is escaped. */
#pragma once

#include <stdio.h>

#include "analysis/units.h"

enum { PAGE_COLUMNS = 80, GRID_MAX_COLUMNS = 11, GRID_MAX_ROWS = 16 };

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_BAR, STYLE_WARNING };

/* Start with the first three fields. */
struct page {
    FILE *out; /* or NULL, only to count the lines */
    bool colour;
    size_t max_rows; /* of any list */
    bool is_terse;   /* leaves out the lines that matter least */
    size_t lines;
    size_t column, indent; /* `indent` is where the current line goes on if it wraps */
    size_t spaces;         /* held back until a word follows them */
};

/* How many items to show, of a list that may have `most`. */
static inline size_t page_rows(const struct page *page, size_t most)
{
    return min_u64(most, page->max_rows);
}

/* Adds to the current line, and wraps it between words. A number stays with the word after it. */
PRINTF_LIKE(3) void page_write(struct page *page, enum style style, const char *format, ...);

/* Adds a name, cut to `max_columns`. */
void page_name(struct page *page, enum style style, const char *name, size_t max_columns);

/* Makes the rest of the line wrap to the current column. */
void page_hang(struct page *page);
void page_end_line(struct page *page);

struct grid_column {
    const char *heading;
    enum grid_kind {
        GRID_FIGURE, /* aligned right, and left out if every cell is empty or "-" */
        GRID_NAME,   /* aligned left, and cut if the grid is too wide */
        GRID_SPARE,  /* a name that is left out instead */
        GRID_BAR,    /* takes the room that is left */
    } kind;
};

/* Start with {columns, column_count}, and add the cells row by row. */
struct grid {
    const struct grid_column *columns;
    size_t column_count, cell_count;
    struct grid_cell {
        char text[128];
        enum style style;
        double share;
    } cells[GRID_MAX_ROWS * GRID_MAX_COLUMNS];
};

PRINTF_LIKE(3) void grid_text(struct grid *grid, enum style style, const char *format, ...);
void grid_figure(struct grid *grid, struct shown figure);
void grid_bar(struct grid *grid, int64_t part, int64_t whole);
void page_grid(struct page *page, const struct grid *grid);
