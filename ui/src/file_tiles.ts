/* An exported file has tiles only at some levels, as deep as it had room for. This makes any tile from them. */
import type { Parcels } from './parcels';
import { tileRange, type Range, type SpanTile, type Tile, type Time, type ValueTile } from './protocol';

export interface Pyramid {
  rootLevel: number;
  levelStep: number;
}

/** A stored tile and the time that it covers. */
interface Piece<T extends Tile = Tile> extends Range {
  tile: T;
}

function joinSpans(pieces: Piece<SpanTile>[], { start, end }: Range, exact: boolean): SpanTile {
  const entries: { tile: SpanTile; at: number; ts: Time; depth: number; firstText: number }[] = [];
  let texts: string[] = [];
  for (const [order, { tile, start: origin }] of pieces.entries()) {
    for (const [at, offset] of tile.ts.entries()) {
      const ts = origin + offset;
      const isInEarlierPiece = order > 0 && offset < 0;
      if (!isInEarlierPiece && ts < end && ts + (tile.dur[at] ?? 0) >= start)
        entries.push({ tile, at, ts: ts - start, depth: tile.depth[at] ?? 0, firstText: texts.length });
    }
    texts = texts.concat(tile.texts);
  }
  entries.sort((a, b) => a.depth - b.depth || a.ts - b.ts);
  const column = (name: 'dur' | 'depth' | 'id' | 'flags' | 'count' | 'busy'): number[] =>
    entries.map(({ tile, at }) => tile[name][at] ?? 0);
  const textColumn = (name: 'name' | 'hue'): number[] =>
    entries.map(({ tile, at, firstText }) => firstText + (tile[name][at] ?? 0));
  return {
    exact,
    ts: entries.map(({ ts }) => ts),
    dur: column('dur'),
    depth: column('depth'),
    id: column('id'),
    name: textColumn('name'),
    hue: textColumn('hue'),
    flags: column('flags'),
    count: column('count'),
    busy: column('busy'),
    texts,
  };
}

function joinValues(pieces: Piece<ValueTile>[], { start, end }: Range, exact: boolean): ValueTile {
  const bounds = pieces[0]?.tile.bounds ?? [0, 0];
  const joined: ValueTile = { exact, ts: [], value: [], min: [], max: [], id: [], bounds };
  for (const [order, { tile, start: origin }] of pieces.entries()) {
    for (const [at, offset] of tile.ts.entries()) {
      const id = tile.id[at] ?? -1;
      const isOver = origin + (tile.ts[at + 1] ?? Infinity) <= start;
      const goesOn = order > 0 && offset <= 0 && id >= 0 && id === joined.id.at(-1);
      if (isOver || goesOn || origin + offset >= end) continue;
      joined.ts.push(origin + (order > 0 ? Math.max(offset, 0) : offset) - start);
      joined.id.push(id);
      for (const name of ['value', 'min', 'max'] as const) joined[name].push(tile[name][at] ?? null);
    }
  }
  return joined;
}

export async function makeTile(
  parcels: Parcels,
  { rootLevel, levelStep }: Pyramid,
  row: number,
  wanted: { level: number; index: number },
): Promise<Tile | null> {
  const range = tileRange(wanted.level, wanted.index);

  /** The stored tiles at this level or below that serve for a stretch; undefined if the level was left out. */
  async function descend(level: number, within: Range): Promise<Piece[] | undefined> {
    const length = tileRange(level, 0).end;
    const pieces: Piece[] = [];
    const end = Math.min(within.end, range.end);
    for (let index = Math.floor(Math.max(within.start, range.start) / length); index * length < end; index++) {
      const tile = (await parcels.get(`level ${level}`, [row, index])) as Tile | null | undefined;
      if (tile === undefined) return undefined;
      if (!tile) continue;
      const own = tileRange(level, index);
      const finer = tile.exact || level <= wanted.level ? undefined : await descend(level - levelStep, own);
      pieces.push(...(finer ?? [{ tile, ...own }]));
    }
    return pieces;
  }

  const pieces = await descend(rootLevel, tileRange(rootLevel, 0));
  if (!pieces?.[0]) return null;
  const exact = pieces.every(({ tile }) => tile.exact);
  return 'texts' in pieces[0].tile
    ? joinSpans(pieces as Piece<SpanTile>[], range, exact)
    : joinValues(pieces as Piece<ValueTile>[], range, exact);
}
