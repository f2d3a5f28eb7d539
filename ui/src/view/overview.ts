/* The strip that shows the whole trace, and where in it the view is. */
import { element } from '../dom';
import { CLICK_SLOP, followDrag } from '../drag';
import type { Painter } from '../draw/painter';
import { Scale } from '../draw/surface';
import type { Range } from '../protocol';
import type { Store } from '../state';
import { formatDuration, formatTime } from '../units';
import { themeColour } from './backdrop';
import { between, clamp, length, wholeTrace } from './camera';
import type { Camera } from './camera';
import { SharpCanvas } from './canvas';

export class Overview {
  private readonly startEdge = element('div', { class: 'edge start' });
  private readonly endEdge = element('div', { class: 'edge end' });
  private readonly window = element('div', { class: 'window' }, this.startEdge, this.endEdge);
  private readonly range = element('div', { class: 'marked' });
  readonly element = element('div', { class: 'overview', role: 'img' }, this.range, this.window);
  readonly labels = element('div', { class: 'overview-labels' });
  private readonly canvas: SharpCanvas;
  private readonly whole: Range;

  constructor(
    private readonly store: Store,
    private readonly camera: Camera,
    private readonly painter: Painter,
    onResize: () => void,
  ) {
    this.whole = wholeTrace(store.outline);
    this.canvas = new SharpCanvas(this.element, onResize);
    this.labels.append(...store.outline.overview.map(({ name }) => element('span', {}, name)));
    this.element.addEventListener('pointerdown', (press) => press.button === 0 && this.drag(press));
    this.element.addEventListener('dblclick', () => camera.showAll());
  }

  render(): void {
    const { canvas } = this;
    const { view, range } = this.store.state;
    canvas.clear(themeColour('page'));
    const tracks = this.store.outline.overview;
    const height = canvas.height / tracks.length;
    const bands = tracks.map((track, index) => ({ track, top: index * height, height }));
    const { context, pixelRatio } = canvas;
    const scale = new Scale(this.whole, canvas.width);
    this.painter.paintOverview({ context, pixelRatio, scale, height: canvas.height, bands });

    this.place(this.window, view);
    this.window.classList.toggle('whole', this.showsNearlyAll());
    this.range.hidden = !range;
    if (range) this.place(this.range, range);
    const summary = `Overview. The view shows ${formatDuration(length(view))} from ${formatTime(view.start)}`;
    this.element.setAttribute('aria-label', summary);
  }

  private place(box: HTMLElement, range: Range): void {
    box.style.left = `${(100 * range.start) / this.whole.end}%`;
    box.style.width = `${(100 * length(range)) / this.whole.end}%`;
  }

  /** Such a window has nowhere to go, so a drag inside it brushes a new one. */
  private showsNearlyAll(): boolean {
    return length(this.camera.view) > 0.9 * this.whole.end;
  }

  private drag(press: PointerEvent): void {
    const box = this.element.getBoundingClientRect();
    const timeAt = (event: PointerEvent) => clamp((event.clientX - box.left) / box.width, 0, 1) * this.whole.end;
    const before = this.camera.view;
    const shifted = (by: number) => ({ start: before.start + by, end: before.end + by });
    const isSlide = press.target === this.window && !this.showsNearlyAll();
    const viewFor = (event: PointerEvent): Range => {
      if (press.target === this.startEdge) return between(timeAt(event), before.end);
      if (press.target === this.endEdge) return between(before.start, timeAt(event));
      return isSlide ? shifted(timeAt(event) - timeAt(press)) : between(timeAt(press), timeAt(event));
    };

    let isClick = true;
    const move = (event: PointerEvent) => {
      isClick &&= Math.abs(event.clientX - press.clientX) < CLICK_SLOP;
      if (!isClick) this.camera.show(viewFor(event));
    };
    followDrag(this.element, press, move, () => {
      if (isClick) this.camera.show(shifted(timeAt(press) - (before.start + before.end) / 2));
    });
  }
}
