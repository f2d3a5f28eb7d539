/* All that the viewport needs of this folder. Positions are in the CSS pixels of the last Surface painted. */
import type { Engine } from '../engine';
import { tracksOf, type Place, type Time, type Track } from '../protocol';
import type { Store } from '../state';
import { Bitmap } from './bitmap';
import { findNeighbour, placeOf, spanNear, stepAt, type Span, type Step } from './items';
import { lossesAt, paintLosses, type Loss } from './lost';
import { gpuTracks, paintMarkLines, paintMarks } from './marks';
import { setPaletteTheme } from './palette';
import { hasValues, Pen, readTheme, rowCount, rowHeight, TRACK_PADDING, type Theme } from './pen';
import { rankBusiest } from './ranking';
import { itemBox, lifeBoxes, paintSelection } from './selection';
import { INSTANT_RADIUS, SpanPainter } from './spans';
import type { Band, Surface } from './surface';
import { TileCache, type Piece } from './tile_cache';
import { describeLosses, describePhase, describeSpan, describeStep, Tooltip, type Line } from './tooltip';
import { paintScale, paintValues, valueScale } from './values';

export interface Point {
  x: number;
  y: number;
}

/** What the last frame drew, so that the pointer finds just what the user sees. */
interface Frame {
  surface: Surface;
  pen: Pen;
  pieces: Map<Band, Piece[]>;
}

interface Hit {
  band: Band;
  item: Span | Step | undefined;
}

export class Painter {
  private readonly cache: TileCache;
  private readonly spans = new SpanPainter();
  private readonly graph = new Bitmap();
  private readonly overviewGraph = new Bitmap();
  private readonly tooltip = new Tooltip();
  private readonly losses: Loss[];
  private readonly gpuUris: Set<string>;
  private readonly markTracks: Track[];
  private theme: Theme | undefined;
  private frame: Frame | undefined;
  private pointer: Point | null = null;
  private isRanking = true;

  constructor(
    private readonly store: Store,
    engine: Engine,
    private readonly requestFrame: () => void,
  ) {
    const { outline } = store;
    const tracks = tracksOf(outline.groups);
    this.cache = new TileCache(engine, outline.duration, requestFrame);
    this.losses = [...outline.lost].sort((a, b) => a.start - b.start);
    this.gpuUris = new Set(gpuTracks(outline.groups));
    this.markTracks = tracks.filter(({ kind }) => kind === 'marks');
    store.watch(['dark'], ({ dark }) => {
      setPaletteTheme(dark);
      this.theme = undefined;
    });
    store.watch(['dark', 'search', 'selected', 'details'], () => queueMicrotask(requestFrame));
    // Unranked processes still have colours, and the tracks themselves say if the engine fails.
    const ranked = (): void => {
      this.isRanking = false;
      requestFrame();
    };
    rankBusiest(this.cache, tracks, requestFrame).then(ranked, ranked);
  }

  /** Whether the last frame lacked data that is yet to come. A frame is asked for when it does. */
  get busy(): boolean {
    return this.cache.due || this.isRanking;
  }

  heightOf(track: Track): number {
    return rowCount(track) * rowHeight(track) + 2 * TRACK_PADDING;
  }

  /** Draws over the background and the grid. */
  paint(surface: Surface): void {
    this.cache.openFrame();
    const pen = this.penFor(surface);
    const pieces = new Map(surface.bands.map((band) => [band, this.cover(pen, band.track)]));
    const frame = (this.frame = { surface, pen, pieces });
    const { selected, details } = this.store.state;
    pen.draw(() => {
      this.paintVblankLines(frame);
      for (const [band, its] of pieces) pen.within(band, () => this.paintBand(pen, band, its));
      paintLosses(pen, surface.bands, this.losses);
      this.paintHover(frame);
      if (selected && details) paintSelection(pen, surface, details);
    });
  }

  /** The bands are those of `outline.overview`, of any height. Call it in every frame. */
  paintOverview(surface: Omit<Surface, 'bandOf'>): void {
    const pen = this.penFor(surface);
    pen.draw(() => {
      for (const band of surface.bands) {
        paintValues(pen, this.overviewGraph, band, this.cover(pen, band.track), this.duration);
      }
      paintLosses(pen, surface.bands, this.losses);
    });
  }

  /** Null when the pointer has left, or is dragging. */
  hover(point: Point | null): void {
    if (point !== this.pointer) this.requestFrame();
    this.pointer = point;
  }

  itemAt(point: Point): Place | null {
    if (!this.frame) return null;
    if (this.phaseAt(this.frame, point)) return this.store.state.details?.place ?? null;
    const hit = this.hitAt(this.frame, point);
    return hit?.item ? placeOf(hit.band.track, hit.item) : null;
  }

  neighbour(track: Track, from: Place | Time, step: 'next' | 'previous'): Promise<Place | null> {
    return findNeighbour(this.cache, track, from, step === 'next' ? 1 : -1);
  }

  private get duration(): Time {
    return this.store.outline.duration;
  }

  private penFor(surface: Omit<Surface, 'bandOf'>): Pen {
    return new Pen(surface, (this.theme ??= readTheme()), this.frame?.pen);
  }

  private cover({ scale }: Pen, track: Track): Piece[] {
    return this.cache.cover(track.uri, scale.view, scale.nsPerPixel);
  }

  private paintBand(pen: Pen, band: Band, pieces: Piece[]): void {
    if (hasValues(band.track)) {
      paintValues(pen, this.graph, band, pieces, this.duration);
      paintScale(pen, band, pieces);
    } else if (band.track.kind === 'marks') paintMarks(pen, band, pieces);
    else this.spans.paint(pen, band, pieces, this.store.state.search);
    const failure = this.cache.failure(band.track.uri);
    if (failure === undefined) return;
    const text = `Could not load: ${failure}`;
    pen.tag(text, Math.max(0, pen.width - pen.tagWidth(text)), pen.row(band, 0).top, pen.theme.warning);
  }

  /** Those of one display for each machine: lines of two rates would only confuse. */
  private paintVblankLines({ pen, surface }: Frame): void {
    const done = new Set<number>();
    for (const marks of this.markTracks) {
      const through = surface.bands.filter(({ track }) => {
        return track.machine === marks.machine && track.kind !== 'marks' && this.gpuUris.has(track.uri);
      });
      if (through.length === 0 || done.has(marks.machine)) continue;
      if (paintMarkLines(pen, through, this.cover(pen, marks))) done.add(marks.machine);
    }
  }

  private hitAt({ surface, pieces }: Frame, { x, y }: Point): Hit | undefined {
    const band = surface.bands.find(({ top, height, covered = 0 }) => y >= top + covered && y < top + height);
    if (!band) return undefined;
    const { track } = band;
    const [ts, its] = [surface.scale.time(x), pieces.get(band) ?? []];
    if (hasValues(track)) return { band, item: stepAt(its, ts, this.duration) };
    const row = Math.floor((y - band.top - TRACK_PADDING) / rowHeight(track));
    const depth = Math.min(rowCount(track) - 1, Math.max(0, row));
    return { band, item: spanNear(its, depth, ts, INSTANT_RADIUS * surface.scale.nsPerPixel) };
  }

  private phaseAt({ pen, surface }: Frame, point: Point) {
    const { selected, details } = this.store.state;
    const [x, y] = [point.x * pen.ratio, point.y * pen.ratio];
    const phases = selected && details ? lifeBoxes(pen, surface, details) : [];
    return phases.find(({ box }) => x >= box.left && x < box.right && y >= box.top && y < box.bottom)?.phase;
  }

  private paintHover(frame: Frame): void {
    const { pointer } = this;
    const phase = pointer && this.phaseAt(frame, pointer);
    const lines = phase ? describePhase(phase) : pointer ? this.highlight(frame, pointer) : [];
    if (!pointer || lines.length === 0) return this.tooltip.hide();
    const { context, ratio } = frame.pen;
    const { left, top } = context.canvas.getBoundingClientRect();
    const { e, f } = context.getTransform();
    this.tooltip.show(lines, left + e / ratio + pointer.x, top + f / ratio + pointer.y);
  }

  /** Marks what is at a point, and says what it is. */
  private highlight(frame: Frame, point: Point): Line[] {
    const hit = this.hitAt(frame, point);
    if (!hit) return [];
    const { pen, surface: { scale } } = frame;
    const { band, item } = hit;
    const losses = describeLosses(lossesAt(this.losses, band.track, scale.time(point.x), 2 * scale.nsPerPixel));
    if (!item) return losses;
    if ('hue' in item) {
      pen.frame(itemBox(pen, band, item), pen.theme.text, pen.hair);
      return [...describeSpan(band.track, item), ...losses];
    }
    const [x, y] = [pen.px(point.x), valueScale(pen, band, frame.pieces.get(band) ?? []).y(item.value)];
    const reach = pen.px(2);
    pen.fill({ left: x - reach, right: x + reach + 1, top: y - reach, bottom: y + reach + 1 }, pen.theme.text);
    return [...describeStep(band.track, item), ...losses];
  }
}
