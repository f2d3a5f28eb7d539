/* Moves the view, and keeps it within the trace. */
import type { Details, Outline, Range, Time } from '../protocol';
import type { Store } from '../state';

const SHORTEST_VIEW: Time = 50;
/** How much of the view to leave on each side of what it is fitted to. */
const MARGIN = 0.15;

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

export function length(range: Range): Time {
  return range.end - range.start;
}

export function between(one: Time, other: Time): Range {
  return { start: Math.round(Math.min(one, other)), end: Math.round(Math.max(one, other)) };
}

export function wholeTrace(outline: Outline): Range {
  return { start: 0, end: Math.max(outline.duration, SHORTEST_VIEW) };
}

/** The nearest view that the page can show. */
export function confine(view: Range, outline: Outline): Range {
  const { end } = wholeTrace(outline);
  const span = clamp(length(view), SHORTEST_VIEW, end);
  const start = clamp((view.start + view.end - span) / 2, 0, end - span);
  return { start, end: start + span };
}

/** An item's own time and, for a job, all of its life. */
export function extentOf({ place, life }: Pick<Details, 'place' | 'life'>): Range {
  return {
    start: Math.min(place.ts, ...life.map((phase) => phase.start)),
    end: Math.max(place.ts + Math.max(place.dur, 0), ...life.map((phase) => phase.end)),
  };
}

export class Camera {
  constructor(private readonly store: Store) {}

  get view(): Range {
    return this.store.state.view;
  }

  show(wanted: Range): void {
    const view = confine(wanted, this.store.outline);
    if (view.start !== this.view.start || view.end !== this.view.end) this.store.set({ view });
  }

  showAll(): void {
    this.show(wholeTrace(this.store.outline));
  }

  /** By a share of the view's length. */
  pan(share: number): void {
    const shift = share * length(this.view);
    this.show({ start: this.view.start + shift, end: this.view.end + shift });
  }

  /** Multiplies the view's length. The time at `pivot`, from 0 at the left to 1 at the right, stays put. */
  zoom(factor: number, pivot: number): void {
    const before = length(this.view);
    const after = clamp(before * factor, SHORTEST_VIEW, wholeTrace(this.store.outline).end);
    const start = this.view.start + pivot * (before - after);
    this.show({ start, end: start + after });
  }

  /** An instant has no length to fit, so it is centred. */
  fit(range: Range): void {
    this.centre(range, length(range) ? length(range) / (1 - 2 * MARGIN) : length(this.view));
  }

  /** Moves only if some of the range is out of view, and zooms only if it is too long or too short to see. */
  reveal(range: Range): void {
    const share = length(range) / length(this.view);
    if (share > 0 && share < 0.01) this.centre(range, length(range) * 5);
    else if (range.start >= this.view.start && range.end <= this.view.end) return;
    else if (share > 1 - 2 * MARGIN) this.fit(range);
    else this.centre(range, length(this.view));
  }

  /** Never zooms, and moves only if all of the range is out of view. */
  follow(range: Range): void {
    if (range.end > this.view.start && range.start < this.view.end) return;
    this.centre({ start: range.start, end: range.start }, length(this.view));
  }

  private centre(range: Range, span: Time): void {
    const start = (range.start + range.end - span) / 2;
    this.show({ start, end: start + span });
  }
}
