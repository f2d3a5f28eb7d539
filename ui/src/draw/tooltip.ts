/* Says what is under the pointer. */
import { element } from '../dom';
import { ownerName, SpanFlag, type Phase, type Track } from '../protocol';
import { formatDuration, formatTime } from '../units';
import { PHASE_MEANINGS, stateInWords } from '../words';
import type { Span, Step } from './items';
import type { Loss } from './lost';
import { formatQuantity } from './quantity';
import './tooltip.css';

export interface Line {
  text: string;
  tone?: 'title' | 'warning';
}

const LONGEST_LINE = 300;
const MOST_LOSSES = 3;
const OFFSET = 14;

function lines(title: string, ...rest: (string | false)[]): Line[] {
  return [{ text: title, tone: 'title' }, ...rest.flatMap((text) => (text ? [{ text }] : []))];
}

export function describeSpan(track: Track, span: Span): Line[] {
  const at = `at ${formatTime(span.ts)}`;
  const name = track.kind === 'states' ? stateInWords(span.name) : span.name || track.name;
  if (span.count > 1) {
    const what = { jobs: 'jobs', marks: 'vblanks', states: 'states' }[track.kind as string] ?? 'slices';
    const title = `${span.count.toLocaleString('en')} ${what} in ${formatDuration(span.dur)}`;
    const busy = span.busy > 0 && track.kind !== 'states' && `${Math.round((100 * span.busy) / span.dur)}% busy`;
    return lines(title, busy, span.busy > 0 && `Longest: ${name}`, 'Zoom in to tell them apart');
  }
  const owner = (track.kind === 'jobs' || track.kind === 'sched') && span.hue;
  const isUnfinished = !!(span.flags & SpanFlag.Unfinished);
  return lines(
    owner && ownerName(owner) === name ? owner : name,
    owner && ownerName(owner) !== name && owner,
    span.dur === 0 ? at : `${isUnfinished ? 'At least ' : ''}${formatDuration(span.dur)} ${at}`,
    isUnfinished && 'The trace does not show its end',
    !!(span.flags & SpanFlag.Inferred) && 'Times are inferred, not measured',
  );
}

export function describeStep(track: Track, { value, min, max }: Step): Line[] {
  const [mean, least, greatest] = [value, min, max].map((each) => formatQuantity(each, track));
  const isRange = min !== max && track.kind !== 'load';
  return lines(`${mean}${isRange ? ' on average' : ''}`, isRange && `From ${least} to ${greatest}`, track.name);
}

export function describePhase({ kind, start, end, inferred }: Phase): Line[] {
  return lines(`${kind} ${formatDuration(end - start)}`, PHASE_MEANINGS[kind], inferred && 'Inferred, not measured');
}

export function describeLosses(losses: Loss[]): Line[] {
  if (losses.length === 0) return [];
  const labels = [...new Set(losses.map(({ label }) => label))].slice(0, MOST_LOSSES);
  return [...labels.map((text): Line => ({ text, tone: 'warning' })), { text: 'What is drawn here may be incomplete' }];
}

export class Tooltip {
  private readonly box = element('div', { class: 'tooltip', role: 'tooltip', hidden: '' });
  private shown = '';

  constructor() {
    document.body.append(this.box);
  }

  hide(): void {
    this.box.hidden = true;
  }

  /** Beside a point of the window, on the side that has room. */
  show(content: Line[], x: number, y: number): void {
    const { box } = this;
    const key = JSON.stringify(content);
    if (key !== this.shown) {
      this.shown = key;
      box.replaceChildren(...content.map(({ text, tone }) => {
        const cut = text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text;
        return element('div', tone ? { class: `tooltip-${tone}` } : {}, cut);
      }));
    }
    box.hidden = false;
    const beside = (at: number, size: number, room: number): number =>
      Math.round(Math.max(0, at + OFFSET + size <= room ? at + OFFSET : at - OFFSET - size));
    const [left, top] = [beside(x, box.offsetWidth, innerWidth), beside(y, box.offsetHeight, innerHeight)];
    box.style.transform = `translate(${left}px, ${top}px)`;
  }
}
