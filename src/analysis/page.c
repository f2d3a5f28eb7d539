#include "analysis/page.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>

#include "base/escape.h"

enum { GAP = 2, MIN_NAME_COLUMNS = 10, MIN_BAR_COLUMNS = 8, MAX_BAR_COLUMNS = 20 };

static size_t columns_of(struct str text)
{
    return escape_terminal(NULL, text, SIZE_MAX);
}

static void put(struct page *page, enum style style, struct str text, size_t max_columns)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "1", [STYLE_FAINT] = "2", [STYLE_BAR] = "36", [STYLE_WARNING] = "33"};
    if (text.size == 0)
        return;
    bool styled = page->out && page->colour && style != STYLE_PLAIN;
    if (page->out)
        fprintf(page->out, "%*s", (int)page->spaces, "");
    if (styled)
        fprintf(page->out, "\033[%sm", codes[style]);
    page->column += page->spaces + escape_terminal(page->out, text, max_columns);
    page->spaces = 0;
    if (styled)
        fputs("\033[0m", page->out);
}

static void break_line(struct page *page)
{
    if (page->out)
        fputc('\n', page->out);
    page->lines++;
    page->column = 0;
}

/* Takes a word from the front of `text`, with its unit if it is a number. */
static struct str take_word(struct str *text)
{
    struct str rest = *text, word = str_split(&rest, ' ');
    if (rest.size && isdigit((unsigned char)word.data[word.size - 1]) && isdigit((unsigned char)word.data[0]))
        word.size += 1 + str_split(&rest, ' ').size;
    *text = str_skip(*text, word.size);
    return word;
}

void page_write(struct page *page, enum style style, const char *format, ...)
{
    char buffer[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer, sizeof(buffer), format, arguments);
    va_end(arguments);
    for (struct str text = str_from(buffer); text.size;) {
        if (*text.data == ' ') {
            page->spaces++;
            text = str_skip(text, 1);
            continue;
        }
        struct str word = take_word(&text);
        if (page->spaces && page->column > page->indent &&
            page->column + page->spaces + columns_of(word) > PAGE_COLUMNS) {
            break_line(page);
            page->spaces = page->indent;
        }
        put(page, style, word, SIZE_MAX);
    }
}

void page_name(struct page *page, enum style style, const char *name, size_t max_columns)
{
    put(page, style, str_from(name), max_columns);
}

void page_hang(struct page *page)
{
    page->indent = page->column + page->spaces;
}

void page_end_line(struct page *page)
{
    break_line(page);
    page->indent = page->spaces = 0;
}

static struct grid_cell *add_cell(struct grid *grid)
{
    assert(grid->cell_count < COUNT_OF(grid->cells));
    return &grid->cells[grid->cell_count++];
}

void grid_text(struct grid *grid, enum style style, const char *format, ...)
{
    struct grid_cell *cell = add_cell(grid);
    cell->style = style;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell->text, sizeof(cell->text), format, arguments);
    va_end(arguments);
}

void grid_figure(struct grid *grid, struct shown figure)
{
    grid_text(grid, STYLE_PLAIN, "%s", figure.text);
}

void grid_bar(struct grid *grid, int64_t part, int64_t whole)
{
    bool known = part != UNKNOWN && whole > 0;
    *add_cell(grid) = (struct grid_cell){{known ? '+' : '\0'}, STYLE_BAR, known ? (double)part / (double)whole : 0};
}

/* 0 for a column with nothing to show. */
static size_t natural_width(const struct grid *grid, size_t column)
{
    size_t width = 0;
    for (size_t i = column; i < grid->cell_count; i += grid->column_count) {
        if (strcmp(grid->cells[i].text, "-") != 0)
            width = max_u64(width, columns_of(str_from(grid->cells[i].text)));
    }
    if (width && grid->columns[column].kind == GRID_BAR)
        return MIN_BAR_COLUMNS;
    return width ? max_u64(width, columns_of(str_from(grid->columns[column].heading))) : 0;
}

static void fit_widths(const struct grid *grid, size_t *widths)
{
    size_t total = 0;
    for (size_t c = 0; c < grid->column_count; c++) {
        widths[c] = natural_width(grid, c);
        total += widths[c] ? widths[c] + (total ? GAP : 0) : 0;
    }
    for (size_t c = 0; c < grid->column_count && total > PAGE_COLUMNS; c++) {
        if (grid->columns[c].kind == GRID_SPARE && widths[c]) {
            total -= widths[c] + GAP;
            widths[c] = 0;
        }
    }
    for (; total > PAGE_COLUMNS; total--) {
        size_t *widest = NULL;
        for (size_t c = 0; c < grid->column_count; c++) {
            if (grid->columns[c].kind == GRID_NAME && widths[c] > (widest ? *widest : MIN_NAME_COLUMNS))
                widest = &widths[c];
        }
        if (!widest)
            return;
        --*widest;
    }
    for (size_t c = 0; c < grid->column_count; c++) {
        if (grid->columns[c].kind == GRID_BAR && widths[c])
            widths[c] = min_u64(widths[c] + PAGE_COLUMNS - total, MAX_BAR_COLUMNS);
    }
}

static void put_bar(struct page *page, double share, size_t width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t left = (size_t)lround(fmin(share, 1) * 8 * (double)width);
    left += left == 0 && share > 0;
    for (size_t i = 0; i < width; i++) {
        size_t part = min_u64(left, 8);
        put(page, part ? STYLE_BAR : STYLE_FAINT, str_from(part ? eighths[part] : "·"), SIZE_MAX);
        left -= part;
    }
}

/* Row 0 is the headings. */
static void put_row(struct page *page, const struct grid *grid, const size_t *widths, size_t row)
{
    size_t start = 0;
    for (size_t c = 0; c < grid->column_count; c++) {
        if (widths[c] == 0)
            continue;
        enum grid_kind kind = grid->columns[c].kind;
        const struct grid_cell *cell = row ? &grid->cells[(row - 1) * grid->column_count + c] : NULL;
        struct str text = str_from(cell ? cell->text : grid->columns[c].heading);
        page->spaces = start - page->column + (kind == GRID_FIGURE ? widths[c] - columns_of(text) : 0);
        if (cell && kind == GRID_BAR && text.size)
            put_bar(page, cell->share, widths[c]);
        else
            put(page, cell ? cell->style : STYLE_FAINT, text, widths[c]);
        start += widths[c] + GAP;
    }
    page_end_line(page);
}

void page_grid(struct page *page, const struct grid *grid)
{
    size_t widths[GRID_MAX_COLUMNS] = {0};
    fit_widths(grid, widths);
    for (size_t row = 0; grid->cell_count && row <= grid->cell_count / grid->column_count; row++)
        put_row(page, grid, widths, row);
}
