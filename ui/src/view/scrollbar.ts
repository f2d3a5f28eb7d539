/* The tracks' scrollbar. A native one would move apart from the canvas, and stop at the browser's tallest element. */
import { element } from '../dom';
import { followDrag } from '../drag';

const SHORTEST_THUMB = 28;

export class Scrollbar {
  private readonly thumb = element('div');
  readonly element = element('div', { class: 'scrollbar', 'aria-hidden': 'true' }, this.thumb);
  /** How far the tracks scroll for each pixel that the thumb moves. */
  private gearing = 1;

  constructor(scrollTo: (scroll: number) => void) {
    this.element.addEventListener('pointerdown', (press) => {
      const thumb = this.thumb.getBoundingClientRect();
      const grip = press.target === this.thumb ? press.clientY - thumb.top : thumb.height / 2;
      const top = this.element.getBoundingClientRect().top;
      const move = (event: PointerEvent) => scrollTo((event.clientY - top - grip) * this.gearing);
      move(press);
      followDrag(this.element, press, move);
    });
  }

  update(scroll: number, mostScroll: number, height: number): void {
    const size = Math.max(SHORTEST_THUMB, (height * height) / (height + mostScroll));
    this.gearing = mostScroll / Math.max(height - size, 1);
    this.thumb.hidden = !mostScroll;
    this.thumb.style.height = `${size}px`;
    this.thumb.style.top = `${scroll / this.gearing || 0}px`;
  }
}
