/* Finds the busiest processes, those on the GPUs first, so that they get the colours that stand apart best. */
import type { Track } from '../protocol';
import { eachSpan } from './items';
import { rankProcesses } from './palette';
import type { TileCache } from './tile_cache';

const MOST_TRACKS = 64;

/** It reads whole tracks, so a process has the same colour in every view and on every visit. */
export async function rankBusiest(cache: TileCache, tracks: Track[], onRanked: () => void): Promise<void> {
  for (const kind of ['jobs', 'sched']) {
    const keys = tracks.filter((track) => track.kind === kind).slice(0, MOST_TRACKS).map(({ uri }) => cache.root(uri));
    const busy = new Map<string, number>();
    for (const tile of await cache.load(keys)) {
      const pieces = tile ? [{ tile, origin: 0, start: 0, end: Infinity }] : [];
      eachSpan(pieces, 0, Infinity, (span) => busy.set(span.hue, (busy.get(span.hue) ?? 0) + span.busy));
    }
    const hasMore = rankProcesses([...busy].sort(([, a], [, b]) => b - a).map(([hue]) => hue));
    onRanked();
    if (!hasMore) return;
  }
}
