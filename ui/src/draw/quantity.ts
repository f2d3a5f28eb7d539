/* A counter's value as people read it: 587000 kHz is "587 MHz". */
import type { Track } from '../protocol';
import { formatDuration } from '../units';

const HERTZ = ['Hz', 'kHz', 'MHz', 'GHz', 'THz'];
const BYTES = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const COUNTS = ['', 'k', 'M', 'G', 'T', 'P', 'E'];
const NS_PER_UNIT = new Map([['ns', 1], ['us', 1e3], ['ms', 1e6]]);

const digits = (value: number): string => String(Number(value.toPrecision(4)));

function climb(value: number, factor: number, names: string[], step: number): [string, string] {
  for (; Math.abs(value) >= factor && step < names.length - 1; step++) value /= factor;
  return [digits(value), names[step] ?? ''];
}

export function formatQuantity(value: number, { kind, unit = '' }: Pick<Track, 'kind' | 'unit'>): string {
  if (kind === 'load') return `${Number((value * 100).toFixed(1))}%`;
  if (unit === '%') return `${digits(value)}%`;
  const hertz = HERTZ.findIndex((name) => name.toLowerCase() === unit.toLowerCase());
  if (hertz >= 0) return climb(value, 1000, HERTZ, hertz).join(' ');
  if (/^(B|bytes)(\/|$)/.test(unit)) return climb(value, 1024, BYTES, 0).join(' ') + unit.replace(/^(B|bytes)/, '');
  if (unit === 'jobs' && value === 1) return '1 job';
  const ns = NS_PER_UNIT.get(unit);
  if (ns) return formatDuration(value * ns);
  const number = Math.abs(value) < 10_000 ? digits(value) : climb(value, 1000, COUNTS, 0).join('');
  return `${number} ${unit}`.trim();
}
