/* What the mouse, the wheel and fingers do over the tracks and the axis. */
import { CLICK_SLOP, followDrag } from '../drag';
import type { Point } from '../draw/painter';
import type { Store } from '../state';
import { between, clamp, length } from './camera';
import type { Camera } from './camera';

const WHEEL_LINE = 24;

export interface GestureTarget {
  /** Everything is measured from this element's corner. */
  plot: HTMLElement;
  store: Store;
  camera: Camera;
  scrollBy(pixels: number): void;
  click(point: Point): void;
}

export function pointIn(area: HTMLElement, event: MouseEvent): Point {
  const box = area.getBoundingClientRect();
  return { x: event.clientX - box.left, y: event.clientY - box.top };
}

export function listenToWheel(area: HTMLElement, { plot, camera, scrollBy }: GestureTarget): void {
  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    const unit = [1, WHEEL_LINE, plot.clientHeight][event.deltaMode] ?? 1;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    if (event.ctrlKey || event.metaKey) {
      // A trackpad's pinch comes as many small turns with Ctrl; a wheel's notch as one large one.
      camera.zoom(Math.exp(clamp(down, -30, 30) / 100), clamp(pointIn(plot, event).x / plot.clientWidth, 0, 1));
    } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      camera.pan((across || down) / plot.clientWidth);
    } else {
      scrollBy(down);
    }
  };
  area.addEventListener('wheel', onWheel, { passive: false });
}

export function listenToPointers(area: HTMLElement, target: GestureTarget): void {
  const fingers = new Map<number, Point>();
  area.addEventListener('pointerdown', (press) => {
    if (press.button > 1) return;
    if (press.button === 1) press.preventDefault();
    const origin = pointIn(target.plot, press);
    const isPan = press.shiftKey || press.button === 1;
    let drag: (point: Point) => void;
    if (press.pointerType === 'touch') drag = touch(target, fingers, press.pointerId, origin);
    else drag = isPan ? pan(target, origin) : selectRange(target, origin);

    let isClick = press.button === 0 && fingers.size < 2;
    const move = (event: PointerEvent) => {
      const point = pointIn(target.plot, event);
      isClick &&= Math.hypot(point.x - origin.x, point.y - origin.y) < CLICK_SLOP;
      if (!isClick) drag(point);
    };
    followDrag(area, press, move, (event) => {
      if (isClick && event.type === 'pointerup' && fingers.size < 2) target.click(origin);
      fingers.delete(press.pointerId);
    });
  });
}

/** A finger on the labels scrolls them. */
export function listenToSwipes(area: HTMLElement, scrollBy: (pixels: number) => void): void {
  let lastY = 0;
  area.addEventListener('pointerdown', ({ clientY }) => (lastY = clientY));
  area.addEventListener('pointermove', ({ clientY, pointerType, isPrimary }) => {
    if (pointerType !== 'touch' || !isPrimary) return;
    scrollBy(lastY - clientY);
    lastY = clientY;
  });
}

function pan({ plot, camera, scrollBy }: GestureTarget, origin: Point): (point: Point) => void {
  let last = origin;
  return (point) => {
    camera.pan((last.x - point.x) / plot.clientWidth);
    scrollBy(last.y - point.y);
    last = point;
  };
}

/** A drag from an edge of the range moves that edge. */
function selectRange({ plot, store, camera }: GestureTarget, origin: Point): (point: Point) => void {
  const timeAt = (x: number) => camera.view.start + clamp(x / plot.clientWidth, 0, 1) * length(camera.view);
  const isGrabbed = (edge: number) => timeAt(origin.x - CLICK_SLOP) <= edge && edge <= timeAt(origin.x + CLICK_SLOP);
  const before = store.state.range;
  let anchor = timeAt(origin.x);
  if (before && isGrabbed(before.end)) anchor = before.start;
  else if (before && isGrabbed(before.start)) anchor = before.end;
  return (point) => {
    const range = between(anchor, timeAt(point.x));
    store.set({ range: length(range) ? range : null });
  };
}

/** One finger pans and scrolls. With two, the time under each stays under it. */
function touch(target: GestureTarget, fingers: Map<number, Point>, id: number, origin: Point): (point: Point) => void {
  fingers.set(id, origin);
  return (point) => {
    const last = fingers.get(id) ?? point;
    const other = [...fingers].find(([finger]) => finger !== id)?.[1];
    fingers.set(id, point);
    if (!other) return pan(target, last)(point);
    const spread = (finger: Point) => Math.max(Math.abs(finger.x - other.x), 20);
    target.camera.zoom(spread(last) / spread(point), other.x / target.plot.clientWidth);
  };
}
