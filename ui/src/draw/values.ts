/* Draws counters and loads: steps, with a band from the least to the greatest where a pixel holds several. */
import type { Time } from '../protocol';
import { pixelOf, type Bitmap } from './bitmap';
import { boundsOf, eachStep } from './items';
import { graphColour } from './palette';
import { TRACK_PADDING, type Pen } from './pen';
import { formatQuantity } from './quantity';
import type { Band } from './surface';
import type { Piece } from './tile_cache';

/** A run of pixel columns that look alike, as heights on the canvas. */
interface Run {
  left: number;
  right: number;
  mean: number;
  high: number;
  low: number;
}

/** The scale holds zero and all of the track, so that it does not jump as the view moves. */
export function valueScale(pen: Pen, band: Band, pieces: Piece[]) {
  const [least, greatest] = band.track.kind === 'load' ? [0, 1] : (boundsOf(pieces) ?? [0, 0]);
  const [min, max] = [Math.min(0, least), Math.max(0, greatest)];
  const padding = Math.min(TRACK_PADDING, band.height / 10);
  const top = pen.px(band.top + padding);
  const bottom = pen.px(band.top + band.height - padding) - pen.hair;
  const y = (value: number): number => Math.round(bottom - ((value - min) / (max - min || 1)) * (bottom - top));
  return { min, max, top, bottom, y };
}

function runsOf(pen: Pen, pieces: Piece[], limit: Time, y: (value: number) => number): Run[] {
  const runs: Run[] = [];
  let column = { x: -Infinity, weight: 0, sum: 0, min: Infinity, max: -Infinity };

  function addRun(left: number, right: number, mean: number, min: number, max: number): void {
    const run = { left, right, mean: y(mean), high: y(max), low: y(min) };
    const last = runs.at(-1);
    if (last?.right === left && last.mean === run.mean && last.high === run.high && last.low === run.low) {
      last.right = right;
    } else runs.push(run);
  }

  function moveTo(x: number): void {
    if (x === column.x) return;
    if (column.weight > 0) addRun(column.x, column.x + 1, column.sum / column.weight, column.min, column.max);
    column = { x, weight: 0, sum: 0, min: Infinity, max: -Infinity };
  }

  eachStep(pieces, pen.scale.view.start, pen.scale.view.end, limit, ({ ts, dur, value, min, max }) => {
    const [left, right] = [Math.max(0, pen.x(ts)), Math.min(pen.width, pen.x(ts + dur))];
    const share = (x: number, weight: number): void => {
      moveTo(x);
      column.weight += weight;
      column.sum += weight * value;
      column.min = Math.min(column.min, min);
      column.max = Math.max(column.max, max);
    };
    const [first, last] = [Math.floor(left), Math.floor(right)];
    share(first, Math.max(1e-6, Math.min(right, first + 1) - left));
    if (last > first + 1) {
      moveTo(last);
      addRun(first + 1, last, value, min, max);
    }
    if (last > first && right > last) share(last, right - last);
  });
  moveTo(Infinity);
  return runs;
}

export function paintValues(pen: Pen, bitmap: Bitmap, band: Band, pieces: Piece[], limit: Time): void {
  const { width, hair } = pen;
  const { top, bottom, y } = valueScale(pen, band, pieces);
  const height = bottom + hair - top;
  const runs = runsOf(pen, pieces, limit, (value) => y(value) - top);
  if (runs.length === 0 || height <= 0) return;
  bitmap.reset(width, height);
  const zero = y(0) - top;
  const shade = (alpha: number): number => pixelOf(graphColour(), alpha);
  const [area, aboveMean, belowMean] = [shade(0.16), shade(0.3), shade(0.6)];
  const [line, load] = [shade(0.95), shade(0.5)];
  for (const { left, right, mean, high, low } of runs) {
    // A load's least and greatest are nearly always 0 and 1, which says nothing.
    if (band.track.kind === 'load') {
      bitmap.fill(left, right, mean, zero + hair, load);
      continue;
    }
    bitmap.fill(left, right, zero, high, area);
    bitmap.fill(left, right, low + hair, zero + hair, area);
    bitmap.fill(left, right, high, mean, aboveMean);
    bitmap.fill(left, right, mean, low + hair, low - high > 2 * hair ? belowMean : line);
  }
  pen.context.drawImage(bitmap.finish(), 0, 0, width, height, 0, top, width, height);
}

/** The ends of the scale, at the left. */
export function paintScale(pen: Pen, band: Band, pieces: Piece[]): void {
  if (pieces.length === 0) return;
  const { min, max, top } = valueScale(pen, band, pieces);
  // One number by itself would be taken for the value.
  const lower = min < 0 ? `${formatQuantity(min, band.track)} to ` : max > 0 ? '0–' : '';
  pen.tag(lower + formatQuantity(max, band.track), 0, top - pen.px(2), pen.theme.quiet);
}
