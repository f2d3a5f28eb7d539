/* The engine of a file that `fenceline view --html` wrote: src/server/standalone.c says what it holds. */
import type { Engine } from './engine';
import { makeTile, type Pyramid } from './file_tiles';
import { Parcels } from './parcels';
import { ownerName, tileRange, tracksOf } from './protocol';
import type {
  Details, Field, ItemRef, ItemTable, Match, Outline, Place, Range, Tile, TileKey, Time, Track,
} from './protocol';

interface Head extends Pyramid {
  /** A tile's row is its track's place in this list. */
  uris: string[];
  outline: Outline;
  report: unknown;
}

/** What a tile tells of an item. */
interface Sighting {
  place: Place;
  /** It stood for its neighbours too, so the times are those of all of them. */
  merged: boolean;
  /** What it is coloured by: for a job or a turn on a CPU, its process. */
  hue?: string;
  value?: Field;
}

/** Matches at one time come in this order. */
const SEARCHED: ItemTable[] = ['gpu_job', 'slice', 'sched'];
const KIND_NAMES: Record<ItemTable, string> = {
  gpu_job: 'GPU job',
  frame: 'Frame',
  slice: 'Slice',
  sched: 'On CPU',
  thread_state: 'Thread state',
  state: 'State',
  counter: 'Counter',
  vblank: 'Vblank',
  query: 'Row',
};

function needsTrace(what: string): Promise<never> {
  const message = `${what} needs the trace itself, which this file lacks. Open the trace with fenceline view.`;
  return Promise.reject(new Error(message));
}

function sight(track: Track, table: ItemTable, tile: Tile, origin: Time, at: number): Sighting {
  const offset = tile.ts[at] ?? 0;
  const item = { table, id: tile.id[at] ?? -1, uri: track.uri, ts: origin + offset };
  if (!('texts' in tile)) {
    return {
      place: { ...item, dur: (tile.ts[at + 1] ?? offset) - offset, depth: 0, name: track.name },
      merged: tile.min[at] !== tile.max[at],
      value: { label: 'Value', number: tile.value[at], unit: track.unit },
    };
  }
  const name = tile.texts[tile.name[at] ?? 0] ?? '';
  const place = { ...item, dur: tile.dur[at] ?? 0, depth: tile.depth[at] ?? 0, name };
  return { place, merged: tile.count[at] !== 1, hue: tile.texts[tile.hue[at] ?? 0] };
}

function plainDetails({ place, merged, value }: Sighting): Details {
  const kind = KIND_NAMES[place.table];
  const note = merged
    ? 'This file merged it with its neighbours, and these figures cover them all.'
    : 'This file had no room for more about it.';
  const fields: Field[] = [
    { label: 'Name', text: place.name },
    { label: 'Start', time: place.ts },
    value ?? { label: 'Duration', duration: place.dur },
    { label: 'Left out', text: note },
  ];
  return { place, kind, sections: [{ title: kind, fields }], life: [], arrows: [] };
}

class FileEngine implements Engine {
  private readonly rows: Map<string, number>;
  private readonly sightings = new Map<ItemTable, Promise<Map<number, Sighting>>>();
  private searchable?: Promise<Sighting[]>;

  constructor(
    private readonly parcels: Parcels,
    private readonly head: Head,
    readonly limits: string,
  ) {
    this.rows = new Map(head.uris.map((uri, row) => [uri, row]));
  }

  outline(): Promise<Outline> {
    return Promise.resolve(this.head.outline);
  }

  tiles(keys: TileKey[]): Promise<(Tile | null)[]> {
    return Promise.all(keys.map((key) => makeTile(this.parcels, this.head, this.rows.get(key.uri) ?? -1, key)));
  }

  async details({ table, id }: ItemRef): Promise<Details> {
    const full = (await this.parcels.get(table, [0, id])) as Details | null | undefined;
    if (full) return full;
    const sighting = (await this.sightingsOf(table)).get(id);
    if (!sighting) throw new Error(`This file has no ${table} with the id ${id}.`);
    return plainDetails(sighting);
  }

  async search(text: string, step: 'next' | 'previous', from: ItemRef | Time): Promise<Match> {
    this.searchable ??= this.listSearchable();
    const wanted = text.toLowerCase();
    const has = (name = '') => wanted !== '' && name.toLowerCase().includes(wanted);
    const engines = tracksOf(this.head.outline.groups).filter(({ kind, name }) => kind === 'jobs' && has(name));
    const uris = new Set(engines.map(({ uri }) => uri));
    const isMatch = ({ place, hue = '' }: Sighting) => has(place.name) || has(ownerName(hue)) || uris.has(place.uri);
    const matches = (await this.searchable).filter(isMatch).map(({ place }) => place);
    const total = matches.length;
    const isFrom = ({ table, id }: ItemRef) => typeof from !== 'number' && table === from.table && id === from.id;
    const current = matches.findIndex(isFrom);
    const ts = typeof from === 'number' ? from : ((await this.sightingsOf(from.table)).get(from.id)?.place.ts ?? 0);
    const isBefore = (match: Place) => match.ts < ts || (match.ts === ts && step === 'previous');
    const before = current >= 0 ? current : matches.filter(isBefore).length;
    const position = total && (total + (step === 'previous' ? before - 1 : before + Number(current >= 0))) % total;
    return { total, position, place: matches[position] ?? null };
  }

  report(range: Range | null): Promise<unknown> {
    return range ? needsTrace('A report for a range') : Promise.resolve(this.head.report);
  }

  query(): Promise<never> {
    return needsTrace('SQL');
  }

  trackFromQuery(): Promise<never> {
    return needsTrace('SQL');
  }

  private async listSearchable(): Promise<Sighting[]> {
    const tables = await Promise.all(SEARCHED.map((table) => this.sightingsOf(table)));
    const inOrderOfId = tables.flatMap((sightings) => [...sightings.values()].sort((a, b) => a.place.id - b.place.id));
    return inOrderOfId.sort((a, b) => a.place.ts - b.place.ts);
  }

  private sightingsOf(table: ItemTable): Promise<Map<number, Sighting>> {
    const sightings = this.sightings.get(table) ?? this.readSightings(table);
    this.sightings.set(table, sightings);
    return sightings;
  }

  /** From coarse to fine, so that each item ends with its best sighting. */
  private async readSightings(table: ItemTable): Promise<Map<number, Sighting>> {
    const own = tracksOf(this.head.outline.groups).filter((track) => track.table === table);
    const tracks = new Map(own.map((track) => [this.rows.get(track.uri) ?? -1, track]));
    const sightings = new Map<number, Sighting>();
    for (let level = this.head.rootLevel; level >= 0; level -= this.head.levelStep) {
      await this.parcels.scan(`level ${level}`, [...tracks.keys()], ([row, index], record) => {
        const [track, tile] = [tracks.get(row), record as Tile | null];
        if (!track || !tile) return;
        for (const [at, id] of tile.id.entries()) {
          if (id >= 0 && sightings.get(id)?.merged !== false)
            sightings.set(id, sight(track, table, tile, tileRange(level, index).start, at));
        }
      });
    }
    return sightings;
  }
}

/** Null if the page holds no trace, and so has a server. */
export async function embeddedEngine(): Promise<Engine | null> {
  const parcels = new Parcels();
  if (!parcels.has('head')) return null;
  const leftOut = parcels.has('left out')
    ? ((await parcels.get('left out')) as string)
    : 'This file was cut off, so some of the timeline is missing.';
  const limits = `${leftOut} SQL and reports for a range need the trace itself, in fenceline view.`.trim();
  return new FileEngine(parcels, (await parcels.get('head')) as Head, limits);
}
