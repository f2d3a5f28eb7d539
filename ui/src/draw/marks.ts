/* Draws vblanks: ticks in their own track and, when they are few enough to help, lines through the GPUs' rows. */
import type { Group } from '../protocol';
import { eachSpan } from './items';
import type { Pen } from './pen';
import type { Band } from './surface';
import type { Piece } from './tile_cache';

/** In CSS pixels. */
const LEAST_LINE_SPACING = 14;

/** The uris of the tracks in GPUs' groups. */
export function gpuTracks(groups: Group[], inGpu = false): string[] {
  return groups.flatMap((group) => {
    const isGpu = inGpu || group.kind === 'gpu';
    return [...(isGpu ? group.tracks.map(({ uri }) => uri) : []), ...gpuTracks(group.groups, isGpu)];
  });
}

function columnsOf(pen: Pen, pieces: Piece[]): { left: number; right: number }[] {
  const columns: { left: number; right: number }[] = [];
  eachSpan(pieces, pen.scale.view.start, pen.scale.view.end, ({ ts, dur }) => {
    const left = pen.column(ts);
    columns.push({ left, right: Math.max(left + pen.hair, pen.column(ts + dur)) });
  });
  return columns;
}

export function paintMarks(pen: Pen, band: Band, pieces: Piece[]): void {
  const columns = columnsOf(pen, pieces);
  const alpha = columns.length * pen.px(4) > pen.width ? 0.45 : 1;
  for (const column of columns) pen.fill({ ...column, ...pen.row(band, 0) }, pen.theme.quiet, alpha);
}

/** Returns whether there were any in view. */
export function paintMarkLines(pen: Pen, through: Band[], pieces: Piece[]): boolean {
  const columns = columnsOf(pen, pieces);
  const extent = (columns.at(-1)?.right ?? 0) - (columns[0]?.left ?? 0);
  if ((columns.length - 1) * pen.px(LEAST_LINE_SPACING) > extent) return true;
  for (const band of through) {
    const rows = pen.rowsOf(band);
    for (const column of columns) pen.fill({ ...column, ...rows }, pen.theme.quiet, 0.35);
  }
  return columns.length > 0;
}
