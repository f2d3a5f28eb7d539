/* The report's section for each GPU. */
import { button, element } from '../dom';
import type { Store } from '../state';
import { formatDuration } from '../units';
import { UNKNOWN, count, duration, megahertz, plural, quantity, share, visible } from './figures';
import { showTime } from './jump';
import type { Distribution, EngineFigures, Gpu } from './report_json';
import { type Section, bar, named, note, section, table, workTable } from './report_parts';

const BUSIEST_ENGINES = 4;

function spread(label: string, hint: string, { p50, p99 }: Distribution): HTMLElement | null {
  if (p50 == null) return null;
  return element('div', { title: hint }, element('dt', {}, label),
    element('dd', {}, duration(p50), element('span', { class: 'aside' }, ` · p99 ${duration(p99)}`)));
}

function engineCard(engine: EngineFigures, window: number): HTMLElement {
  const jobs = engine.jobs || !engine.untimed_jobs ? [plural(engine.jobs, 'job')] : [];
  if (engine.untimed_jobs) jobs.push(`${count(engine.untimed_jobs)} untimed`);
  if (engine.kind === 'queue') jobs.push('software queue');
  return element('div', { class: 'engine', role: 'group', 'aria-label': visible(engine.name ?? 'Engine') },
    element('div', { class: 'line' }, named(engine.name, jobs.join(', ')),
      element('strong', { title: 'Busy' }, share(engine.busy_ns, window))),
    bar(engine.busy_ns, window),
    element('dl', {}, spread('Run', 'How long a job ran: the median, and the 99th percentile', engine.duration_ns),
      spread('Latency', 'From queued to running: the median, and the 99th percentile', engine.latency_ns)));
}

function engines(gpu: Gpu, window: number): HTMLElement {
  const cards = [...gpu.engines].sort((a, b) => (b.busy_ns ?? -1) - (a.busy_ns ?? -1))
    .map((engine) => engineCard(engine, window));
  const rest = cards.length > BUSIEST_ENGINES + 1 ? cards.splice(BUSIEST_ENGINES) : [];
  const more = button(`${count(rest.length)} more`, () => more.replaceWith(...rest), { class: 'link more' });
  return element('div', {}, ...cards, rest.length > 0 && more);
}

function frequencies(gpu: Gpu, window: number): HTMLElement | null {
  const levels = gpu.frequency.map(({ khz, ns }) => ({ name: megahertz(khz), ns }));
  if (gpu.off_ns) levels.push({ name: 'Off', ns: gpu.off_ns });
  return table(levels.sort((a, b) => b.ns - a.ns), {
    title: 'Frequency',
    first: 3,
    label: ({ name, ns }) => [named(name), bar(ns, window)],
    columns: [{ title: 'Time', text: ({ ns }) => share(ns, window) }],
  });
}

function counters(gpu: Gpu): HTMLElement | null {
  const lively = (counter: Gpu['counters'][number]) => Number(counter.nonzero_ns > 0);
  return table([...gpu.counters].sort((a, b) => lively(b) - lively(a)), {
    title: 'Counter',
    first: gpu.engines.length ? 5 : 12,
    label: ({ name }) => [element('span', { class: 'wraps' }, visible(name ?? 'unnamed'))],
    columns: [
      { title: 'Mean', text: ({ mean, unit }) => quantity(mean, unit) },
      { title: 'Max', text: ({ max, unit }) => quantity(max, unit) },
    ],
  });
}

function incidents(gpu: Gpu, store: Store): HTMLElement[] {
  return gpu.incidents.map(({ kind, count: times, first_ts }) => {
    const ts = first_ts - Number(store.outline.origin);
    return element('p', { class: 'problem' }, `${kind.replaceAll('_', ' ')} × ${count(times)}, first at `,
      button(formatDuration(ts), () => showTime(store, ts, 0), { class: 'link' }));
  });
}

export const gpus: Section = ({ report: { gpus: all, window_ns: window }, store }) => all.map((gpu) => {
  const busy = share(gpu.busy_ns, window);
  const identity = [gpu.name, gpu.driver].filter(Boolean).join(' · ');
  return section(`GPU ${gpu.gpu ?? ''}`.trim(), busy === UNKNOWN ? 'busy time unknown' : `${busy} busy`,
    note(visible(identity)),
    ...incidents(gpu, store),
    engines(gpu, window),
    frequencies(gpu, window),
    workTable('Stage', gpu.stages),
    workTable('Kernel', gpu.kernels),
    counters(gpu),
    table(gpu.uids, {
      title: 'Android uid',
      label: ({ uid, gpu_ns }) => [named(String(uid)), bar(gpu_ns, window)],
      columns: [{ title: 'GPU', text: ({ gpu_ns }) => share(gpu_ns, window) }],
    }));
});
