/* What the painters draw with. It works in whole device pixels, so that edges are sharp at any pixel ratio. */
import type { Time, Track } from '../protocol';
import type { Band, Scale, Surface } from './surface';

const THEME_NAMES = [
  'font', 'page', 'line', 'text', 'quiet', 'accent', 'warning',
  'queued', 'runnable', 'running', 'preempted', 'signalled',
] as const;

export type Theme = Record<(typeof THEME_NAMES)[number], string>;

export function readTheme(): Theme {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(THEME_NAMES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()])) as Theme;
}

export interface Box {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

/* In CSS pixels. */
export const TRACK_PADDING = 3;
const ROW_HEIGHTS = { jobs: 22, slices: 18, sched: 18, states: 15, counter: 32, load: 26, marks: 15 };
const LOW_COUNTER_HEIGHT = 18;
const FONT_SIZE = 11;
const MOST_REMEMBERED_WIDTHS = 20_000;

/** Each engine has a queue and each CPU a frequency. At full height, they would push the rest off the screen. */
const isLow = ({ kind, unit, cpu }: Track): boolean => kind === 'counter' && (unit === 'jobs' || cpu !== undefined);

export const rowHeight = (track: Track): number => (isLow(track) ? LOW_COUNTER_HEIGHT : ROW_HEIGHTS[track.kind]);
export const hasValues = (track: Track): boolean => track.kind === 'counter' || track.kind === 'load';
export const rowCount = (track: Track): number => (hasValues(track) ? 1 : Math.max(1, track.depth));

export class Pen {
  readonly context: CanvasRenderingContext2D;
  readonly ratio: number;
  readonly scale: Scale;
  readonly width: number;
  readonly height: number;
  /** The thinnest line that is not faint. */
  readonly hair: number;
  private readonly textWidths = new Map<string, number>();
  private readonly hatches = new Map<string, CanvasPattern>();

  /** `before` is the last frame's pen, whose measurements may still hold. */
  constructor(
    surface: Pick<Surface, 'context' | 'pixelRatio' | 'scale' | 'height'>,
    readonly theme: Theme,
    before?: Pen,
  ) {
    this.context = surface.context;
    this.ratio = surface.pixelRatio;
    this.scale = surface.scale;
    this.width = Math.max(1, this.px(surface.scale.width));
    this.height = this.px(surface.height);
    this.hair = Math.max(1, Math.floor(this.ratio));
    if (before?.ratio === this.ratio && before.textWidths.size < MOST_REMEMBERED_WIDTHS) {
      this.textWidths = before.textWidths;
      this.hatches = before.hatches;
    }
  }

  /** Leaves the context as it found it. */
  draw(paint: () => void): void {
    const { context } = this;
    context.save();
    const { e, f } = context.getTransform();
    context.setTransform(1, 0, 0, 1, Math.round(e), Math.round(f));
    context.font = `${FONT_SIZE * this.ratio}px ${this.theme.font}`;
    context.textAlign = 'left';
    context.textBaseline = 'alphabetic';
    context.imageSmoothingEnabled = false;
    paint();
    context.restore();
  }

  /** Keeps off the part of a band that pinned tracks cover. */
  within({ top, covered }: Band, paint: () => void): void {
    if (!covered) return paint();
    this.context.save();
    this.context.beginPath();
    this.context.rect(0, this.px(top + covered), this.width, this.height);
    this.context.clip();
    paint();
    this.context.restore();
  }

  px(cssPixels: number): number {
    return Math.round(cssPixels * this.ratio);
  }

  x(ts: Time): number {
    return this.scale.x(ts) * this.ratio;
  }

  /** Held near the canvas: far coordinates lose their precision in it. */
  column(ts: Time): number {
    return Math.round(Math.min(this.width + 64, Math.max(-64, this.x(ts))));
  }

  /** All of a band that pinned tracks do not cover. */
  rowsOf({ top, height, covered = 0 }: Band): Pick<Box, 'top' | 'bottom'> {
    return { top: this.px(top + covered), bottom: this.px(top + height) };
  }

  /** A row of a band. In a collapsed group's heading, all rows are the same. */
  row(band: Band, depth: number): Pick<Box, 'top' | 'bottom'> {
    const pitch = Math.min(rowHeight(band.track), band.height - 2 * TRACK_PADDING);
    const top = band.top + Math.min(TRACK_PADDING + depth * pitch, band.height - TRACK_PADDING - pitch);
    return { top: this.px(top), bottom: this.px(top + pitch) - this.hair };
  }

  box(band: Band, depth: number, start: Time, end: Time): Box {
    const left = this.column(start);
    return { left, right: Math.max(left + this.hair, this.column(end)), ...this.row(band, depth) };
  }

  fill({ left, right, top, bottom }: Box, style: string | CanvasPattern, alpha = 1): void {
    this.context.fillStyle = style;
    this.context.globalAlpha = alpha;
    this.context.fillRect(left, top, right - left, bottom - top);
    this.context.globalAlpha = 1;
  }

  /** A line around the outside of a box. */
  frame({ left, right, top, bottom }: Box, style: string, thickness: number): void {
    this.context.strokeStyle = style;
    this.context.lineWidth = thickness;
    const half = thickness / 2;
    this.context.strokeRect(left - half, top - half, right - left + thickness, bottom - top + thickness);
  }

  /** Diagonal stripes, the sign for what was not measured. */
  hatch(box: Box, style: string, alpha: number): void {
    let pattern = this.hatches.get(style);
    if (!pattern) {
      const size = this.px(6);
      const cell = new OffscreenCanvas(size, size).getContext('2d');
      if (!cell) return;
      cell.fillStyle = style;
      for (let y = 0; y < size; y++) {
        for (let x = 0; x < this.px(2); x++) cell.fillRect((size - y + x) % size, y, 1, 1);
      }
      pattern = this.context.createPattern(cell.canvas, 'repeat') ?? undefined;
      if (!pattern) return;
      this.hatches.set(style, pattern);
    }
    this.fill(box, pattern, alpha);
  }

  measure(text: string): number {
    let width = this.textWidths.get(text);
    if (width === undefined) this.textWidths.set(text, (width = this.context.measureText(text).width));
    return width;
  }

  /** Writes at the left of what shows of a box, cut to fit, or not at all if too little would be left. */
  label(text: string, box: Box, style: string, ground?: string): void {
    const left = Math.max(0, box.left) + this.px(4);
    const room = Math.min(this.width, box.right) - left - this.px(2);
    const fitted = this.fit(text, room);
    if (!fitted) return;
    const right = Math.min(box.right - 1, left + Math.ceil(this.measure(fitted)) + this.px(2));
    const inset = this.px(4);
    if (ground) this.fill({ left: left - this.px(2), right, top: box.top + inset, bottom: box.bottom - inset }, ground);
    this.context.fillStyle = style;
    this.context.fillText(fitted, left, Math.round((box.top + box.bottom) / 2 + FONT_SIZE * this.ratio * 0.35));
  }

  /** Text on a patch of the page's colour, so that it reads over anything. */
  tag(text: string, left: number, top: number, style: string): void {
    const box = { left, right: left + this.tagWidth(text), top, bottom: top + this.px(13) };
    this.fill(box, this.theme.page, 0.8);
    this.label(text, box, style);
  }

  tagWidth(text: string): number {
    return Math.ceil(this.measure(text)) + this.px(8);
  }

  private fit(whole: string, room: number): string {
    const text = whole.slice(0, 400);
    if (this.measure(text) <= room) return text;
    let length = Math.floor((text.length * (room - this.measure('…'))) / this.measure(text));
    for (; length >= 3; length -= Math.ceil(length / 16)) {
      const cut = `${text.slice(0, length).replace(/[\s\ud800-\udbff]$/, '')}…`;
      if (this.measure(cut) <= room) return cut;
    }
    return '';
  }
}
