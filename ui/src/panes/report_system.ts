/* The report's sections on all but the GPUs. */
import { element, processName } from '../dom';
import { colourOf } from '../draw/palette';
import { UNKNOWN, count, megahertz, plural, programOf, share, visible } from './figures';
import type { Cpu, Process, Report } from './report_json';
import { type Section, bar, named, section, table, workTable } from './report_parts';

function processLabel({ pid, name, is_thread }: Process): HTMLElement[] {
  const swatch = element('span', { class: 'swatch' });
  const number = `${is_thread ? 'tid' : 'pid'} ${pid ?? 'unknown'}`;
  // As tiles call it.
  swatch.style.background = colourOf(name === null ? number : pid === null ? name : `${name} (${pid})`);
  const program = programOf(name);
  const label = name === null ? named(number) : named(name, is_thread ? number : String(pid ?? ''), program);
  if (program) label.firstElementChild?.replaceWith(processName(visible(program)));
  return [element('div', { class: 'line' }, swatch, label)];
}

export const processes: Section = ({ report: { processes: all, window_ns: window } }) => [
  all.length ? section('Processes', count(all.length), table(all, {
    title: 'Process',
    first: 6,
    label: processLabel,
    columns: [
      { title: 'GPU', hint: 'A sum over engines, so it can pass 100%', text: ({ gpu_ns }) => share(gpu_ns, window) },
      { title: 'Jobs', text: ({ jobs }) => count(jobs) },
      { title: 'CPU', hint: 'A sum over CPUs, so it can pass 100%', text: ({ cpu_ns }) => share(cpu_ns, window) },
    ],
  })) : null,
];

export const slices: Section = ({ report: { slices: all } }) => [
  all?.length ? section('Slices', plural(all.length, 'name'), workTable('Slice', all, 12)) : null,
];

export const displays: Section = ({ report: { displays: all } }) => [
  all.length ? section('Displays', '', table(all, {
    title: 'Display',
    label: ({ crtc }) => [named(`CRTC ${crtc}`)],
    columns: [
      { title: 'Vblanks', text: ({ vblanks }) => count(vblanks) },
      { title: 'Rate', text: ({ period_ns }) => (period_ns ? `${(1e9 / period_ns).toFixed(1)} Hz` : UNKNOWN) },
    ],
  })) : null,
];

function meanFrequency({ frequency }: Cpu): string {
  const known = frequency.reduce((sum, { ns }) => sum + ns, 0);
  return known ? megahertz(frequency.reduce((sum, { khz, ns }) => sum + khz * ns, 0) / known) : UNKNOWN;
}

export const cpus: Section = ({ report: { cpus: all, window_ns: window } }) => {
  const busy = (cpu: Cpu) => ((cpu.unknown_ns ?? 0) < window ? cpu.busy_ns : null);
  const scheduled = all.filter((cpu) => busy(cpu) != null);
  if (!scheduled.length && !all.some(({ frequency }) => frequency.length)) return [];
  const total = share(scheduled.reduce((sum, cpu) => sum + (cpu.busy_ns ?? 0), 0), window * scheduled.length);
  const hasGaps = all.some(({ unknown_ns }) => (unknown_ns ?? 0) > window / 20);
  return [section('CPUs', scheduled.length ? `${total} busy` : 'busy time unknown', table(all, {
    title: 'CPU',
    first: 8,
    label: (cpu) => [named(`CPU ${cpu.cpu}`), bar(busy(cpu), window)],
    columns: [
      { title: 'Busy', text: (cpu) => share(busy(cpu), window) },
      { title: 'Unknown', hint: 'Time before its first switch, or lost',
        text: ({ unknown_ns }) => (hasGaps ? share(unknown_ns, window) : UNKNOWN) },
      { title: 'Clock', hint: 'Its mean frequency', text: meanFrequency },
    ],
  }))];
};

export function problems({ problems: all }: Report): HTMLElement | null {
  const items = all.map(({ message, advice }) =>
    element('p', { class: 'problem' }, visible(message), advice && element('span', { class: 'advice' }, ` ${advice}`)));
  return items.length ? section('Problems', count(items.length), ...items) : null;
}
