/* Times and numbers as people read them. */
import type { Time } from './protocol';

const TIME_UNITS = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
] as const;

/** To three digits, as in "5.14 ms". */
export function formatDuration(ns: Time): string {
  const rounded = Number(ns.toPrecision(3));
  const [size, unit] = TIME_UNITS.find(([least]) => Math.abs(rounded) >= least) ?? [1, 'ns'];
  return `${Number((rounded / size).toPrecision(3))} ${unit}`;
}

/** To the nanosecond, as in "1.204 331 000 s". */
export function formatTime(ts: Time): string {
  const digits = Math.abs(Math.round(ts)).toFixed(0).padStart(10, '0');
  return `${ts < 0 ? '−' : ''}${digits.slice(0, -9)}.${digits.slice(-9).replace(/(...)(?=.)/g, '$1 ')} s`;
}
