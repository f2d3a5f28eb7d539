/* Draws the selected item: its frame, a job's life under it, the chain that held it up, and its arrows. */
import type { Anchor, Arrow, Details, Phase, Why } from '../protocol';
import { formatDuration } from '../units';
import { INSTANT_RADIUS } from './spans';
import type { Item } from './items';
import { hasValues, rowCount, type Box, type Pen } from './pen';
import type { Band, Surface } from './surface';

/* In CSS pixels. */
const LIFE_HEIGHT = 16;
const LIFE_GAP = 4;
export const LIFE_ROOM = LIFE_GAP + LIFE_HEIGHT;
const ARROWHEAD = 7;

/* Faint, so that a job keeps the colour of its process. */
const CHAIN_OPACITY = 0.06;

type Rows = Pick<Box, 'top' | 'bottom'> | undefined;

export function itemBox(pen: Pen, band: Band, { ts, dur, depth }: Item): Box {
  const box = pen.box(band, depth, ts, ts + dur);
  const reach = dur === 0 && !hasValues(band.track) ? pen.px(INSTANT_RADIUS) : 0;
  const gap = box.right - box.left < pen.px(3) ? pen.px(1) : 0;
  return { ...box, left: box.left - (reach || gap), right: box.right + (reach || gap) };
}

/** Where each phase of a job's life is drawn: in a bar under its engine's jobs. */
export function lifeBoxes(pen: Pen, surface: Surface, { place, life }: Details): { phase: Phase; box: Box }[] {
  const band = surface.bandOf(place.uri);
  if (!band) return [];
  const top = pen.row(band, rowCount(band.track) - 1).bottom + pen.px(LIFE_GAP);
  const rows = { top, bottom: top + pen.px(LIFE_HEIGHT) };
  return life.map((phase) => ({ phase, box: { ...pen.box(band, 0, phase.start, phase.end), ...rows } }));
}

export function paintSelection(pen: Pen, surface: Surface, details: Details): void {
  const { place } = details;
  const band = surface.bandOf(place.uri);
  const phases = lifeBoxes(pen, surface, details);
  const lifeRows = phases[0]?.box;
  const rowsOf = (anchor: Anchor, isOnLife: boolean): Rows => {
    if (lifeRows && isOnLife && anchor.uri === place.uri) return lifeRows;
    const home = surface.bandOf(anchor.uri);
    return home && pen.row(home, anchor.depth);
  };

  paintChain(pen, surface, details.why?.chain ?? []);
  if (band) pen.frame(itemBox(pen, band, place), pen.theme.text, pen.px(2));
  paintLife(pen, phases);
  for (const arrow of details.arrows) {
    const leaves = arrow.kind === 'wake' || arrow.to.uri !== place.uri;
    // Submission begins a job's life, so that is where its arrow lands.
    const born = arrow.kind === 'submit' ? details.life[0]?.start : undefined;
    const to = born === undefined ? arrow.to : { ...arrow.to, ts: Math.max(born, arrow.from.ts) };
    paintArrow(pen, { ...arrow, to }, rowsOf(arrow.from, leaves), rowsOf(to, arrow.kind === 'submit'));
  }
}

function paintChain(pen: Pen, surface: Surface, chain: Why['chain']): void {
  for (const { uri, depth, start, end } of chain) {
    const band = surface.bandOf(uri);
    if (!band) continue;
    const box = pen.box(band, depth, start, end);
    pen.fill(box, pen.theme.accent, CHAIN_OPACITY);
    pen.frame(box, pen.theme.accent, pen.px(2));
  }
}

function paintLife(pen: Pen, phases: { phase: Phase; box: Box }[]): void {
  const first = phases[0]?.box;
  if (!first) return;
  const bar = { ...first, right: Math.max(...phases.map(({ box }) => box.right)) };
  if (bar.right < 0 || bar.left > pen.width) return;
  pen.frame(bar, pen.theme.page, pen.px(2));
  pen.fill(bar, pen.theme.page);
  const unlabelled: { phase: Phase; text: string }[] = [];
  for (const { phase, box } of phases) {
    pen.fill(box, pen.theme[phase.kind]);
    const text = `${phase.kind} ${phase.inferred ? '≈ ' : ''}${formatDuration(phase.end - phase.start)}`;
    const room = Math.min(pen.width, box.right) - Math.max(0, box.left);
    const fits = pen.tagWidth(text) <= room;
    const textEnd = Math.max(0, box.left) + (fits ? pen.tagWidth(text) : 0);
    if (phase.inferred && room > 0) pen.hatch({ ...box, left: textEnd }, '#fff', 0.4);
    if (fits) pen.label(text, box, '#000');
    else if (room > 0) unlabelled.push({ phase, text });
  }
  paintKey(pen, bar, unlabelled.slice(0, 6));
}

/** Phases too short for their labels are named beside the bar, or else under it. */
function paintKey(pen: Pen, bar: Box, entries: { phase: Phase; text: string }[]): void {
  if (entries.length === 0) return;
  const [swatch, gap] = [pen.px(8), pen.px(4)];
  const width = entries.reduce((sum, { text }) => sum + swatch + pen.tagWidth(text), gap);
  const isBeside = bar.right + 2 * gap + width <= pen.width;
  const top = isBeside ? bar.top : bar.bottom + gap;
  const bottom = top + bar.bottom - bar.top;
  let left = isBeside ? bar.right + 2 * gap : Math.max(0, Math.min(pen.width, bar.right) - width - gap);
  const card = { left, right: left + width, top, bottom };
  pen.fill(card, pen.theme.page);
  pen.frame(card, pen.theme.line, pen.hair);
  left += gap;
  for (const { phase, text } of entries) {
    const right = left + swatch + pen.tagWidth(text);
    pen.fill({ left, right: left + swatch, top: top + gap, bottom: bottom - gap }, pen.theme[phase.kind]);
    pen.label(text, { left: left + swatch, right, top, bottom }, pen.theme.text);
    left = right;
  }
}

/** An end that is off the screen is drawn at the edge that it lies beyond; one that is filtered out, not at all. */
function paintArrow(pen: Pen, arrow: Arrow, fromRows: Rows, toRows: Rows): void {
  if (!fromRows || !toRows) return;
  const [x0, x1] = [pen.column(arrow.from.ts) + 0.5, pen.column(arrow.to.ts) + 0.5];
  const middle = (rows: NonNullable<Rows>): number => (rows.top + rows.bottom) / 2;
  const heading = Math.sign(middle(toRows) - middle(fromRows));
  const fromY = heading > 0 ? fromRows.bottom : heading < 0 ? fromRows.top : middle(fromRows);
  const toY = heading > 0 ? toRows.top : heading < 0 ? toRows.bottom : middle(toRows);
  if (Math.max(x0, x1) < 0 || Math.min(x0, x1) > pen.width) return;
  if (Math.max(fromY, toY) < 0 || Math.min(fromY, toY) > pen.height) return;
  const onScreen = (y: number): number => Math.min(pen.height, Math.max(0, y));
  const [y0, y1] = [onScreen(fromY), onScreen(toY)];

  const head = pen.px(ARROWHEAD);
  const isSteep = Math.abs(y1 - y0) > 2 * head || Math.abs(x1 - x0) < head;
  const [dx, dy] = isSteep ? [0, heading || 1] : [Math.sign(x1 - x0), 0];
  const [baseX, baseY] = [x1 - dx * head, y1 - dy * head];
  const [pullX, pullY] = [Math.abs(dx) * (baseX - x0) / 2, Math.abs(dy) * (baseY - y0) / 2];
  const line = new Path2D();
  line.moveTo(x0, y0);
  line.bezierCurveTo(x0 + pullX, y0 + pullY, baseX - pullX, baseY - pullY, baseX, baseY);
  const ends = new Path2D();
  ends.moveTo(x1, y1);
  ends.lineTo(baseX + (dy * head) / 2, baseY + (dx * head) / 2);
  ends.lineTo(baseX - (dy * head) / 2, baseY - (dx * head) / 2);
  ends.closePath();
  ends.moveTo(x0, y0);
  if (y0 === fromY) ends.arc(x0, y0, head / 3, 0, 2 * Math.PI);

  const { context, theme } = pen;
  const colour = arrow.kind === 'needs' ? theme.warning : arrow.kind === 'wake' ? theme.accent : theme.text;
  context.strokeStyle = theme.page;
  context.lineWidth = 3.5 * pen.ratio;
  context.stroke(line);
  context.lineWidth = 2 * pen.ratio;
  context.stroke(ends);
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = 1.5 * pen.ratio;
  context.stroke(line);
  context.fill(ends);
}
