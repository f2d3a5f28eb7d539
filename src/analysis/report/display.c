/* The displays' part of the report: how many vblanks each CRTC logged, and at what rate. */
#include "analysis/report/report.h"

enum { SCANNED_TS, SCANNED_UGPU, SCANNED_CRTC, SCANNED_SEQ };

struct crtc {
    struct report_display display;
    int64_t last_ts, last_seq, periods, periods_ns;
};

/* Vblanks are logged only while someone wants them, so only those with consecutive numbers give a period. */
static void count_vblank(struct crtc *crtc, int64_t ts, int64_t seq)
{
    if (crtc->display.vblanks++ && (uint32_t)seq - (uint32_t)crtc->last_seq == 1) {
        crtc->periods++;
        crtc->periods_ns += ts - crtc->last_ts;
    }
    crtc->last_ts = ts;
    crtc->last_seq = seq;
}

static int compare_displays(const void *left, const void *right)
{
    const struct report_display *a = left, *b = right;
    if (a->machine != b->machine)
        return COMPARE(a->machine, b->machine);
    return a->ugpu != b->ugpu ? COMPARE(a->ugpu, b->ugpu) : COMPARE(a->crtc, b->crtc);
}

void report_add_displays(struct report *report)
{
    VECTOR(struct crtc) crtcs = {0};
    struct map index_of = {0};
    struct scan scan = {store_table(report->store, TABLE_VBLANK), 4, {VBLANK_TS, VBLANK_UGPU, VBLANK_CRTC, VBLANK_SEQ}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ugpu = scan.cells[SCANNED_UGPU][i], number = scan.cells[SCANNED_CRTC][i];
            int64_t machine = table_get(scan.table, VBLANK_MACHINE_ID, scan.first + i);
            if (!window_contains(report_window(report, machine), scan.cells[SCANNED_TS][i]))
                continue;
            uint32_t index = map_get(&index_of, (uint64_t)machine, (uint64_t)number);
            if (index == MAP_MISSING) {
                index = (uint32_t)crtcs.count;
                map_put(&index_of, (uint64_t)machine, (uint64_t)number, index);
                vector_push(&crtcs, (struct crtc){{machine, ugpu, number}});
            }
            count_vblank(vector_at(&crtcs, index), scan.cells[SCANNED_TS][i], scan.cells[SCANNED_SEQ][i]);
        }
    }
    vector_each(crtc, &crtcs) {
        crtc->display.period_ns = crtc->periods ? crtc->periods_ns / crtc->periods : UNKNOWN;
        vector_push(&report->displays, crtc->display);
    }
    vector_sort(&report->displays, compare_displays);
    vector_free(&crtcs);
    map_free(&index_of);
}
