/* An answer as a paragraph and a table. */
#include "analysis/answer/words.h"

void answer_write_sentences(struct page *page, const struct answer *answer)
{
    vector_each(sentence, &answer->sentences) {
        bool is_first = sentence == answer->sentences.items;
        enum style style = sentence->is_warning ? STYLE_WARNING : is_first ? STYLE_STRONG : STYLE_PLAIN;
        page_write(page, style, "%s%s", is_first ? "" : " ", sentence->text);
    }
    page_end_line(page);
}

void answer_write_table(struct page *page, const struct answer *answer)
{
    static const struct grid_column columns[] = {
        {"cause", GRID_NAME}, {"time"}, {"share"}, {"longest at"}, {"mostly", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    struct listed_share rows[GRID_MAX_ROWS];
    size_t count = answer_list(answer, rows);
    for (const struct listed_share *row = rows; row < rows + count; row++) {
        const struct culprit *culprit = answer_main_culprit(answer, row->share);
        enum style style = row->depth ? STYLE_FAINT : STYLE_PLAIN;
        grid_text(&grid, style, "%*s%s", 2 * (int)row->depth, "", cause_label(row->share->cause));
        grid_text(&grid, style, "%s", show_duration(row->share->ns).text);
        grid_text(&grid, style, "%s", show_share(row->share->ns, answer->latency_ns).text);
        grid_text(&grid, style, "+%s",
                  show_duration(time_between(answer->explanation.start, culprit->longest->start)).text);
        grid_text(&grid, style, "%s", answer_blame(answer, culprit).text);
    }
    page_grid(page, &grid);
}
