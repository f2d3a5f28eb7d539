/* Round times to mark on an axis, and their labels. */
import type { Scale } from '../draw/surface';
import type { Time } from '../protocol';

const LEAST_SPACING = 84;
const UNITS = [
  [1, 'ns'],
  [1e3, 'µs'],
  [1e6, 'ms'],
  [1e9, 's'],
] as const;

export interface Ticks {
  /** What the labels count from, so that they stay short at any zoom. */
  base: Time;
  marks: { x: number; label: string }[];
}

export function ticksOf(scale: Scale): Ticks {
  const least = Math.max(1, scale.nsPerPixel * LEAST_SPACING);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  const [size, unit] = UNITS.find(([size]) => step < size * 100) ?? UNITS[3];
  const base = unit === 's' ? 0 : Math.floor(scale.view.start / (size * 1000)) * size * 1000;
  const decimals = step < size ? 1 : 0;
  const marks = [];
  for (let count = Math.ceil(scale.view.start / step); count * step < scale.view.end; count++) {
    const label = `${base ? '+' : ''}${((count * step - base) / size).toFixed(decimals)} ${unit}`;
    marks.push({ x: scale.x(count * step), label });
  }
  return { base, marks };
}
