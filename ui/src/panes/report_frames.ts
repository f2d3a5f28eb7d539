/* The report's sections on frames, and on the work's phase against vblank. */
import { type Figure, UNKNOWN, count, duration, megahertz, plural, programOf, share, visible } from './figures';
import type { FrameSeries, Marker } from './report_json';
import { type Section, named, note, section, table } from './report_parts';

const BOUNDS = { cpu: 'CPU', gpu: 'GPU', neither: 'neither', unknown: 'unknown' } as const;
const DETAILED_SERIES = 2;

const rate = (fps: Figure) => (fps == null ? UNKNOWN : fps.toFixed(fps < 100 ? 1 : 0));

function who({ process, pid }: { process: string | null; pid: Figure }): string | null {
  return programOf(process) ?? (pid == null ? null : `pid ${pid}`);
}

function alarms(markers: Marker[], unit: string): HTMLElement[] {
  return markers.filter(({ is_alarming }) => is_alarming).slice(0, 2).map(({ text, found_in, searched }) =>
    note(`${count(found_in)} of ${plural(searched, unit)} log “${visible(text)}”`));
}

function findings(series: FrameSeries): HTMLElement[] {
  const bounds = (Object.keys(BOUNDS) as (keyof typeof BOUNDS)[]).filter((key) => series.bound[key])
    .map((key) => `${BOUNDS[key]} ${share(series.bound[key], series.frames)}`);
  const clocks = series.gpu_by_frequency.map(({ khz, gpu_ns }) =>
    `${duration(gpu_ns)} at ${khz == null ? 'an unknown clock' : megahertz(khz)}`);
  const gpu = series.gpu_evidence === 'jobs' ? 'GPU time' : 'Wait for the GPU';
  const sentences = [
    series.low_fps === null ? '' : `1% low ${rate(series.low_fps)} fps`,
    `Bound by ${bounds.join(', ')}`,
    series.gpu_evidence ? `${gpu} per frame: ${clocks.join(', ') || duration(series.gpu_ns.p50)}`
      : 'The trace can neither blame nor clear the GPU',
    series.stuffed ? `${count(series.stuffed)} queued behind earlier buffers` : '',
  ];
  const name = visible(who(series) ?? series.name ?? 'unnamed');
  return [note(`${name}: ${sentences.filter(Boolean).join('. ')}.`), ...alarms(series.markers, 'frame')];
}

function seriesSection(title: string, all: FrameSeries[]): HTMLElement | null {
  if (!all.length) return null;
  const total = (figure: (series: FrameSeries) => Figure) => all.reduce((sum, one) => sum + (figure(one) ?? 0), 0);
  const missed = all.some((series) => series.missed != null) ? `, ${count(total((one) => one.missed))} missed` : '';
  return section(title, count(total((one) => one.frames)) + missed, table(all, {
    title: 'Series',
    first: 4,
    label: (series) => [named(who(series) ?? series.name, who(series) ? (series.name ?? '') : '')],
    columns: [
      { title: 'FPS', hint: 'Frames a second, leaving out pauses', text: ({ fps }) => rate(fps) },
      { title: 'p50', hint: 'The median frame time', text: ({ time_ns }) => duration(time_ns.p50) },
      { title: 'p99', hint: 'The frame time that 99% stay within', text: ({ time_ns }) => duration(time_ns.p99) },
      { title: 'Missed', hint: 'Frames that passed their own deadline', text: (series) => count(series.missed) },
    ],
  }), ...all.slice(0, DETAILED_SERIES).flatMap(findings));
}

export const frames: Section = ({ report: { frame_series: all } }) => [
  seriesSection('Frames', all.filter(({ is_display }) => !is_display)),
  seriesSection("The display's frames", all.filter(({ is_display }) => is_display)),
];

export const phases: Section = ({ report: { vblank_phases: all } }) => all.map((crtc) => {
  const locked = crtc.processes.filter(({ is_locked }) => is_locked);
  const unlogged = crtc.unknown_intervals ? `${plural(crtc.unknown_intervals, 'interval')} not logged` : '';
  return locked.length ? section(`In step with CRTC ${crtc.crtc}`, unlogged, table(locked, {
    title: 'Submitter',
    label: (process) => [named(who(process))],
    columns: [
      { title: 'Before vblank', hint: 'When it submits its longest job', text: ({ lead_ns }) => duration(lead_ns) },
      { title: 'Runs', hint: 'Its GPU time in an interval', text: ({ gpu_ns }) => duration(gpu_ns) },
    ],
  }), ...alarms(crtc.markers, 'interval')) : null;
});
