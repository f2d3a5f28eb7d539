/* Follows the clocks of all CPUs or all GPUs through `counter`, in step with a pass over their work. */
#pragma once

#include "analysis/scan.h"
#include "analysis/window.h"
#include "base/map.h"

/* Time on a device. `khz_ns` sums time x frequency over the `clocked_ns` of it in which the frequency is known. */
struct usage {
    int64_t ns, clocked_ns;
    wide_sum khz_ns;
};

/* Unknown if the usage took time, and none of that at a known frequency. */
static inline int64_t usage_cycles(const struct usage *usage)
{
    return usage->ns && !usage->clocked_ns ? UNKNOWN : figure_from(usage->khz_ns / 1000000);
}

struct frequency_level {
    int64_t khz, ns, busy_ns;
};

typedef VECTOR(struct frequency_level) residency;

struct device_clock {
    const struct window *window; /* its machine's */
    int64_t khz, since, until;   /* the value in force, and the end of its file; INT64_MIN while the device is off */
    int64_t level_busy_ns;       /* since `since` */
    struct usage before;         /* the whole window up to `since`, busy or not */
    residency levels;

    int64_t khz_until;                      /* `until`, were the device on */
    int64_t stopped_until, unpowered_until; /* a GPU is off at 0 Hz, and when its driver says so */
    int64_t off_ns;                         /* up to `since`; unknown until the trace shows that it can tell */

    /* The work in progress, which is charged up to `work_from`. */
    int64_t work_from, work_until;
    struct usage *payer;
    bool work_is_busy;
    int64_t work_ns, busy_ns;
    int64_t unbroken_until; /* the end of the window's part, for the caller's use */
};

enum device_kind { DEVICE_CPU, DEVICE_GPU };

struct clocks {
    int64_t end_ts;               /* of all windows */
    struct device_clock *devices; /* by ucpu or ugpu */
    uint32_t device_count;
    bool any_known, any_power;
    enum device_kind kind;
    int64_t next_change_ts;

    struct clock_track {
        struct device_clock *device; /* NULL for other counters */
        int64_t file_end;
        bool is_power;
    } * tracks;
    struct map level_of;
    struct usage unpaid;
    uint32_t next_change; /* in `counter` */
    struct scan counter;
};

struct report;
struct clocks *clocks_new(const struct report *report, enum device_kind kind);
void clocks_free(struct clocks *clocks);

void clocks_apply_changes(struct clocks *clocks, int64_t ts);

/* Books time in the window, of which `clocked_ns` ran at the frequency in force. */
static ALWAYS_INLINE void clock_book(struct device_clock *device, struct usage *payer, bool is_busy, int64_t ns,
                                     int64_t clocked_ns)
{
    int64_t busy_mask = -(int64_t)is_busy; /* A branch on this would be a coin toss. */
    device->work_ns += ns;
    device->busy_ns += ns & busy_mask;
    payer->ns = time_after(payer->ns, ns);
    if (clocked_ns) {
        device->level_busy_ns += clocked_ns & busy_mask;
        payer->clocked_ns = time_after(payer->clocked_ns, clocked_ns);
        payer->khz_ns += (wide_sum)clocked_ns * device->khz;
    }
}

/* Charges the device's work up to `ts`, before which its frequency does not change again. */
static ALWAYS_INLINE void clock_charge(struct device_clock *device, int64_t ts)
{
    const struct window *window = device->window;
    int64_t end = min_i64(ts, device->work_until), ns = window_overlap(window, device->work_from, end);
    int64_t clocked_ns = end <= device->until ? ns : window_overlap(window, device->work_from, device->until);
    clock_book(device, device->payer, device->work_is_busy, ns, clocked_ns);
    device->work_from = ts;
}

/* Moves on to `ts`, which never goes back. The caller may then set the device's work from there on. */
static ALWAYS_INLINE void clocks_advance(struct clocks *clocks, struct device_clock *device, int64_t ts)
{
    if (unlikely(clocks->next_change_ts <= ts))
        clocks_apply_changes(clocks, ts);
    clock_charge(device, ts);
}

/* The window up to the time that the device has advanced to. Two readings give the cycles between them. */
struct usage clock_reading(const struct device_clock *device);

/* Ends the pass. Each device's `levels` are then in ascending order, and the caller's to take. */
void clocks_finish(struct clocks *clocks);

/* The mean over the time in which the frequency is known, or over the busy part of that. */
int64_t residency_mean_khz(const residency *levels, bool while_busy);
