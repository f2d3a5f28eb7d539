/* The report's summary, for the whole trace or for the range that the user dragged over. */
import { button, element } from '../dom';
import type { Engine } from '../engine';
import type { Range } from '../protocol';
import type { Store } from '../state';
import { formatDuration, formatTime } from '../units';
import { messageOf } from '../words';
import { visible } from './figures';
import { frames, phases } from './report_frames';
import { gpus } from './report_gpu';
import type { OnMachine, Report } from './report_json';
import { type Section, note } from './report_parts';
import { cpus, displays, problems, processes, slices } from './report_system';
import './report.css';

/** What is shown for each machine, in order. */
const SECTIONS: Section[] = [gpus, frames, processes, slices, displays, phases, cpus];

/** A range that is still being dragged changes faster than this. */
const SETTLE_MS = 80;

function machineSections(report: Report, store: Store): (HTMLElement | null)[] {
  const of = (part: Report) => SECTIONS.flatMap((build) => build({ report: part, store }));
  if (!report.machines) return of(report);
  const banner = (name: string, ns: number) =>
    element('h3', { class: 'machine' }, visible(name), element('span', { class: 'aside' }, ` ${formatDuration(ns)}`));
  const sections = report.machines.flatMap(({ id, name, window_ns }) => {
    const own = <Item extends OnMachine>(items: Item[]) => items.filter((item) => item.machine_id === id);
    return [banner(name ?? `Machine ${id}`, window_ns), ...of({
      ...report, window_ns, gpus: own(report.gpus), cpus: own(report.cpus), processes: own(report.processes),
      displays: own(report.displays), slices: [], frame_series: own(report.frame_series),
      vblank_phases: own(report.vblank_phases),
    })];
  });
  if (report.slices) sections.push(banner('All machines', report.window_ns), ...slices({ report, store }));
  return sections;
}

function content(report: Report, store: Store): HTMLElement[] {
  const sections = machineSections(report, store).filter((part) => part !== null);
  if (!sections.length) sections.push(note('There are no GPU jobs, counters, scheduling or slices to sum up here.'));
  return [...sections, problems(report)].filter((part) => part !== null);
}

function title(name: string, ns: number | undefined): HTMLElement {
  return element('h2', {}, name, ns !== undefined && element('span', { class: 'aside' }, ` ${formatDuration(ns)}`));
}

function wholeHeading(report: Report | null, store: Store): HTMLElement[] {
  const length = formatDuration(store.outline.duration);
  if (!report || formatDuration(report.window_ns) === length) return [title('Whole trace', report?.window_ns)];
  return [title('Recorded window', report.window_ns), note(`Shares are of this part of the trace's ${length}`)];
}

function rangeHeading({ start, end }: Range, store: Store): HTMLElement[] {
  return [title('Selected range', end - start),
    button('Whole trace', () => store.set({ range: null }), { class: 'link', title: 'Clear the range' }),
    note(`${formatTime(start)} to ${formatTime(end)}`)];
}

export function mountReport(parent: HTMLElement, store: Store, engine: Engine): void {
  const head = element('header', { class: 'scope', 'aria-live': 'polite' });
  const body = element('div');
  const pane = element('div', { class: 'pane report', role: 'region', 'aria-label': 'Report' }, head, body);
  parent.append(pane);

  let whole: Report | null = null;
  let request = new AbortController();
  let timer = 0;

  const show = (range: Range | null, report: Report | null, failure = '') => {
    if (!range) head.replaceChildren(...wholeHeading(report, store));
    body.replaceChildren(...(report ? content(report, store) : [note(failure)]));
    pane.setAttribute('aria-busy', 'false');
  };
  const load = async (range: Range | null, signal: AbortSignal) => {
    try {
      const report = (await engine.report(range, signal)) as Report;
      if (!range) whole = report;
      if (!signal.aborted) show(range, report);
    } catch (error) {
      if (!signal.aborted) show(range, null, messageOf(error));
    }
  };

  store.watch(['range'], ({ range }) => {
    request.abort();
    clearTimeout(timer);
    const { signal } = (request = new AbortController());
    pane.classList.toggle('ranged', range !== null);
    if (!range && whole) return show(null, whole);
    head.replaceChildren(...(range ? rangeHeading(range, store) : wholeHeading(null, store)));
    pane.setAttribute('aria-busy', 'true');
    timer = setTimeout(() => void load(range, signal), range ? SETTLE_MS : 0);
  });
}
