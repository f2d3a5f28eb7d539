/* All that is known of the selected item. */
import { button, element } from '../dom';
import type { Engine } from '../engine';
import type { Details, Field, Place, Time } from '../protocol';
import type { Store } from '../state';
import { formatDuration, formatTime } from '../units';
import { count, visible } from './figures';
import { lifeBar } from './life';
import { whySection } from './why';
import './details.css';

const FIRST_FIELDS = 12;
const FIRST_CHARACTERS = 240;
const LINK_CHARACTERS = 80;

function onTraceClock(origin: string, ts: Time): string {
  return String(BigInt(origin) + BigInt(Math.round(ts)));
}

function longText(text: string): Node | string {
  if (text.length <= FIRST_CHARACTERS) return text;
  const shown = element('span', {}, `${text.slice(0, FIRST_CHARACTERS)}… `,
    button('Show all', () => shown.replaceChildren(text), { class: 'link' }));
  return shown;
}

/** Ids have no unit, and are not grouped, so that they can be copied into a query. */
function formatNumber(value: number, unit: string | undefined): string {
  return unit ? `${value.toLocaleString('en', { maximumSignificantDigits: 15 })} ${visible(unit)}` : String(value);
}

/** A field's values, each with a quieter and more exact form if it has one. */
function values({ text, time, duration, number, unit }: Field, origin: string): [string, string?][] {
  const all: [string, string?][] = [];
  if (text != null) all.push([visible(text)]);
  if (time != null) all.push([formatTime(time), onTraceClock(origin, time)]);
  if (duration != null) all.push([formatDuration(duration), duration < 1000 ? '' : `${count(duration)} ns`]);
  if (number != null) all.push([formatNumber(number, unit)]);
  return all;
}

function linkTo(place: Place, text: string, store: Store): HTMLElement {
  const label = text.length > LINK_CHARACTERS ? `${text.slice(0, LINK_CHARACTERS)}…` : text;
  return button(label, () => store.goTo(place), { class: 'link', title: text });
}

function fieldRow(field: Field, store: Store): HTMLElement {
  const { link } = field;
  const all = values(field, store.outline.origin);
  if (link && !all.length) all.push([visible(link.name)]);
  const parts = all.flatMap(([main, exact], index) => [
    index > 0 && ' · ',
    link && index === 0 ? linkTo(link, main, store) : longText(main),
    !!exact && all.length === 1 && ' ',
    !!exact && all.length === 1 && element('span', {
      class: 'aside exact', title: field.time == null ? 'Exactly' : "In nanoseconds on the trace's clock, as in SQL",
    }, exact),
  ]);
  return element('div', {}, element('dt', { title: visible(field.label) }, visible(field.label)),
    element('dd', {}, ...parts, !all.length && element('span', { class: 'aside' }, 'unknown')));
}

function fieldSection({ title, fields }: Details['sections'][number], store: Store): HTMLElement {
  const rows = (some: Field[]) => some.map((field) => fieldRow(field, store));
  const first = fields.length > FIRST_FIELDS + 2 ? FIRST_FIELDS : fields.length;
  const list = element('dl', {}, ...rows(fields.slice(0, first)));
  const more = button(`${count(fields.length - first)} more`, () => {
    for (const row of rows(fields.slice(first))) list.append(row);
    more.remove();
  }, { class: 'link more' });
  return element('section', { 'aria-label': title }, element('h3', {}, title), list, first < fields.length && more);
}

function content({ place, kind, sections, life, why }: Details, store: Store): (HTMLElement | null)[] {
  const name = visible(place.name);
  return [
    element('header', {}, element('span', { class: 'kind' }, kind), element('h2', { title: name }, name),
      place.dur > 0 && element('span', { class: 'aside' }, formatDuration(place.dur)),
      button('Show in timeline', () => store.goTo(place), { class: 'link' })),
    lifeBar(life),
    whySection(why, store),
    element('div', { class: 'sections' },
      ...sections.filter(({ fields }) => fields.length).map((section) => fieldSection(section, store))),
  ];
}

function emptyState(): HTMLElement {
  return element('div', { class: 'empty' }, element('strong', {}, 'Nothing is selected'),
    element('p', {}, 'Click a job to see its life, what it needed and who waited for it.'),
    element('p', {}, 'Drag over the tracks for a report on that range. ', element('kbd', {}, '?'), ' lists the keys.'));
}

export const mountDetails: (parent: HTMLElement, store: Store, engine: Engine) => void = (parent, store) => {
  const pane = element('div', { class: 'pane details', role: 'region', 'aria-label': 'Details', tabindex: '-1' });
  parent.append(pane);
  store.watch(['selected', 'details'], ({ selected, details }) => {
    const isCurrent = details?.place.table === selected?.table && details?.place.id === selected?.id;
    // What was there stays until the new details come, so that stepping through items does not flicker.
    pane.setAttribute('aria-busy', String(!!selected && !isCurrent));
    if (selected && !isCurrent) return;
    const hadFocus = pane.contains(document.activeElement);
    const parts = selected && details ? content(details, store) : [emptyState()];
    pane.replaceChildren(...parts.filter((part) => part !== null));
    if (hadFocus) pane.focus();
  });
};
