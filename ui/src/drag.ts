/* Follows a pointer from its press until it is let go. */

/** A press that moves fewer pixels is a click. */
export const CLICK_SLOP = 4;

export function followDrag(
  target: HTMLElement,
  press: PointerEvent,
  move: (event: PointerEvent) => void,
  release?: (event: PointerEvent) => void,
): void {
  const following = new AbortController();
  const listen = (type: 'pointermove' | 'pointerup' | 'pointercancel', react: (event: PointerEvent) => void) => {
    target.addEventListener(type, (event) => event.pointerId === press.pointerId && react(event), following);
  };
  const end = (event: PointerEvent) => {
    following.abort();
    release?.(event);
  };
  target.setPointerCapture(press.pointerId);
  listen('pointermove', move);
  listen('pointerup', end);
  listen('pointercancel', end);
}
