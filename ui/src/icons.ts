/* Icons as paths on a grid of 16, so that they do not depend on the fonts at hand. */

const PATHS = {
  chevron: 'M6 4l4 4-4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  pin: 'M5 2h6M6 2v4L4 9.5h8L10 6V2M8 9.5V14',
  theme: 'M8 2a6 6 0 1 0 6 7 4.6 4.6 0 0 1-6-7z',
  fold: 'M5 3l3 3 3-3M5 13l3-3 3 3',
  unfold: 'M5 6l3-3 3 3M5 10l3 3 3-3',
};

export function icon(name: keyof typeof PATHS): SVGElement {
  const namespace = 'http://www.w3.org/2000/svg';
  const made = document.createElementNS(namespace, 'svg');
  made.setAttribute('class', `icon ${name}`);
  made.setAttribute('viewBox', '0 0 16 16');
  made.setAttribute('aria-hidden', 'true');
  made.appendChild(document.createElementNS(namespace, 'path')).setAttribute('d', PATHS[name]);
  return made;
}
