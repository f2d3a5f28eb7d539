/* The counters that a GPU has under any driver, on tracks named as Perfetto names them. */
#pragma once

#include "gpu/gpus.h"
#include "model/tracks.h"

/* Marks the track as the GPU's. */
void gpu_track_assign(struct gpus *gpus, uint32_t track, uint32_t ugpu);

/* As tracks_get(), and a new track is marked as the GPU's. */
uint32_t gpu_track_get(struct gpus *gpus, const struct track_key *key, uint32_t ugpu);

/* `gpu_id` is the GPU's number, or what the driver calls another of its clocks. */
uint32_t gpu_frequency_track(struct gpus *gpus, uint32_t file, uint32_t ugpu, int64_t gpu_id);

void gpu_count_frequency_of(struct gpus *gpus, uint32_t ugpu, int64_t ts, double freq_khz);
void gpu_count_frequency(struct gpus *gpus, int64_t gpu_number, int64_t ts, double freq_khz);

/* Whether the GPU has power from now on. The report leaves the time without out of frequency residency. */
void gpu_count_power(struct gpus *gpus, int64_t gpu_number, int64_t ts, bool is_on);

/* A upid of NO_ID means the whole GPU. */
void gpu_count_memory(struct gpus *gpus, int64_t gpu_number, uint32_t upid, int64_t ts, double bytes);
