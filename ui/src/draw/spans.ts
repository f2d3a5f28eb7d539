/* Draws jobs, slices, scheduling and thread states. */
import { ownerName, SpanFlag, type Track } from '../protocol';
import { stateInWords } from '../words';
import { css, isDark } from './colours';
import { eachSpan, type Span } from './items';
import { frameColour, nameColour, processColour, stateColour, thinNameColour } from './palette';
import { rowCount, rowHeight, type Box, type Pen } from './pen';
import { Strip } from './strip';
import type { Band } from './surface';
import type { Piece } from './tile_cache';

/* In CSS pixels. */
const NARROWEST_BLOCK = 3;
const NARROWEST_LABEL = 18;
export const INSTANT_RADIUS = 4;

const OPACITY_OF_NO_MATCH = 0.2;
const OPACITY_AT_UNKNOWN_END = 0.1;

function hueColour(track: Track, hue: string): number {
  if (track.kind === 'states') return stateColour(hue);
  if (track.table === 'frame') return frameColour(hue);
  return track.kind === 'slices' ? nameColour(hue) : processColour(hue);
}

function remembered<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    let value = known.get(text);
    if (value === undefined) known.set(text, (value = compute(text)));
    return value;
  };
}

/** A span that is wide enough for edges and marks of its own. */
interface Block {
  span: Span;
  box: Box;
  colour: number;
  opacity: number;
}

export class SpanPainter {
  private readonly strip = new Strip();

  paint(pen: Pen, band: Band, pieces: Piece[], search: string): void {
    const { track } = band;
    const firstRow = Math.max(0, Math.floor(-band.top / rowHeight(track)) - 1);
    const endRow = Math.min(rowCount(track), Math.ceil((pen.height / pen.ratio - band.top) / rowHeight(track)));
    if (endRow <= firstRow) return;
    const colourOf = remembered((hue) => hueColour(track, hue));
    const thinColourOf = track.kind === 'slices' && track.table !== 'frame' ? remembered(thinNameColour) : colourOf;
    const sought = search.trim().toLowerCase();
    const matches = remembered((text) => text.toLowerCase().includes(sought));
    const ownerMatches = remembered((hue) => matches(ownerName(hue)));
    const isAllSought = !sought || (track.kind === 'jobs' && matches(track.name));
    const blocks: Block[] = [];
    const instants: Block[] = [];
    let isEmpty = true;

    this.strip.reset(pen.width, endRow - firstRow);
    eachSpan(pieces, pen.scale.view.start, pen.scale.view.end, (span) => {
      if (span.depth < firstRow || span.depth >= endRow) return;
      isEmpty = false;
      const row = span.depth - firstRow;
      const opacity = isAllSought || matches(span.name) || ownerMatches(span.hue) ? 1 : OPACITY_OF_NO_MATCH;
      const [left, right] = [pen.x(span.ts), pen.x(span.ts + span.dur)];
      const isInstant = span.dur === 0 && (track.kind === 'slices' || track.kind === 'jobs');
      if (!isInstant && (span.count > 1 || right - left < NARROWEST_BLOCK * pen.ratio)) {
        const density = span.count > 1 && span.dur > 0 ? span.busy / span.dur : 1;
        this.strip.add(row, left, right, density, thinColourOf(span.hue), opacity);
        return;
      }
      const box = pen.box(band, span.depth, span.ts, span.ts + span.dur);
      const block = { span, box, opacity, colour: (isInstant ? thinColourOf : colourOf)(span.hue) };
      (isInstant ? instants : blocks).push(block);
      if (!isInstant) this.addBlock(pen, row, block);
    });
    if (isEmpty) return;
    // A CPU is speckled with short runs, which would drown the picture; a lone short job is worth seeing.
    this.strip.paint(pen, track.kind === 'sched' ? 0.25 : 0.45, (row) => pen.row(band, firstRow + row));
    for (const block of blocks) decorate(pen, track, block, !!sought);
    paintInstants(pen, instants);
  }

  private addBlock(pen: Pen, row: number, { span, box, colour, opacity }: Block): void {
    if (span.flags & SpanFlag.Unfinished) {
      // The fade spans what is on the screen, so that it shows at any zoom.
      const [left, right] = [Math.max(0, box.left), Math.min(pen.width, box.right)];
      for (let x = left; x < right; x++) {
        const faded = ((x - left) / (right - left)) ** 2 * (1 - OPACITY_AT_UNKNOWN_END);
        this.strip.add(row, x, x + 1, 1, colour, opacity * (1 - faded));
      }
      return;
    }
    // A paler last column parts neighbours of one colour.
    this.strip.add(row, box.left, box.right - 1, 1, colour, opacity);
    this.strip.add(row, box.right - 1, box.right, box.right - box.left > pen.px(8) ? 0.1 : 0.6, colour, opacity);
  }
}

function decorate(pen: Pen, track: Track, { span, box, colour, opacity }: Block, isSearching: boolean): void {
  const isWide = box.right - box.left >= NARROWEST_LABEL * pen.ratio;
  const isInferred = span.flags & SpanFlag.Inferred;
  const isMatch = isSearching && opacity === 1;
  if (!isWide && !isInferred && !isMatch) return;
  const dark = isDark(colour);
  if (isInferred) pen.hatch(box, dark ? '#000' : '#fff', (dark ? 0.28 : 0.4) * opacity);
  if (isMatch) pen.frame(box, pen.theme.text, pen.hair);
  if (!isWide) return;
  const isFaint = opacity < 1 || (track.kind === 'states' && colour === stateColour('S'));
  // A kernel's name is its C++ signature, whose return type would take the little room there is.
  const text = track.kind === 'states' ? stateInWords(span.name) : span.name.replace(/^void /, '');
  // The label keeps off the faded end, where it could not be read.
  const solidEnd = (Math.max(0, box.left) + 2 * Math.min(pen.width, box.right)) / 3;
  const room = span.flags & SpanFlag.Unfinished ? { ...box, right: solidEnd } : box;
  const isOnStripes = isInferred && opacity === 1;
  pen.label(text, room, isFaint ? pen.theme.quiet : dark ? '#fff' : '#000', isOnStripes ? css(colour) : undefined);
}

/** A diamond at the moment. Where they crowd, one stands for those that it would cover. */
function paintInstants(pen: Pen, instants: Block[]): void {
  const { context } = pen;
  const radius = pen.px(INSTANT_RADIUS);
  let last: Block | undefined;
  context.strokeStyle = pen.theme.page;
  context.lineWidth = 2 * pen.hair;
  for (const instant of instants) {
    const { left, top, bottom } = instant.box;
    if (last?.box.top === top && Math.abs(left - last.box.left) < radius && instant.opacity <= last.opacity) continue;
    last = instant;
    context.globalAlpha = instant.opacity;
    context.fillStyle = css(instant.colour);
    context.beginPath();
    const middle = (top + bottom) / 2;
    context.moveTo(left, middle - radius);
    context.lineTo(left + radius, middle);
    context.lineTo(left, middle + radius);
    context.lineTo(left - radius, middle);
    context.closePath();
    context.stroke();
    context.fill();
  }
  context.globalAlpha = 1;
}
