/* Which process, name or state has which colour. One for the page, so that the panes and the canvas agree. */
import { css, deepen, GRAPH, MUTED, STRONG, UNKNOWN } from './colours';

const ranks = new Map<string, number>();
const properties = new Map<string, string>();
let theme: 'light' | 'dark' = 'light';

export function nameColour(name: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return MUTED[theme][(hash >>> 0) % MUTED[theme].length] ?? 0;
}

/** A muted colour would vanish in a line of one pixel. */
export const thinNameColour = (name: string): number => deepen(nameColour(name), theme === 'dark' ? 0 : 255);

export function processColour(hue: string): number {
  if (hue === '') return UNKNOWN[theme];
  return STRONG[theme][ranks.get(hue) ?? -1] ?? nameColour(hue);
}

/** Sleep is most of a thread's time and the least of its interest, so it is faint. */
export function stateColour(state: string): number {
  const [blue = 0, orange = 0, green = 0, pink = 0] = STRONG[theme];
  if (state === 'Running') return green;
  if (state.startsWith('R')) return orange;
  if (state.startsWith('D')) return pink;
  if (state === 'T' || state === 't') return blue;
  return theme === 'dark' ? 0x20242c : 0xeef0f3;
}

export function frameColour(hue: string): number {
  return hue === 'Missed frame' ? (STRONG[theme][1] ?? 0) : UNKNOWN[theme];
}

export const graphColour = (): number => GRAPH[theme];

function publish(): void {
  for (const [hue, property] of properties) {
    document.documentElement.style.setProperty(property, css(processColour(hue)));
  }
}

/** A process's colour, for a style in the DOM. It follows the theme and the ranking by itself. */
export function colourOf(hue: string): string {
  let property = properties.get(hue);
  if (!property) {
    properties.set(hue, (property = `--hue-${properties.size}`));
    document.documentElement.style.setProperty(property, css(processColour(hue)));
  }
  return `var(${property})`;
}

/** Gives out the strong colours that are left, in this order. Returns whether any remain. */
export function rankProcesses(busiestFirst: string[]): boolean {
  for (const hue of busiestFirst) {
    if (hue !== '' && ranks.size < STRONG.light.length && !ranks.has(hue)) ranks.set(hue, ranks.size);
  }
  publish();
  return ranks.size < STRONG.light.length;
}

export function setPaletteTheme(dark: boolean): void {
  theme = dark ? 'dark' : 'light';
  publish();
}
