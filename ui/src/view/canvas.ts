/* A canvas with one pixel for each of the screen's, at any size and zoom. */
import { element } from '../dom';

export class SharpCanvas {
  readonly element = element('canvas', { 'aria-hidden': 'true' });
  readonly context: CanvasRenderingContext2D;
  /** In CSS pixels. */
  width = 0;
  height = 0;
  pixelRatio = 1;

  /** It fills `parent`. `onResize` must redraw it. */
  constructor(
    private readonly parent: HTMLElement,
    onResize: () => void,
  ) {
    const context = this.element.getContext('2d');
    if (!context) throw new Error('This browser cannot draw on a canvas.');
    this.context = context;
    parent.prepend(this.element);
    new ResizeObserver(onResize).observe(parent);
    watchPixelRatio(onResize);
  }

  /** Sizes the canvas and fills it with a colour. */
  clear(background: string): void {
    const box = this.parent.getBoundingClientRect();
    const ratio = (this.pixelRatio = window.devicePixelRatio);
    const [width, height] = [Math.max(1, Math.round(box.width * ratio)), Math.max(1, Math.round(box.height * ratio))];
    if (this.element.width !== width) this.element.width = width;
    if (this.element.height !== height) this.element.height = height;
    // A whole number of the screen's pixels, or the browser would stretch the picture.
    this.element.style.width = `${(this.width = width / ratio)}px`;
    this.element.style.height = `${(this.height = height / ratio)}px`;
    this.context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.fill(background, 0, 0, this.width, this.height);
  }

  /** Fills whole pixels of the screen, and at least one each way. */
  fill(colour: string, x: number, y: number, width: number, height: number): void {
    const snap = (position: number) => Math.round(position * this.pixelRatio) / this.pixelRatio;
    const [left, top] = [snap(Math.max(x, -1)), snap(y)];
    const right = snap(Math.min(x + width, this.width + 1));
    const least = 1 / this.pixelRatio;
    this.context.fillStyle = colour;
    this.context.fillRect(left, top, Math.max(right - left, least), Math.max(snap(y + height) - top, least));
  }
}

function watchPixelRatio(react: () => void): void {
  const onChange = () => {
    watchPixelRatio(react);
    react();
  };
  matchMedia(`(resolution: ${window.devicePixelRatio}dppx)`).addEventListener('change', onChange, { once: true });
}
