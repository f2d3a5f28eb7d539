/* The SQL pane: an editor, the rows of its query, and the tracks made from queries. */
import { button, element } from '../dom';
import type { Engine } from '../engine';
import type { Rows } from '../protocol';
import type { Store } from '../state';
import { formatDuration } from '../units';
import { messageOf } from '../words';
import { count, plural, visible } from './figures';
import { canJump, jumpToRow, type Row } from './jump';
import { EXAMPLES } from './sql_examples';
import { resultTable } from './sql_table';
import './sql.css';

const HISTORY_LENGTH = 30;

function oneLine(sql: string): string {
  const line = sql.replace(/\s+/g, ' ');
  return line.length > 80 ? `${line.slice(0, 79)}…` : line;
}

function canBeTrack({ columns, rows }: Rows): boolean {
  const names = columns.map((name) => name.toLowerCase());
  return rows.length > 0 && names.includes('ts') && (names.includes('dur') || names.includes('value'));
}

function summary({ columns, rows, truncated, elapsed }: Rows): string {
  const size = truncated ? `The first ${count(rows.length)} rows` : plural(rows.length, 'row');
  const hint = rows.some((row) => canJump(columns, row)) ? '. Click one to go there.' : '';
  return `${columns.length ? size : 'Done'} in ${formatDuration(elapsed)}${hint}`;
}

function emptyState(title: string, ...lines: string[]): HTMLElement {
  return element('div', { class: 'empty' }, element('strong', {}, title), ...lines.map((at) => element('p', {}, at)));
}

class SqlPane {
  private readonly editor = element('textarea', {
    'aria-label': 'SQL', placeholder: 'SELECT * FROM gpu_job LIMIT 100', spellcheck: 'false', autocapitalize: 'off',
  });
  private readonly runButton = button('Run', () => this.run(), { class: 'primary', title: 'Ctrl+Enter' });
  private readonly cancelButton = button('Cancel', () => this.cancel(), { hidden: '' });
  private readonly trackButton = button('Show as track', () => this.addTrack(), {
    disabled: '', title: 'For rows with ts, and either dur and name, or value',
  });
  private readonly history = this.menu('History');
  private readonly status = element('span', { class: 'status', role: 'status' });
  private readonly tracks = element('ul', { class: 'query-tracks', 'aria-label': 'Tracks from queries' });
  private readonly output = element('div', { class: 'output' }, emptyState('Ask the trace',
    'Ctrl+Enter runs the query, or the part of it that is selected.',
    'A row with ts leads to the timeline; with dur or value too, the rows can be a track.'));
  private past: string[] = [];
  private shownSql = '';
  private tracksMade = 0;
  private request: AbortController | null = null;
  private jump = new AbortController();

  constructor(
    private readonly pane: HTMLElement,
    private readonly store: Store,
    private readonly engine: Engine,
  ) {
    const examples = this.menu('Examples');
    examples.append(...EXAMPLES.map(([name, sql]) => new Option(name, sql)));
    this.history.disabled = true;
    pane.append(
      element('div', { class: 'query' }, this.editor,
        element('div', { class: 'actions' }, this.runButton, this.cancelButton, examples, this.history)),
      element('div', { class: 'answer' },
        element('div', { class: 'actions' }, this.status, this.tracks, this.trackButton), this.output));
    this.editor.addEventListener('keydown', (event) => {
      if (event.key === 'Escape' && this.request) this.cancel();
      else if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) this.run();
      else return;
      event.preventDefault();
    });
    store.watch(['queryTracks'], () => this.listTracks());
  }

  /** Choosing from it fills the editor. It keeps the choice until it loses the focus, so arrow keys can browse it. */
  private menu(title: string): HTMLSelectElement {
    const menu = element('select', { 'aria-label': title }, element('option', { value: '', hidden: '' }, title));
    menu.addEventListener('change', () => (this.editor.value = menu.value));
    menu.addEventListener('blur', () => (menu.value = ''));
    return menu;
  }

  private remember(sql: string): void {
    this.past = [sql, ...this.past.filter((other) => other !== sql)].slice(0, HISTORY_LENGTH);
    this.history.length = 1;
    this.history.append(...this.past.map((each) => new Option(oneLine(each), each)));
    this.history.value = '';
    this.history.disabled = false;
  }

  private setRequest(request: AbortController | null, status: string): void {
    this.request?.abort();
    this.request = request;
    this.status.textContent = status;
    if (!request && document.activeElement === this.cancelButton) this.editor.focus();
    this.cancelButton.hidden = !request;
    this.pane.setAttribute('aria-busy', String(!!request));
  }

  private cancel(): void {
    this.setRequest(null, 'Cancelled');
  }

  /** Runs one request at a time. `show` gives what the status is to say. */
  private async ask<Answer>(send: (signal: AbortSignal) => Promise<Answer>, show: (answer: Answer) => string) {
    const request = new AbortController();
    this.setRequest(request, 'Running…');
    let status = 'Failed';
    try {
      const answer = await send(request.signal);
      if (this.request === request) status = show(answer);
    } catch (error) {
      if (this.request === request) this.showError(messageOf(error));
    }
    if (this.request !== request) return;
    this.request = null;
    this.setRequest(null, status);
  }

  private showError(message: string): void {
    this.trackButton.disabled = true;
    this.output.replaceChildren(element('pre', { class: 'error', role: 'alert' }, visible(message)));
  }

  private run(): void {
    const { value, selectionStart, selectionEnd } = this.editor;
    const sql = value.slice(selectionStart, selectionEnd).trim() || value.trimEnd();
    if (!sql) return;
    this.remember(sql);
    void this.ask((signal) => this.engine.query(sql, signal), (result) => {
      this.shownSql = sql;
      this.trackButton.disabled = !canBeTrack(result);
      this.output.replaceChildren(resultTable(result, (row) => void this.goToRow(result, row)));
      return summary(result);
    });
  }

  private async goToRow(result: Rows, row: Row): Promise<void> {
    this.jump.abort();
    this.jump = new AbortController();
    const source = { sql: this.shownSql, columns: result.columns };
    const found = await jumpToRow(this.store, this.engine, source, row, this.jump.signal);
    if (!this.request) this.status.textContent = found ? summary(result) : 'That row is not within the trace.';
  }

  private addTrack(): void {
    const sql = this.shownSql;
    const name = `Query ${++this.tracksMade}`;
    void this.ask((signal) => this.engine.trackFromQuery(sql, name, signal), (track) => {
      this.store.set({ queryTracks: [...this.store.state.queryTracks, { sql, track }] });
      return `Added the track ${name}`;
    });
  }

  private listTracks(): void {
    const { queryTracks } = this.store.state;
    const numbers = queryTracks.map(({ track }) => Number(/^Query (\d+)$/.exec(track.name)?.[1] ?? 0));
    this.tracksMade = Math.max(this.tracksMade, ...numbers);
    this.tracks.replaceChildren(...queryTracks.map((entry) => element('li', {},
      button(visible(entry.track.name), () => (this.editor.value = entry.sql), { title: entry.sql }),
      button('×', () => {
        this.store.set({ queryTracks: queryTracks.filter((other) => other !== entry) });
        this.editor.focus();
      }, { 'aria-label': `Remove ${entry.track.name}`, title: 'Remove this track' }))));
  }
}

export function mountSql(parent: HTMLElement, store: Store, engine: Engine): void {
  const pane = element('div', { class: 'pane sql', role: 'region', 'aria-label': 'SQL queries' });
  parent.append(pane);
  if (engine.limits === null) new SqlPane(pane, store, engine);
  else pane.append(emptyState('An exported file has no SQL',
    'Queries run in Fenceline itself, on the whole trace. Open the trace with "fenceline view" to use them.'));
}
