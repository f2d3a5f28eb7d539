/* Figures and names as the panes show them. What the trace does not show is a dash, never 0. */
import { formatQuantity } from '../draw/quantity';
import { formatDuration } from '../units';

export const UNKNOWN = '–';

export type Figure = number | null | undefined;

export function duration(ns: Figure): string {
  return ns == null ? UNKNOWN : formatDuration(ns);
}

export function count(value: Figure): string {
  return value == null ? UNKNOWN : value.toLocaleString('en');
}

export function plural(value: number, noun: string, nouns = `${noun}s`): string {
  return `${count(value)} ${value === 1 ? noun : nouns}`;
}

/** Only nothing is "0%", and only the whole is "100%". */
export function share(part: Figure, whole: number): string {
  if (part == null || whole <= 0) return UNKNOWN;
  const percent = (100 * part) / whole;
  if (part === 0 || part === whole) return `${percent}%`;
  if (percent < 0.05) return '<0.1%';
  return percent >= 99.95 && percent < 100 ? '>99.9%' : `${percent.toFixed(1)}%`;
}

export function quantity(value: Figure, unit: string | null): string {
  return value == null ? UNKNOWN : visible(formatQuantity(value, { kind: 'counter', unit: unit ?? '' }));
}

export function megahertz(khz: number): string {
  return `${Math.round(khz / 1000)} MHz`;
}

/** Spells out control characters, which would be invisible or would turn the text around them. */
export function visible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

/** A process's name without the folders of its program. */
export function programOf(name: string | null): string | undefined {
  return name?.replace(/^\/\S*\/(?=\S)/, '');
}
