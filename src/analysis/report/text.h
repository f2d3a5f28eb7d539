/* The sections of the report's text, and the phrases that they share. */
#pragma once

#include "analysis/phrases.h"
#include "analysis/report/report.h"
#include "analysis/top.h"

void text_write_gpus(struct page *page, const struct report *report);
void text_write_gpu_processes(struct page *page, const struct report *report);

/* Under a GPU's heading. `share` is how many GPUs share the screen. */
void text_write_work(struct page *page, const struct report_gpu *gpu, size_t share);
void text_write_counters(struct page *page, const struct report_gpu *gpu, size_t share);

void text_write_incidents(struct page *page, const struct report_gpu *gpu);
void text_write_holds(struct page *page, const struct report_gpu *gpu);
void text_write_agreement(struct page *page, const struct report_gpu *gpu);

void text_write_frames(struct page *page, const struct report *report);
void text_write_phases(struct page *page, const struct report *report, const struct report_display *display);

void text_write_slices(struct page *page, const struct report *report);
void text_write_cpu_heading(struct page *page, const struct report *report);
void text_write_cpus(struct page *page, const struct report *report);
void text_write_cpu_processes(struct page *page, const struct report *report);

/* Starts a line whose text stands clear of its label. */
void write_label(struct page *page, const char *label);

/* Such as "1800 MHz 62.0%, 800 MHz 30.1%, 2 more", as shares of `whole`. Unknown time takes one of `limit` places. */
void describe_levels(char *text, size_t size, const residency *levels, bool while_busy, int64_t whole, int64_t off_ns,
                     size_t limit);

/* Such as " on left", if there are several machines. */
void write_machine_name(struct page *page, const struct report *report, int64_t machine);

/* A cell for a column of figures, which is left out if there is one machine. */
void add_machine(struct grid *grid, const struct report *report, int64_t machine);

/* Three cells: the name, the pid and the machine. */
void add_owner(struct grid *grid, const struct report *report, const struct report_process *process);
