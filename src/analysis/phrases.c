#include "analysis/phrases.h"

#include "base/str.h"

const char *without_folders(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

void write_more(struct page *page, size_t count, size_t shown)
{
    if (count <= shown)
        return;
    page_write(page, STYLE_FAINT, "and %s more", show_count((int64_t)(count - shown)).text);
    page_end_line(page);
}
