/* What the report's sections are built from: headings, bars, and tables that show their first rows. */
import { button, element } from '../dom';
import type { Store } from '../state';
import { type Figure, UNKNOWN, count, duration, visible } from './figures';
import type { Report, Work } from './report_json';

/** One machine's part of the report, with its own window. */
export interface Scope {
  report: Report;
  store: Store;
}

export type Section = (scope: Scope) => (HTMLElement | null)[];

export function section(title: string, summary: string, ...content: (Node | null)[]): HTMLElement {
  const heading = element('header', {}, element('h3', {}, title), element('span', { class: 'summary' }, summary));
  return element('section', { 'aria-label': title }, heading, ...content);
}

export function note(text: string): HTMLElement {
  return element('p', { class: 'note' }, text);
}

/** Repeats a figure that stands beside it, so screen readers skip it. An unknown has no bar. */
export function bar(part: Figure, whole: number): HTMLElement | null {
  if (part == null || whole <= 0) return null;
  const fill = element('span');
  fill.style.width = `${Math.min(100, (100 * part) / whole)}%`;
  return element('span', { class: 'meter', 'aria-hidden': 'true' }, fill);
}

export function named(name: string | null, aside?: string, shown = name): HTMLElement {
  return element('span', { class: 'named', title: visible(`${name ?? ''} ${aside ?? ''}`.trim()) },
    element('span', { class: 'name' }, visible(shown ?? 'unnamed')),
    aside && element('span', { class: 'aside' }, ` ${visible(aside)}`));
}

export interface Column<Item> {
  title: string;
  hint?: string;
  text(item: Item): string;
}

export interface Listing<Item> {
  title: string;
  label(item: Item): (Node | null)[];
  columns: Column<Item>[];
  /** How many rows to begin with. */
  first?: number;
}

const ROWS_PER_STEP = 50;

/** A column that is unknown in every row is left out. */
export function table<Item>(items: Item[], listing: Listing<Item>): HTMLElement | null {
  if (!items.length) return null;
  const columns = listing.columns.filter((column) => items.some((item) => column.text(item) !== UNKNOWN));
  const titles = columns.map(({ title, hint }) => element('th', { scope: 'col', title: hint ?? title }, title));
  const head = element('tr', {}, element('th', { scope: 'col' }, listing.title), ...titles);
  const body = element('tbody');
  const row = (item: Item) => element('tr', {},
    element('th', { scope: 'row' }, element('div', { class: 'label' }, ...listing.label(item))),
    ...columns.map((column) => element('td', {}, column.text(item))));
  const more = button('', () => show(ROWS_PER_STEP), { class: 'link more' });
  const show = (rows: number) => {
    const shown = body.rows.length;
    // A button for one row would take that row's room.
    const end = items.length - shown <= rows + 1 ? items.length : shown + rows;
    body.append(...items.slice(shown, end).map(row));
    more.textContent = `${count(items.length - end)} more`;
    more.hidden = end === items.length;
  };
  show(listing.first ?? 5);
  return element('div', {}, element('table', { 'aria-label': listing.title }, element('thead', {}, head), body), more);
}

/** A C++ kernel without its return type and namespaces, which are alike for most. */
function shortened(name: string | null): string | null {
  return name?.replace(/^void /, '').replace(/^(?:(?:\w+|\(anonymous namespace\))::)+/, '') ?? null;
}

/** Kernels, render stages or slices, largest first. The bars compare them with the largest. */
export function workTable(title: string, work: Work[], first = 5): HTMLElement | null {
  const own = (item: Work) => item.self_ns ?? item.total_ns;
  const largest = work[0] ? own(work[0]) : 0;
  const nests = work[0]?.self_ns !== undefined;
  const label = (item: Work) => {
    const name = named(item.name, '', nests ? item.name : shortened(item.name));
    name.title += `\n${duration(item.mean_ns)} on average`;
    return [name, bar(own(item), largest)];
  };
  return table(work, {
    title,
    first,
    label,
    columns: [
      { title: nests ? 'Self' : 'Time', hint: nests ? 'Its time, less that of those inside it' : 'In all',
        text: (item) => duration(own(item)) },
      { title: 'Count', text: (item) => count(item.count) },
    ],
  });
}
