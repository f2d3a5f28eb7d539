/* The state of the page as the hash of its address. Whatever does not parse is left at its default. */
import type { ItemRef, ItemTable, Outline, Range } from '../protocol';
import type { State } from '../state';
import { clamp, confine } from '../view/camera';

const TABLES: readonly ItemTable[] = [
  'gpu_job', 'frame', 'slice', 'sched', 'thread_state', 'counter', 'vblank', 'state', 'query',
];

export interface Bookmark {
  state: Pick<State, 'view' | 'selected' | 'range' | 'pinned' | 'toggled' | 'filter' | 'search'>;
  queries: { name: string; sql: string }[];
  scroll: number;
  /** Null follows the system. */
  theme: 'light' | 'dark' | null;
}

export function formatHash({ state, queries, scroll, theme }: Bookmark): string {
  const formatRange = ({ start, end }: Range) => `${Math.round(start)}-${Math.round(end)}`;
  const fields = new URLSearchParams({ view: formatRange(state.view) });
  if (state.selected) fields.set('selected', `${state.selected.table}.${state.selected.id}`);
  if (state.range) fields.set('range', formatRange(state.range));
  if (state.filter) fields.set('filter', state.filter);
  if (state.search) fields.set('search', state.search);
  if (scroll) fields.set('scroll', String(Math.round(scroll)));
  if (theme) fields.set('theme', theme);
  for (const uri of state.pinned) fields.append('pin', uri);
  for (const uri of state.toggled) fields.append('toggle', uri);
  for (const { name, sql } of queries) {
    fields.append('track', name);
    fields.append('sql', sql);
  }
  return `#${fields}`;
}

export function parseHash(hash: string, outline: Outline): Bookmark {
  const fields = new URLSearchParams(hash.slice(1));
  const names = fields.getAll('track');
  return {
    state: {
      view: confine(parseRange(fields.get('view'), outline) ?? outline.focus, outline),
      selected: parseItem(fields.get('selected')),
      range: parseRange(fields.get('range'), outline),
      pinned: [...new Set(fields.getAll('pin'))],
      toggled: [...new Set(fields.getAll('toggle'))],
      filter: fields.get('filter') ?? '',
      search: fields.get('search') ?? '',
    },
    queries: fields.getAll('sql').map((sql, index) => ({ name: names[index] ?? 'Query', sql })),
    scroll: Number(fields.get('scroll')) || 0,
    theme: (['light', 'dark'] as const).find((theme) => theme === fields.get('theme')) ?? null,
  };
}

function parseRange(text: string | null, outline: Outline): Range | null {
  const found = text?.match(/^(\d+)-(\d+)$/);
  if (!found) return null;
  const time = (digits?: string) => clamp(Number(digits), 0, outline.duration);
  const range = { start: time(found[1]), end: time(found[2]) };
  return range.start < range.end ? range : null;
}

function parseItem(text: string | null): ItemRef | null {
  const found = text?.match(/^(\w+)\.(\d{1,15})$/);
  const table = TABLES.find((name) => name === found?.[1]);
  return table ? { table, id: Number(found?.[2]) } : null;
}
