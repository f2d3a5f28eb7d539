/* All that the viewport needs of this folder. Positions are in the CSS pixels of the last Surface painted. */
import type { Engine } from '../engine';
import type { Place, Time, Track } from '../protocol';
import type { Store } from '../state';
import { findNeighbour } from './items';
import { rowCount, rowHeight, TRACK_PADDING } from './pen';
import type { Surface } from './surface';
import { TileCache } from './tile_cache';

export interface Point {
  x: number;
  y: number;
}

export class Painter {
  private readonly cache: TileCache;
  private pointer: Point | null = null;

  constructor(store: Store, engine: Engine, private readonly requestFrame: () => void) {
    this.cache = new TileCache(engine, store.outline.duration, requestFrame);
  }

  /** Whether the last frame lacked data that is yet to come. A frame is asked for when it does. */
  get busy(): boolean {
    return this.cache.due;
  }

  heightOf(track: Track): number {
    return rowCount(track) * rowHeight(track) + 2 * TRACK_PADDING;
  }

  /** Draws over the background and the grid. */
  paint(surface: Surface): void {
    for (const { track } of surface.bands) this.cache.cover(track.uri, surface.scale.view, surface.scale.nsPerPixel);
  }

  /** The bands are those of `outline.overview`, of any height. Call it in every frame. */
  paintOverview(surface: Omit<Surface, 'bandOf'>): void {
    for (const { track } of surface.bands) this.cache.cover(track.uri, surface.scale.view, surface.scale.nsPerPixel);
  }

  /** Null when the pointer has left, or is dragging. */
  hover(point: Point | null): void {
    if (point !== this.pointer) this.requestFrame();
    this.pointer = point;
  }

  itemAt(point: Point): Place | null {
    void point;
    return null;
  }

  neighbour(track: Track, from: Place | Time, step: 'next' | 'previous'): Promise<Place | null> {
    return findNeighbour(this.cache, track, from, step === 'next' ? 1 : -1);
  }
}
