/* Where the page gets its data: the server, or what an exported file holds. A failure rejects with an Error. */
import type { Details, ItemRef, Match, Outline, Range, Rows, Tile, TileKey, Time, Track } from './protocol';

export interface Engine {
  /** What an exported file leaves out, in a sentence for the user; null with a server, which has everything. */
  readonly limits: string | null;
  outline(): Promise<Outline>;
  /** Null for a tile that does not exist, or that was left out: a coarser one must do. */
  tiles(keys: TileKey[]): Promise<(Tile | null)[]>;
  details(item: ItemRef): Promise<Details>;
  search(text: string, step: 'next' | 'previous', from: ItemRef | Time): Promise<Match>;
  /** The JSON of `fenceline report`. */
  report(range: Range | null, signal?: AbortSignal): Promise<unknown>;
  query(sql: string, signal: AbortSignal): Promise<Rows>;
  trackFromQuery(sql: string, name: string, signal: AbortSignal): Promise<Track>;
}
