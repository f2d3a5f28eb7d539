/* Keeps tiles, asks for those that a frame lacked, and meanwhile offers the nearest that it has. */
import type { Engine } from '../engine';
import { TILE_BUCKETS, tileRange, type Range, type Tile, type TileKey, type Time } from '../protocol';
import { messageOf } from '../words';

/** The stretch for which a tile is to be drawn. The tile's own times count from `origin`. */
export interface Piece<T extends Tile = Tile> extends Range {
  tile: T;
  origin: Time;
}

interface Entry {
  tile: Tile | null;
  lastUse: number;
}

const MOST_REQUESTS = 3;
const MOST_TILES_PER_REQUEST = 128;
/** In spans or steps, of about 70 bytes each. */
const CAPACITY = 1_000_000;
const FINER_LEVELS_TRIED = 2;
const RETRY_AFTER_MS = 5000;

const nameOf = ({ uri, level, index }: TileKey): string => `${level} ${index} ${uri}`;
const weightOf = ({ tile }: Entry): number => 20 + (tile?.ts.length ?? 0);
const parentOf = (key: TileKey): TileKey => ({ uri: key.uri, level: key.level + 1, index: Math.floor(key.index / 2) });

export function childrenOf({ uri, level, index }: TileKey): TileKey[] {
  return [0, 1].map((half) => ({ uri, level: level - 1, index: index * 2 + half }));
}

export class TileCache {
  private readonly entries = new Map<string, Entry>();
  private readonly inFlight = new Set<string>();
  private readonly failures = new Map<string, { at: number; message: string }>();
  /* What this frame lacked, and what the next may. Nothing is queued past a frame, so nothing goes stale. */
  private readonly needed = new Map<string, TileKey>();
  private readonly likely = new Map<string, TileKey>();
  private readonly rootLevel: number;
  private requests = 0;
  private weight = 0;
  private frame = 0;
  private frameIsOpen = false;
  private lacking = false;

  constructor(
    private readonly engine: Pick<Engine, 'tiles'>,
    private readonly duration: Time,
    private readonly onChange: () => void,
    private readonly capacity = CAPACITY,
  ) {
    this.rootLevel = Math.max(0, Math.ceil(Math.log2((duration + 1) / TILE_BUCKETS)));
  }

  /** Whether the last frame lacked a tile that is yet to come. */
  get due(): boolean {
    return this.lacking;
  }

  /** The one tile that holds all of a track. */
  root(uri: string): TileKey {
    return { uri, level: this.rootLevel, index: 0 };
  }

  /** Why a track's last request failed, if it did. */
  failure(uri: string): string | undefined {
    return this.failures.get(uri)?.message;
  }

  /** Starts a frame, unless one is open. It ends, and its requests go out, once the running script has. */
  openFrame(): void {
    if (this.frameIsOpen) return;
    this.frameIsOpen = true;
    this.lacking = false;
    this.frame++;
    queueMicrotask(() => this.closeFrame());
  }

  /** The best that there is now for a view, in the order of time. */
  cover(uri: string, view: Range, nsPerBucket: number): Piece[] {
    this.openFrame();
    const level = Math.min(this.rootLevel, Math.max(0, Math.round(Math.log2(nsPerBucket))));
    const length = TILE_BUCKETS * 2 ** level;
    const first = Math.floor(Math.max(0, view.start) / length);
    const last = Math.floor(Math.min(this.duration, view.end) / length);
    const pieces: Piece[] = [];
    // With the root there is something to draw wherever the view goes next.
    this.want(this.root(uri), this.needed);
    for (let index = first; index <= last; index++) {
      const key = { uri, level, index };
      this.want(key, this.needed);
      this.addPieces(pieces, key, this.nearestAbove(key), FINER_LEVELS_TRIED);
    }
    if (first > 0) this.want({ uri, level, index: first - 1 }, this.likely);
    if ((last + 1) * length <= this.duration) this.want({ uri, level, index: last + 1 }, this.likely);
    return pieces;
  }

  /** For those that can wait. */
  async load(keys: TileKey[]): Promise<(Tile | null)[]> {
    const known = keys.map((key) => this.use(key));
    if (known.every((tile) => tile !== undefined)) return known;
    const tiles = await this.engine.tiles(keys);
    keys.forEach((key, at) => this.keep(key, tiles[at] ?? null));
    if (this.weight > this.capacity) this.evict();
    return tiles;
  }

  private use(key: TileKey): Tile | null | undefined {
    const entry = this.entries.get(nameOf(key));
    if (entry) entry.lastUse = this.frame;
    return entry?.tile;
  }

  private nearestAbove(key: TileKey): Piece | undefined {
    for (; key.level <= this.rootLevel; key = parentOf(key)) {
      const tile = this.use(key);
      const range = tileRange(key.level, key.index);
      if (tile) return { tile, origin: range.start, ...range };
    }
    return undefined;
  }

  private addPieces(pieces: Piece[], key: TileKey, coarser: Piece | undefined, levelsLeft: number): void {
    const { start, end } = tileRange(key.level, key.index);
    const own = this.use(key);
    if (!own && !coarser?.tile.exact && levelsLeft > 0 && key.level > 0) {
      for (const child of childrenOf(key)) this.addPieces(pieces, child, coarser, levelsLeft - 1);
      return;
    }
    const source = own ? { tile: own, origin: start } : coarser;
    if (!source) return;
    const previous = pieces.at(-1);
    if (previous?.tile === source.tile && previous.end === start) previous.end = end;
    else pieces.push({ tile: source.tile, origin: source.origin, start, end });
  }

  private want(key: TileKey, list: Map<string, TileKey>): void {
    if (this.nearestAbove(key)?.tile.exact) return;
    while (key.level < this.rootLevel && this.use(key) === null) key = parentOf(key);
    if (this.use(key) !== undefined) return;
    const failure = this.failures.get(key.uri);
    if (failure && performance.now() - failure.at < RETRY_AFTER_MS) return;
    if (list === this.needed) this.lacking = true;
    if (!this.inFlight.has(nameOf(key))) list.set(nameOf(key), key);
  }

  private closeFrame(): void {
    const isIdle = this.needed.size === 0 && this.requests === 0;
    const keys = [...(isIdle ? this.likely : this.needed).values()];
    while (keys.length > 0 && this.requests < MOST_REQUESTS) void this.request(keys.splice(0, MOST_TILES_PER_REQUEST));
    this.needed.clear();
    this.likely.clear();
    this.frameIsOpen = false;
  }

  private async request(keys: TileKey[]): Promise<void> {
    this.requests++;
    for (const key of keys) this.inFlight.add(nameOf(key));
    try {
      await this.load(keys);
      for (const { uri } of keys) this.failures.delete(uri);
    } catch (error) {
      const failure = { at: performance.now(), message: messageOf(error) };
      for (const { uri } of keys) this.failures.set(uri, failure);
    }
    for (const key of keys) this.inFlight.delete(nameOf(key));
    this.requests--;
    this.onChange();
  }

  private keep(key: TileKey, tile: Tile | null): void {
    if (this.entries.has(nameOf(key))) return;
    const entry = { tile, lastUse: this.frame };
    this.entries.set(nameOf(key), entry);
    this.weight += weightOf(entry);
  }

  /** Drops the longest unused, but nothing that is on the screen: that would be asked for again without end. */
  private evict(): void {
    for (const [name, entry] of [...this.entries].sort(([, a], [, b]) => a.lastUse - b.lastUse)) {
      if (this.weight <= this.capacity * 0.75 || entry.lastUse === this.frame) break;
      this.entries.delete(name);
      this.weight -= weightOf(entry);
    }
  }
}
