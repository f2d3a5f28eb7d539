/* Moves the view smoothly for as long as W, A, S or D is held. */
import type { Camera } from './camera';

export type Direction = 'in' | 'out' | 'left' | 'right';

/** In each second: views panned, and doublings of the zoom. */
const PAN_SPEED = 1.1;
const ZOOM_SPEED = 4.5;
/** In seconds: how far the briefest tap goes, and the most that one late frame may. */
const TAP = 0.09;
const LONGEST_STEP = 0.1;

export class Flight {
  /** For each direction, how many seconds of its tap are yet to be flown. */
  private readonly owed = new Map<Direction, number>();
  private readonly held = new Set<Direction>();
  private lastFrame = 0;

  constructor(
    private readonly camera: Camera,
    private readonly pivot: () => number,
    private readonly requestFrame: () => void,
  ) {
    window.addEventListener('blur', () => this.held.clear());
  }

  get moving(): boolean {
    return this.owed.size > 0;
  }

  press(direction: Direction): void {
    if (this.held.has(direction)) return;
    if (!this.moving) this.lastFrame = performance.now();
    this.held.add(direction);
    this.owed.set(direction, (this.owed.get(direction) ?? 0) + TAP);
    this.requestFrame();
  }

  release(direction: Direction): void {
    this.held.delete(direction);
  }

  /** Called for each frame. */
  advance(): void {
    const now = performance.now();
    const elapsed = Math.min((now - this.lastFrame) / 1000, LONGEST_STEP);
    this.lastFrame = now;
    for (const [direction, owed] of this.owed) {
      const isHeld = this.held.has(direction);
      this.fly(direction, isHeld ? elapsed : Math.min(elapsed, owed));
      if (isHeld || owed > elapsed) this.owed.set(direction, Math.max(owed - elapsed, 0));
      else this.owed.delete(direction);
    }
  }

  private fly(direction: Direction, seconds: number): void {
    const signed = direction === 'in' || direction === 'left' ? -seconds : seconds;
    if (direction === 'left' || direction === 'right') this.camera.pan(signed * PAN_SPEED);
    else this.camera.zoom(2 ** (signed * ZOOM_SPEED), this.pivot());
  }
}
