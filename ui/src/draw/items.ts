/* Reads spans and steps out of pieces of tiles, each once, and finds them by position. */
import { tileRange, type Place, type SpanTile, type TileKey, type Time, type Track, type ValueTile } from '../protocol';
import { childrenOf, type Piece, type TileCache } from './tile_cache';

/** A span, several merged, or a counter's step. */
export interface Item {
  ts: Time;
  dur: Time;
  depth: number;
  id: number;
  name: string;
}

export interface Span extends Item {
  hue: string;
  flags: number;
  count: number;
  busy: Time;
}

export interface Step extends Item {
  value: number;
  min: number;
  max: number;
}

function spanAt(tile: SpanTile, origin: Time, at: number): Span {
  return {
    ts: origin + (tile.ts[at] ?? 0),
    dur: tile.dur[at] ?? 0,
    depth: tile.depth[at] ?? 0,
    id: tile.id[at] ?? -1,
    name: tile.texts[tile.name[at] ?? -1] ?? '',
    hue: tile.texts[tile.hue[at] ?? -1] ?? '',
    flags: tile.flags[at] ?? 0,
    count: tile.count[at] ?? 1,
    busy: tile.busy[at] ?? 0,
  };
}

/** Those that touch [from, to]. A span that crosses pieces belongs to the first. */
export function eachSpan(pieces: Piece[], from: Time, to: Time, visit: (span: Span) => void): void {
  let reached = NaN;
  for (const { tile, origin, start, end } of pieces) {
    if (!('texts' in tile) || end <= from || start > to) continue;
    const continues = start === reached;
    reached = end;
    for (let at = 0; at < tile.ts.length; at++) {
      const ts = origin + (tile.ts[at] ?? 0);
      if (ts >= end || ts > to || (continues && ts < start)) continue;
      if (ts + (tile.dur[at] ?? 0) >= Math.max(from, start)) visit(spanAt(tile, origin, at));
    }
  }
}

/** The known steps that touch [from, to], in order, cut at the edges of pieces and at `limit`. */
export function eachStep(pieces: Piece[], from: Time, to: Time, limit: Time, visit: (step: Step) => void): void {
  for (const { tile, origin, start, end } of pieces) {
    if (!('bounds' in tile) || end <= from || start > to) continue;
    for (let at = 0; at < tile.ts.length; at++) {
      const ts = Math.max(start, origin + (tile.ts[at] ?? 0));
      const until = Math.min(end, limit, origin + (tile.ts[at + 1] ?? Infinity));
      if (ts >= end || ts > to) break;
      const value = tile.value[at];
      if (until < from || until <= start || until < ts || value === null || value === undefined) continue;
      const [min, max] = [tile.min[at] ?? value, tile.max[at] ?? value];
      visit({ ts, dur: until - ts, depth: 0, id: tile.id[at] ?? -1, name: '', value, min, max });
    }
  }
}

export function boundsOf(pieces: Piece[]): ValueTile['bounds'] | undefined {
  const tile = pieces[0]?.tile;
  return tile && 'bounds' in tile ? tile.bounds : undefined;
}

/** The span at a time, or else the nearest within `slack`. */
export function spanNear(pieces: Piece[], depth: number, ts: Time, slack: Time): Span | undefined {
  let best: Span | undefined;
  let least = Infinity;
  eachSpan(pieces, ts - slack, ts + slack, (span) => {
    // An instant's mark is drawn over its neighbours, so it wins.
    const away = span.dur === 0 ? Math.abs(span.ts - ts) - slack : Math.max(0, span.ts - ts, ts - span.ts - span.dur);
    if (span.depth === depth && away <= least) [best, least] = [span, away];
  });
  return best;
}

export function stepAt(pieces: Piece[], ts: Time, limit: Time): Step | undefined {
  let found: Step | undefined;
  eachStep(pieces, ts, ts, limit, (step) => (found = step));
  return found;
}

export function placeOf(track: Track, { ts, dur, depth, id, name }: Item): Place | null {
  const { table } = track;
  return table && id >= 0 ? { table, id, uri: track.uri, ts, dur, depth, name: name || track.name } : null;
}

/** The item after or before another, or a time. It goes down into finer tiles until nothing is merged. */
export async function findNeighbour(
  cache: TileCache,
  track: Track,
  from: Place | Time,
  direction: 1 | -1,
): Promise<Place | null> {
  const mark = typeof from === 'number' ? { ts: from, depth: -direction * Infinity, id: -1 } : from;
  const order = (a: typeof mark, b: typeof mark): number =>
    direction * (a.ts - b.ts || a.depth - b.depth || a.id - b.id);

  async function search(key: TileKey, coarser: Item[]): Promise<Item | undefined> {
    const { start, end } = tileRange(key.level, key.index);
    if (direction > 0 ? end <= mark.ts : start > mark.ts) return undefined;
    const [tile] = await cache.load([key]);
    let items = coarser;
    if (tile) {
      const pieces = [{ tile, origin: start, start: -Infinity, end }];
      items = [];
      eachSpan(pieces, start, end, (span) => items.push(span));
      eachStep(pieces, start, end, Infinity, (step) => items.push(step));
    }
    if (!tile || tile.exact || key.level === 0) {
      const inside = items.filter((item) => item.ts >= start && item.ts < end && item.id >= 0 && item.id !== mark.id);
      return inside.filter((item) => order(item, mark) > 0).sort(order)[0];
    }
    for (const child of direction > 0 ? childrenOf(key) : childrenOf(key).reverse()) {
      const found = await search(child, items);
      if (found) return found;
    }
    return undefined;
  }

  const item = track.table && (await search(cache.root(track.uri), []));
  return item ? placeOf(track, item) : null;
}
