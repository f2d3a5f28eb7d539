/* How times and tracks map to the canvas, in CSS pixels. The viewport decides it; the painters obey. */
import type { Range, Time, Track } from '../protocol';

export class Scale {
  readonly nsPerPixel: number;

  constructor(
    readonly view: Range,
    readonly width: number,
  ) {
    this.nsPerPixel = (view.end - view.start) / width;
  }

  x(ts: Time): number {
    return (ts - this.view.start) / this.nsPerPixel;
  }

  time(x: number): Time {
    return this.view.start + x * this.nsPerPixel;
  }
}

/** A track's stripe of the canvas. */
export interface Band {
  track: Track;
  top: number;
  height: number;
  /** How much of it, from its top, has scrolled under the pinned tracks. */
  covered?: number;
}

export interface Surface {
  /** Already scaled by `pixelRatio`. */
  context: CanvasRenderingContext2D;
  pixelRatio: number;
  scale: Scale;
  height: number;
  /** The tracks that are on the screen, from the top. */
  bands: Band[];
  /** Where a track is, even off the screen; that of its group's heading if collapsed; undefined if filtered out. */
  bandOf(uri: string): Band | undefined;
}
