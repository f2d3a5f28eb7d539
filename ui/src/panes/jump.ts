/* Takes the timeline to what a row of a query, or a time, stands for. */
import type { Engine } from '../engine';
import type { ItemTable, Place, Rows, Time } from '../protocol';
import type { Store } from '../state';

export type Row = Rows['rows'][number];

/** Columns that name a row of a table. */
const REFERENCES: [string, ItemTable][] = [
  ['job_id', 'gpu_job'], ['frame_id', 'frame'], ['slice_id', 'slice'], ['sched_id', 'sched'],
];

/** The tables that `id` may be of. */
const TABLES: ItemTable[] = ['gpu_job', 'slice', 'sched', 'thread_state', 'counter', 'frame'];

export interface Source {
  sql: string;
  columns: string[];
}

/** Marks a stretch and shows it with room on each side. A moment is centred, at the zoom that there is. */
export function showTime(store: Store, ts: Time, dur: Time): void {
  const { view } = store.state;
  const margin = dur > 0 ? Math.max(dur, 50) : Math.min(view.end - view.start, store.outline.duration / 20) / 2;
  const range = dur > 0 ? { start: ts, end: ts + dur } : null;
  store.set({ view: { start: ts - margin, end: ts + dur + margin }, selected: null, range });
}

function integer(columns: string[], row: Row, name: string): bigint | null {
  const cell = row[columns.findIndex((column) => column.toLowerCase() === name)];
  if (typeof cell === 'number') return Number.isFinite(cell) ? BigInt(Math.round(cell)) : null;
  return cell && /^-?\d+$/.test(cell) ? BigInt(cell) : null;
}

export function canJump(columns: string[], row: Row): boolean {
  return ['ts', ...REFERENCES.map(([name]) => name)].some((name) => integer(columns, row, name) !== null);
}

/** Those that the query names come first, in its order. A view, such as `gpu_slice`, counts for its table. */
function likelyTables(sql: string): ItemTable[] {
  const named = [...sql.toLowerCase().matchAll(/\b(?:from|join)\s+(\w+)/g)]
    .flatMap(([, name]) => TABLES.filter((table) => name?.includes(table)).reverse());
  return [...new Set([...named, ...TABLES])];
}

/** A bare `id` is of the likeliest table in which that row has the same times. */
async function findPlace(engine: Engine, { sql, columns }: Source, row: Row, ts: Time | null, dur: Time) {
  const placeOf = (table: ItemTable, id: bigint): Promise<Place | null> =>
    engine.details({ table, id: Number(id) }).then(({ place }) => place, () => null);
  const id = integer(columns, row, 'id');
  if (id !== null && ts !== null) {
    for (const table of likelyTables(sql)) {
      const place = await placeOf(table, id);
      if (place?.ts === ts && (dur === 0 || place.dur === dur)) return place;
    }
  }
  for (const [name, table] of REFERENCES) {
    const reference = integer(columns, row, name);
    const place = reference === null ? null : await placeOf(table, reference);
    if (place) return place;
  }
  return null;
}

/** Gives false if the row is nowhere in the trace. Does nothing once `signal` is aborted. */
export async function jumpToRow(store: Store, engine: Engine, source: Source, row: Row, signal: AbortSignal) {
  const { columns } = source;
  const stamp = integer(columns, row, 'ts');
  const ts = stamp === null ? null : Number(stamp - BigInt(store.outline.origin));
  const dur = Math.max(0, Number(integer(columns, row, 'dur') ?? 0));
  const place = await findPlace(engine, source, row, ts, dur);
  if (signal.aborted) return true;
  if (place) store.goTo(place);
  else if (ts !== null && ts + dur >= 0 && ts <= store.outline.duration) showTime(store, ts, dur);
  else return false;
  return true;
}
