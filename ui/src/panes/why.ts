/* Why the selected job or frame took so long: the sentences, and a table whose causes lead to what is to blame. */
import { button, element } from '../dom';
import type { Cause, Why } from '../protocol';
import type { Store } from '../state';
import { formatDuration } from '../units';
import { visible } from './figures';
import { showTime } from './jump';
import './why.css';

function causeRow({ label, depth, duration, blame, link, start, end }: Cause, latency: number, store: Store) {
  const show = button(label, () => showTime(store, start, end - start), {
    class: 'link', title: 'Show its longest stretch',
  });
  show.style.marginLeft = `${depth}em`;
  const who = visible(blame);
  return element('tr', {}, element('th', { scope: 'row' }, show),
    element('td', { class: 'figure' }, formatDuration(duration)),
    element('td', { class: 'figure aside' }, `${((100 * duration) / latency).toFixed(1)}%`),
    element('td', {}, link ? button(who, () => store.goTo(link), { class: 'link' }) : who));
}

export function whySection(why: Why | undefined, store: Store): HTMLElement | null {
  if (!why) return null;
  return element('section', { class: 'why', 'aria-label': 'Why' }, element('h3', {}, 'Why'),
    element('p', {}, visible(why.sentences.join(' '))),
    element('table', { 'aria-label': 'Causes' },
      element('tbody', {}, ...why.causes.map((cause) => causeRow(cause, why.latency, store)))));
}
