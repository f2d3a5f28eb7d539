/* Shades the stretches in which events were lost. */
import type { Outline, Time, Track } from '../protocol';
import type { Pen } from './pen';
import type { Band } from './surface';

export type Loss = Outline['lost'][number];

/** What one CPU lost may belong to any thread or GPU, but not to another CPU. */
function affects(loss: Loss, track: Track): boolean {
  return loss.machine === track.machine && (loss.cpu === undefined || (track.cpu ?? loss.cpu) === loss.cpu);
}

export function lossesAt(losses: Loss[], track: Track, ts: Time, slack: Time): Loss[] {
  return losses.filter((loss) => affects(loss, track) && loss.start - slack <= ts && ts <= loss.end + slack);
}

/** `losses` are in the order of their starts. */
export function paintLosses(pen: Pen, bands: Band[], losses: Loss[]): void {
  const { start, end } = pen.scale.view;
  const inView = losses.filter((loss) => loss.end >= start && loss.start <= end);
  for (const band of inView.length > 0 ? bands : []) {
    const affecting = inView.filter((loss) => affects(loss, band.track));
    const isCertain = (loss: Loss): boolean => loss.cpu === undefined || band.track.cpu !== undefined;
    shade(pen, band, affecting.filter(isCertain), 0.18);
    shade(pen, band, affecting.filter((loss) => !isCertain(loss)), 0.08);
  }
}

function shade(pen: Pen, band: Band, losses: Loss[], alpha: number): void {
  const rows = pen.rowsOf(band);
  let reached = -Infinity;
  for (const loss of losses) {
    const left = Math.max(reached, pen.column(loss.start));
    const right = Math.max(pen.column(loss.start) + pen.px(2), pen.column(loss.end));
    if (right <= left) continue;
    pen.fill({ left, right, ...rows }, pen.theme.warning, alpha);
    reached = right;
  }
}
