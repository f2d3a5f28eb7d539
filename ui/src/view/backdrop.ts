/* What lies under the tracks: the grid, the headings' stripes and the lines between rows. */
import type { SharpCanvas } from './canvas';
import type { Ticks } from './ticks';
import type { TrackList } from './track_list';

export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function paintBackdrop(canvas: SharpCanvas, list: TrackList, ticks: Ticks): void {
  const [grid, panel, line] = [themeColour('grid'), themeColour('panel'), themeColour('line')];
  const { heldHeight } = list;
  canvas.clear(themeColour('page'));
  for (const { x } of ticks.marks) canvas.fill(grid, x, 0, 0, canvas.height);
  for (const row of list.visible()) {
    const top = Math.max(list.topOf(row), row.top < heldHeight ? 0 : heldHeight);
    const bottom = list.topOf(row) + row.height;
    if (row.group) canvas.fill(panel, 0, top, canvas.width, bottom - top);
    canvas.fill(grid, 0, bottom - 1, canvas.width, 1);
  }
  if (heldHeight) canvas.fill(line, 0, heldHeight - 2, canvas.width, 2);
}
