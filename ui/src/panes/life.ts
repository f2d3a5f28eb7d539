/* A job's life as a bar, with a legend that gives each phase's length. */
import { element } from '../dom';
import type { Phase } from '../protocol';
import { formatDuration } from '../units';
import { PHASE_MEANINGS } from '../words';
import { count } from './figures';

export function phaseSwatch(kind: Phase['kind'], inferred: boolean): HTMLElement {
  return element('span', { class: `swatch phase ${kind}${inferred ? ' inferred' : ''}` });
}

function segment({ kind, start, end, inferred }: Phase): HTMLElement {
  const title = `${kind} ${formatDuration(end - start)}${inferred ? ', inferred' : ''}`;
  const made = element('span', { class: `phase ${kind}${inferred ? ' inferred' : ''}`, title },
    element('span', {}, kind));
  made.style.flexGrow = String(end - start);
  return made;
}

function legendEntry(kind: Phase['kind'], phases: Phase[]): HTMLElement {
  const inferred = phases.some((phase) => phase.inferred);
  const total = phases.reduce((sum, { start, end }) => sum + end - start, 0);
  return element('li', { title: PHASE_MEANINGS[kind] }, phaseSwatch(kind, inferred), `${kind} `,
    element('strong', { title: `${count(total)} ns` }, formatDuration(total)),
    inferred && element('span', { class: 'aside' }, ' inferred'));
}

export function lifeBar(life: Phase[]): HTMLElement | null {
  if (!life.length) return null;
  const kinds = [...new Set(life.map(({ kind }) => kind))];
  return element('section', { class: 'life', 'aria-label': 'Life of the job' },
    element('div', { class: 'phases', 'aria-hidden': 'true' }, ...life.filter((at) => at.end > at.start).map(segment)),
    element('ul', {}, ...kinds.map((kind) => legendEntry(kind, life.filter((phase) => phase.kind === kind)))));
}
