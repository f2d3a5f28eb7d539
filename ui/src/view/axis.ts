/* The time axis, and the range that was dragged over. */
import { element } from '../dom';
import type { Scale } from '../draw/surface';
import type { Range } from '../protocol';
import { formatDuration, formatTime } from '../units';
import { clamp, length } from './camera';
import type { Ticks } from './ticks';

/** A label that began nearer to the right edge would be cut. */
const LABEL_ROOM = 56;

export class Axis {
  readonly element = element('div', { class: 'axis', 'aria-hidden': 'true' });
  /** Beside the axis: the time that its labels count from. */
  readonly base = element('div', { class: 'base' });
  private readonly rangeLength = element('span');
  private readonly range = element('div', { class: 'range' }, this.rangeLength);
  /** Lies over the axis and the tracks. */
  readonly overlay = element('div', { class: 'overlay' }, this.range);

  render(scale: Scale, ticks: Ticks, range: Range | null): void {
    this.base.textContent = ticks.base ? formatTime(ticks.base).replace(/([. ]000)+ s$/, ' s') : '';
    this.element.replaceChildren(
      ...ticks.marks.map(({ x, label }) => {
        const tick = element('span', {}, x < scale.width - LABEL_ROOM && label);
        tick.style.left = `${x}px`;
        return tick;
      }),
    );
    this.range.hidden = !range || range.end < scale.view.start || range.start > scale.view.end;
    if (!range) return;
    const [left, right] = [clamp(scale.x(range.start), -2, scale.width), clamp(scale.x(range.end), 0, scale.width + 2)];
    this.range.style.left = `${left}px`;
    this.range.style.width = `${right - left}px`;
    this.rangeLength.textContent = formatDuration(length(range));
  }
}
