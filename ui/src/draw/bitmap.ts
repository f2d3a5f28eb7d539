/* Pixels that are set one by one and then copied to the canvas, which is far quicker than thousands of small fills. */

const bytes = new Uint8ClampedArray(4);
const word = new Int32Array(bytes.buffer);

export function pixelOf(colour: number, alpha: number): number {
  bytes[0] = colour >> 16;
  bytes[1] = (colour >> 8) & 255;
  bytes[2] = colour & 255;
  bytes[3] = 255 * alpha;
  return word[0] ?? 0;
}

export class Bitmap {
  /** Row by row. */
  pixels = new Int32Array(0);
  private readonly canvas = new OffscreenCanvas(1, 1);
  private readonly context = this.canvas.getContext('2d', { willReadFrequently: true });
  private image: ImageData | undefined;
  private width = 0;
  private height = 0;

  /** Makes it clear, and at least this high. */
  reset(width: number, height: number): void {
    [this.width, this.height] = [width, height];
    if (this.image?.width !== width || this.image.height < height) {
      this.image = new ImageData(width, height);
      this.pixels = new Int32Array(this.image.data.buffer);
      Object.assign(this.canvas, { width, height });
    } else this.pixels.fill(0, 0, width * height);
  }

  /** Nothing is filled if `bottom` is not below `top`. */
  fill(left: number, right: number, top: number, bottom: number, pixel: number): void {
    const { pixels, width } = this;
    if (left >= width) return;
    const count = (right - left) | 0;
    const end = (Math.min(this.height, bottom) * width) | 0;
    let at = (Math.max(0, top) * width + left) | 0;
    if (count === 1) for (; at < end; at += width) pixels[at] = pixel;
    else for (; at < end; at += width) pixels.fill(pixel, at, at + count);
  }

  finish(): CanvasImageSource {
    if (this.image) this.context?.putImageData(this.image, 0, 0, 0, 0, this.width, this.height);
    return this.canvas;
  }
}
