/* Builds elements. A string is always text, never markup. */

type Child = Node | string | null | undefined | false;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child): child is Node | string => !!child));
  return made;
}

export function button(label: Child, onClick: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const made = element('button', { type: 'button', ...attributes }, label);
  made.addEventListener('click', onClick);
  return made;
}

/** Paths and packages begin alike, so one that does not fit loses its start rather than its end. */
export function processName(name: string): HTMLElement {
  return element('span', { class: name.includes(' ') ? 'name' : 'name keeps-end' }, element('bdi', {}, name));
}
