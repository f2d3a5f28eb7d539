/* Queries to start from. */

export const EXAMPLES: readonly (readonly [name: string, sql: string])[] = [
  ['Longest jobs', `SELECT j.id AS job_id, j.ts, j.dur, j.name, e.name AS engine
FROM gpu_job j JOIN gpu_engine e ON e.id = j.engine_id
WHERE j.dur IS NOT NULL
ORDER BY j.dur DESC LIMIT 100`],
  ['Jobs that waited longest', `SELECT id AS job_id, queued_ts AS ts, ts - queued_ts AS dur, name
FROM gpu_job
WHERE gpu_job.ts > queued_ts
ORDER BY 3 DESC LIMIT 100`],
  ['GPU time by process', `SELECT p.name, p.pid, count(*) AS jobs, sum(j.dur) AS gpu_ns
FROM gpu_job j LEFT JOIN process p USING (upid)
GROUP BY upid ORDER BY gpu_ns DESC`],
  ['Threads blocked on the GPU', `SELECT w.ts, w.dur, t.name, t.tid, w.job_id
FROM gpu_wait w JOIN thread t USING (utid)
ORDER BY w.dur DESC LIMIT 100`],
  ['Longest slices', `SELECT id AS slice_id, ts, dur, name
FROM slice
ORDER BY dur DESC LIMIT 100`],
  ['Job latency, for a track', `SELECT ts, (ts - queued_ts) / 1e6 AS value
FROM gpu_job
WHERE ts >= queued_ts`],
  ['Tables and columns', 'SELECT * FROM fenceline_column'],
];
