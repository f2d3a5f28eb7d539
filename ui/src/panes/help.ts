/* The dialog that lists the keys, and says what colours and hatching mean. */
import { button, element } from '../dom';
import type { Phase } from '../protocol';
import { PHASE_MEANINGS, phaseSwatch } from './life';
import './help.css';

/** The keys, parted by spaces, and what they do. */
export type KeyHelp = readonly [keys: string, action: string];

function entry(term: Node[], meaning: string): HTMLElement {
  return element('div', {}, element('dt', {}, ...term), element('dd', {}, meaning));
}

function list(title: string, entries: HTMLElement[]): HTMLElement {
  return element('section', { 'aria-label': title }, element('h3', {}, title), element('dl', {}, ...entries));
}

function legend(): HTMLElement[] {
  const sample = (swatch: HTMLElement, name: string, meaning: string) => entry([swatch, new Text(name)], meaning);
  const phases = Object.entries(PHASE_MEANINGS) as [Phase['kind'], string][];
  return [
    list("A job's life", phases.map(([kind, meaning]) => sample(phaseSwatch(kind, false), kind, meaning))),
    list('Colours and marks', [
      sample(element('span', { class: 'swatch hues' }), 'colour', "A job's or thread's process, or a slice's name"),
      sample(phaseSwatch('running', false), 'solid', 'Times that the GPU or its driver measured'),
      sample(phaseSwatch('running', true), 'hatched', "Times inferred from the kernel's events"),
      sample(element('span', { class: 'swatch lost' }), 'shaded', 'Events were lost or not recorded here'),
    ]),
  ];
}

export function showHelp(keys: readonly KeyHelp[]): void {
  if (document.querySelector('dialog.help')) return;
  const keyEntries = keys.map(([names, action]) =>
    entry(names.split(' ').map((name) => element('kbd', {}, name)), action));
  const dialog = element('dialog', { class: 'pane help', 'aria-label': 'Keys and colours' },
    element('header', {}, element('h2', {}, 'Keys and colours'), button('Close', () => dialog.close())),
    element('div', { class: 'columns' }, list('Keys', keyEntries), element('div', {}, ...legend())));
  dialog.addEventListener('close', () => dialog.remove());
  dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener('keydown', (event) => {
    event.stopPropagation();
    if (event.key === '?') dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
}
