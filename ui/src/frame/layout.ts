/* The page's frame: the toolbar, notices, the summary beside the timeline and the pane below it. */
import { button, element } from '../dom';
import type { Engine } from '../engine';
import { icon } from '../icons';
import { mountDetails, mountReport, mountSearch, mountSql } from '../panes';
import type { Store } from '../state';
import { formatDuration } from '../units';
import { BottomPane } from './bottom_pane';
import type { Theme } from './theme';
import './layout.css';

export class Layout {
  readonly bottom = new BottomPane();
  readonly filter = element('input', { type: 'search', placeholder: 'Filter tracks', 'aria-label': 'Filter tracks' });
  readonly search = element('div', { id: 'search', role: 'search' });
  private readonly notices = element('div', { id: 'notices', role: 'status' });
  private readonly summary = element('aside', { id: 'summary', 'aria-label': 'Summary' });
  private readonly summaryButton = button('Summary', () => this.toggleSummary(), {
    class: 'flat',
    'aria-pressed': 'true',
  });

  constructor(store: Store, engine: Engine, timeline: HTMLElement, theme: Theme, help: () => void) {
    document.title = `${store.outline.title} – Fenceline`;
    const workspace = element('main', {}, timeline, this.summary);
    document.body.append(this.toolbar(store, theme, help), this.notices, workspace, this.bottom.element);
    mountSearch(this.search, store, engine);
    mountReport(this.summary, store, engine);
    mountDetails(this.bottom.panels.details, store, engine);
    mountSql(this.bottom.panels.sql, store, engine);

    this.filter.addEventListener('input', () => store.set({ filter: this.filter.value }));
    store.watch(['filter'], ({ filter }) => (this.filter.value = filter));
    // A row of a query's result selects too, and the next row should stay at hand.
    store.watch(['selected'], ({ selected }) => {
      if (selected && !this.bottom.panels.sql.contains(document.activeElement)) this.bottom.show('details');
    });
    store.watch(['range'], ({ range }) => range && this.summary.hidden && this.toggleSummary());
    if (engine.limits) this.notify(engine.limits);
  }

  notify(message: string): void {
    const dismiss = button(icon('close'), () => notice.remove(), { class: 'flat', 'aria-label': 'Dismiss' });
    const notice = element('p', {}, element('span', {}, message), dismiss);
    this.notices.append(notice);
  }

  toggleSummary(): void {
    this.summary.hidden = !this.summary.hidden;
    this.summaryButton.setAttribute('aria-pressed', String(!this.summary.hidden));
  }

  private toolbar({ outline }: Store, theme: Theme, help: () => void): HTMLElement {
    const flat = (title: string) => ({ class: 'flat', title, 'aria-label': title });
    return element(
      'header',
      { id: 'toolbar' },
      element('span', { class: 'brand' }, 'Fenceline'),
      element('h1', { title: outline.files.join('\n') }, outline.title),
      element('span', { class: 'length' }, formatDuration(outline.duration)),
      this.search,
      this.filter,
      this.summaryButton,
      button('SQL', () => this.bottom.editSql(), { class: 'flat' }),
      button(icon('theme'), () => theme.toggle(), flat('Light or dark')),
      button('?', help, flat('Keys')),
    );
  }
}
