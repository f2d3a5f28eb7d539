/* The dialog that lists the keys, and says what colours and hatching mean. */
import { button, element } from '../dom';
import { css } from '../draw/colours';
import { stateColour } from '../draw/palette';
import type { Phase } from '../protocol';
import { PHASE_MEANINGS } from '../words';
import { phaseSwatch } from './life';
import './help.css';

/** The keys, parted by spaces, and what they do. */
export type KeyHelp = readonly [keys: string, action: string];

const STATES = [
  ['Running', 'running', 'On a CPU'],
  ['R', 'runnable', 'Waiting for a CPU'],
  ['D', 'blocked', 'In an uninterruptible sleep'],
  ['S', 'sleeping', 'Waiting for something to happen'],
] as const;

const ARROWS = [
  ['submit', 'From the thread that queued the job'],
  ['needs', 'From a job that had to finish first'],
  ['wake', 'To a thread that waited for the job'],
] as const;

function entry(term: Node[], meaning: string): HTMLElement {
  return element('div', {}, element('dt', {}, ...term), element('dd', {}, meaning));
}

function list(title: string, entries: HTMLElement[]): HTMLElement {
  return element('section', { 'aria-label': title }, element('h3', {}, title), element('dl', {}, ...entries));
}

function stateSwatch(state: string): HTMLElement {
  const swatch = element('span', { class: 'swatch' });
  swatch.style.background = css(stateColour(state));
  return swatch;
}

function legend(): HTMLElement[] {
  const sample = (swatch: HTMLElement, name: string, meaning: string) => entry([swatch, new Text(name)], meaning);
  const phases = Object.entries(PHASE_MEANINGS) as [Phase['kind'], string][];
  return [
    list("A job's life", phases.map(([kind, meaning]) => sample(phaseSwatch(kind, false), kind, meaning))),
    list("A thread's state", STATES.map(([state, name, meaning]) => sample(stateSwatch(state), name, meaning))),
    list('Arrows', ARROWS.map(([kind, meaning]) =>
      sample(element('span', { class: `swatch arrow ${kind}` }), kind, meaning))),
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
