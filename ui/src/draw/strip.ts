/*
 * Rows of colour, one pixel high, that are stretched onto the canvas. Spans thinner than a pixel add up in it, so its
 * shade says how busy it was, and a row costs one call to the canvas however many spans it has.
 */
import { Bitmap, pixelOf } from './bitmap';
import type { Box, Pen } from './pen';

export class Strip {
  private readonly bitmap = new Bitmap();
  private width = 0;
  private rows = 0;
  /* For each pixel: the share of it that is covered, and the greatest single share with its colour and opacity. */
  private covered = new Float32Array(0);
  private greatest = new Float32Array(0);
  private opacity = new Float32Array(0);
  private colours = new Uint32Array(0);

  reset(width: number, rows: number): void {
    [this.width, this.rows] = [width, rows];
    if (this.covered.length < width * rows) {
      this.covered = new Float32Array(width * rows);
      this.greatest = new Float32Array(width * rows);
      this.opacity = new Float32Array(width * rows);
      this.colours = new Uint32Array(width * rows);
    }
    this.covered.fill(0, 0, width * rows);
    this.greatest.fill(0, 0, width * rows);
  }

  /** Covers `density` of the stretch between two positions, which need not be whole. */
  add(row: number, left: number, right: number, density: number, colour: number, opacity: number): void {
    const last = Math.min(this.width, Math.max(Math.floor(left) + 1, Math.ceil(right)));
    for (let x = Math.max(0, Math.floor(left)); x < last; x++) {
      const at = row * this.width + x;
      const share = Math.max(1e-6, density * (Math.min(right, x + 1) - Math.max(left, x)));
      this.covered[at] = (this.covered[at] ?? 0) + share;
      if (share * opacity <= (this.greatest[at] ?? 0)) continue;
      this.greatest[at] = share * opacity;
      this.colours[at] = colour;
      this.opacity[at] = opacity;
    }
  }

  /** `faintest` is the shade of a pixel that holds next to nothing: it must still show. */
  paint(pen: Pen, faintest: number, placeOf: (row: number) => Pick<Box, 'top' | 'bottom'>): void {
    this.bitmap.reset(this.width, this.rows);
    const { pixels } = this.bitmap;
    for (let at = 0; at < this.width * this.rows; at++) {
      const covered = Math.min(1, this.covered[at] ?? 0);
      if (covered === 0) continue;
      pixels[at] = pixelOf(this.colours[at] ?? 0, (this.opacity[at] ?? 0) * (faintest + (1 - faintest) * covered));
    }
    const image = this.bitmap.finish();
    for (let row = 0; row < this.rows; row++) {
      const { top, bottom } = placeOf(row);
      pen.context.drawImage(image, 0, row, this.width, 1, 0, top, this.width, bottom - top);
    }
  }
}
