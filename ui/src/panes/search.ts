/* The search box: finds names as the user types, and steps through the matches in the order of time. */
import { button, element } from '../dom';
import type { Engine } from '../engine';
import type { ItemRef, Match } from '../protocol';
import type { Store } from '../state';
import { messageOf } from '../words';
import { count, plural } from './figures';
import './search.css';

type Step = 'next' | 'previous';

const TYPING_MS = 150;

function describe({ total, position }: Match, moved: boolean): string {
  if (!total) return 'No matches';
  return moved ? `${count(position + 1)} of ${count(total)}` : plural(total, 'match', 'matches');
}

export function mountSearch(parent: HTMLElement, store: Store, engine: Engine): void {
  const input = element('input', {
    type: 'search', placeholder: 'Search names', 'aria-label': 'Search', autocomplete: 'off',
    spellcheck: 'false',
  });
  const status = element('output', { 'aria-live': 'polite' });
  const steps = [
    button('', () => step('previous'), { class: 'previous', 'aria-label': 'Previous match', title: 'Shift+Enter' }),
    button('', () => step('next'), { class: 'next', 'aria-label': 'Next match', title: 'Enter' }),
  ];
  parent.append(element('div', { class: 'search-box' }, input, status, ...steps));

  let last: ItemRef | null = null;
  let typing = 0;
  // Each search goes on from the one before, so they take turns however fast the keys come.
  let turn = Promise.resolve();

  const show = (text: string, hasMatches: boolean) => {
    status.textContent = status.title = text;
    for (const each of steps) each.disabled = !hasMatches;
  };
  const find = async (text: string, direction: Step, moves: boolean) => {
    const isStale = () => text !== store.state.search;
    if (!text || isStale()) return;
    try {
      const { view } = store.state;
      const match = await engine.search(text, direction, last ?? (direction === 'next' ? view.start : view.end));
      if (isStale()) return;
      show(describe(match, moves), match.total > 0);
      if (!moves || !match.place) return;
      last = { table: match.place.table, id: match.place.id };
      store.goTo(match.place);
    } catch (error) {
      if (!isStale()) show(messageOf(error), false);
    }
  };
  const step = (direction: Step, moves = true) => {
    const text = store.state.search;
    clearTimeout(typing);
    turn = turn.then(() => find(text, direction, moves));
  };

  input.addEventListener('input', () => {
    store.set({ search: input.value });
    clearTimeout(typing);
    typing = setTimeout(() => step('next'), TYPING_MS);
  });
  input.addEventListener('keydown', (event) => {
    if (event.isComposing) return;
    if (event.key === 'Enter') step(event.shiftKey ? 'previous' : 'next');
    if (event.key === 'Escape') store.set({ search: '' });
  });
  store.watch(['search'], ({ search }) => {
    last = null;
    if (!search) show('', false);
    if (input.value === search) return;
    // It came from the address, which also says where to look.
    input.value = search;
    step('next', false);
  });
}
