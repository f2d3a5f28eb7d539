/* What the report's sections are built from: headings, bars, and tables that show their first rows. */
import { button, element } from '../dom';
import type { Store } from '../state';
import { type Figure, UNKNOWN, count, duration, share, visible } from './figures';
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
  return element('span', { class: 'named', title: visible(name ?? '') },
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

/** Kernels, render stages or slices. */
export function workTable(title: string, work: Work[], window: number, first = 5): HTMLElement | null {
  const own = (item: Work) => item.self_ns ?? item.total_ns;
  const nests = work[0]?.self_ns !== undefined;
  return table(work, {
    title,
    first,
    label: (item) => [named(item.name, '', nests ? item.name : shortened(item.name)), bar(own(item), window)],
    columns: [
      { title: nests ? 'Self' : 'Time', hint: 'Its own time, as a share of the window',
        text: (item) => share(own(item), window) },
      { title: 'Count', text: (item) => count(item.count) },
      { title: 'Mean', text: (item) => duration(item.mean_ns) },
    ],
  });
}
