/*
 * Small traces with round times, written by tests/writers/timeline.py. Each starts at 1000 s on its own clock and
 * lasts 100 ms. Times below are in ms from the start; `t` is 0, 20, 40, 60 and 80, once for each of five frames.
 */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Removed when the test file ends; tests may put their own files in it. */
export const folder = mkdtempSync(join(tmpdir(), 'fenceline-ui-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
execFileSync(process.env.PYTHON ?? '/usr/bin/python3', ['-B', '-m', 'writers.timeline', folder], {
  cwd: new URL('..', import.meta.url),
});

export const MS = 1e6;

/**
 * The DRM scheduler, so jobs' times are inferred.
 * - game (pid 100) is on CPU 0 in t+1..5 and t+11..12, woken 0.5 before. Slices: "frame" t+1..5, "draw" t+2..4.
 * - Its job on gfx is queued at t+3 and runs in t+4..10. It waits for that job in t+5..11.
 * - Its one job on sdma0 is queued at 44.5 and runs in 54..56.
 * - compositor (pid 200) is on CPU 1 in t+5..7, in the slice "compose".
 * - Its job on gfx is queued at t+6, needs game's, and runs in t+11..13.
 * - A vblank at t+16. The GPU is at 400 MHz, and at 800 from 40. CPU 0 is at 1 GHz, and at 2 from 50; CPU 1 at 1.
 * - CPU 1 lost 9 events in 94..98.
 */
export const desktop = join(folder, 'desktop.txt');

/** The same, but compositor's jobs have the engine comp to themselves. */
export const apart = join(folder, 'apart.txt');

/** To open with `desktop`: another frequency track of the same GPU, at 300 MHz, and at 600 from 60. */
export const clocks = join(folder, 'clocks.txt');

/**
 * kgsl, so jobs' times are measured. There is no scheduling, and the GPU is at 500 MHz.
 * - game's (pid 100) job is queued at t+3.8, submitted at t+3.9, runs in t+4..10, and is retired at t+10.05.
 * - Render stages on "queue": "Binning" t+4..6, "Render" t+6..10.
 * - Counters: "ALU busy" (%, group "Shaders") is 10 from 0, 20 from 20, and so on to 50; "Read" (bytes, group "Memory")
 *   is 100 times that.
 */
export const adreno = join(folder, 'adreno.pftrace');

/**
 * Android's frame timeline alone. game's (pid 100) frames on the layer "Board" are due at 0, 20, 60 and 84, each to end
 * 16 later. They last 10 from then, except the second, which runs in 22..50.
 */
export const stutter = join(folder, 'stutter.pftrace');

export const hostileNames = [
  '<img/src="x"/onerror="document.title=1">',
  '</script><script>document.title=2</script><!--',
  'bell\x07 esc\x1b[31m \u202eright\u2028 & "quoted" \'too\' \\',
];

/**
 * The process (pid 100), its thread and a stage queue have the first of `hostileNames`; an engine and a stage the
 * second. The job runs in 2..8 and the stage in 3..7. Slices have each name in turn, in 20..30, 40..50 and 60..70.
 */
export const hostile = join(folder, 'hostile.pftrace');
