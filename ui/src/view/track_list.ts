/* The list of tracks: scrolling, the keyboard's cursor, folds and pins. Only rows on the screen have labels. */
import { element } from '../dom';
import { LIFE_ROOM } from '../draw/selection';
import type { Band } from '../draw/surface';
import type { Group, Track } from '../protocol';
import type { Store } from '../state';
import { clamp } from './camera';
import { pointIn } from './gestures';
import { makeLabel } from './labels';
import { Rows, Tree } from './rows';
import type { GroupRow, Row, TrackRow } from './rows';
import { Scrollbar } from './scrollbar';

/** Pins that take more of the height than this scroll with the rest, which they would otherwise crowd out. */
const MOST_HELD = 0.6;

export class TrackList {
  readonly element = element('div', { class: 'labels', role: 'tree', tabindex: '0', 'aria-label': 'Tracks' });
  readonly scrollbar = new Scrollbar((scroll) => this.scrollTo(scroll));
  readonly onScroll: (() => void)[] = [];
  scroll = 0;
  private rows: Rows;
  private readonly tree: Tree;
  /** The groups that were collapsed since the filter last changed. */
  private readonly shut = new Set<string>();
  private labels = new Map<Row, HTMLElement>();
  private cursorKey = '';
  private height = 0;
  /** The engine with room for a job's life. It keeps it until another needs it, so that rows seldom move. */
  private roomyUri = '';

  constructor(
    private readonly store: Store,
    private readonly heightOf: (track: Track) => number,
    private readonly requestFrame: () => void,
  ) {
    this.tree = new Tree(store.outline);
    this.rows = new Rows(this.tree, store.state, this.shut, heightOf);
    let built = store.state;
    store.watch(['filter', 'pinned', 'toggled', 'queryTracks'], (state) => {
      if (state === built) return;
      const isNewFilter = state.filter !== built.filter;
      built = state;
      if (isNewFilter) this.shut.clear();
      this.rebuild();
      if (isNewFilter) this.scrollTo(0);
    });
    store.watch(['details'], ({ details }) => {
      if (!details?.life.length || details.place.uri === this.roomyUri) return;
      const { cursor } = this;
      const wasShown = cursor && this.visible().includes(cursor);
      this.roomyUri = details.place.uri;
      this.rebuild();
      if (wasShown && this.cursor) this.scrollInto(this.cursor);
    });
    this.element.addEventListener('click', (event) => {
      if (!(event.target as Element).closest('button')) this.clickAt(pointIn(this.element, event).y);
    });
    this.element.addEventListener('focus', () => {
      if (!this.cursor) this.cursorKey = this.visible()[0]?.key ?? '';
      requestFrame();
    });
    this.element.addEventListener('pointerdown', () => this.element.classList.add('pointed'));
    this.element.addEventListener('blur', () => this.element.classList.remove('pointed'));
  }

  get cursor(): Row | undefined {
    return this.rows.find(this.cursorKey);
  }

  get isEmpty(): boolean {
    return this.rows.all.length === this.rows.onTop;
  }

  /** The height of the rows that stay at the top while the others scroll. */
  get heldHeight(): number {
    const height = this.rows.all[this.rows.onTop]?.top ?? this.rows.height;
    return height <= this.height * MOST_HELD ? height : 0;
  }

  private get mostScroll(): number {
    return Math.max(0, Math.ceil(this.rows.height - this.height));
  }

  scrollTo(wanted: number): void {
    const scroll = clamp(wanted, 0, this.mostScroll);
    if (scroll === this.scroll) return;
    this.scroll = scroll;
    this.requestFrame();
    this.onScroll.forEach((react) => react());
  }

  /** From the top. */
  visible(): Row[] {
    const { rows, heldHeight, scroll } = this;
    const scrolled = rows.all.slice(rows.indexAt(scroll + heldHeight), rows.indexAt(scroll + this.height) + 1);
    return heldHeight ? [...rows.all.slice(0, rows.onTop), ...scrolled] : scrolled;
  }

  /** Where a row is on the screen. */
  topOf(row: Row): number {
    return row.top < this.heldHeight ? row.top : row.top - Math.round(this.scroll);
  }

  rowAt(y: number): Row | undefined {
    return y < 0 ? undefined : this.rows.all[this.rows.indexAt(y < this.heldHeight ? y : y + Math.round(this.scroll))];
  }

  bandOf(uri: string): Band | undefined {
    const row = this.rows.ofTrack(uri);
    const track = row?.track ?? this.tree.tracks.get(uri);
    if (!row || !track) return undefined;
    const { heldHeight } = this;
    const top = this.topOf(row);
    const isUnderPins = row.top >= heldHeight && top + row.height / 2 < heldHeight;
    return { track, top: isUnderPins ? top - heldHeight - row.height : top, height: row.height };
  }

  /** Those of the tracks on the screen. */
  bands(): Band[] {
    const { heldHeight } = this;
    return this.visible().flatMap((row) => {
      if (!row.track) return [];
      const top = this.topOf(row);
      const covered = row.top < heldHeight ? 0 : Math.max(0, heldHeight - top);
      return { track: row.track, top, height: row.height, covered };
    });
  }

  /** Takes note of the room that it has. If that shrank, the cursor's row stays on the screen. */
  measure(): void {
    const { cursor } = this;
    const wasShown = cursor && this.visible().includes(cursor);
    const before = this.height;
    this.height = this.element.clientHeight;
    if (wasShown && this.height < before) this.scrollInto(cursor);
    this.scrollTo(this.scroll);
  }

  /** Brings the labels and the scrollbar up to date. */
  render(): void {
    const { heldHeight, mostScroll, cursor } = this;
    const before = this.labels;
    const { pinned } = this.store.state;
    const labelOf = (row: Row) => before.get(row) ?? makeLabel(row, pinned, (its) => this.togglePin(its));
    this.labels = new Map(this.visible().map((row) => [row, labelOf(row)]));
    for (const [row, label] of before) if (!this.labels.has(row)) label.remove();

    let next = this.element.firstChild;
    for (const [row, label] of this.labels) {
      if (label === next) next = label.nextSibling;
      else this.element.insertBefore(label, next);
      label.id = `row-${this.rows.indexAt(row.top)}`;
      label.style.top = `${this.topOf(row)}px`;
      label.classList.toggle('held', row.top < heldHeight);
      label.setAttribute('aria-selected', String(row === cursor));
    }
    this.element.setAttribute('aria-activedescendant', (cursor && this.labels.get(cursor)?.id) ?? '');
    this.scrollbar.update(this.scroll, mostScroll, this.height);
  }

  /** Takes the focus for the keyboard's sake, so that the cursor shows. */
  takeFocus(): void {
    this.element.focus();
    this.element.classList.remove('pointed');
  }

  clickAt(y: number): void {
    const row = this.rowAt(y);
    if (row) this.cursorKey = row.key;
    if (row?.group) this.toggle(row);
    this.element.focus();
    this.element.classList.add('pointed');
    this.requestFrame();
  }

  moveCursor(step: number): void {
    const index = this.rows.indexAt(this.cursor?.top ?? this.scroll) + step;
    this.setCursor(this.rows.all[clamp(index, 0, this.rows.all.length - 1)]);
  }

  movePage(step: number): void {
    const y = (this.cursor?.top ?? this.scroll) + step * (this.height - this.heldHeight);
    this.setCursor(this.rows.all[this.rows.indexAt(clamp(y, 0, this.rows.height - 1))]);
  }

  moveToEnd(step: number): void {
    this.moveCursor(step * this.rows.all.length);
  }

  toggleAtCursor(): void {
    if (this.cursor?.group) this.toggle(this.cursor);
  }

  pinAtCursor(): void {
    if (this.cursor?.track) this.togglePin(this.cursor);
  }

  /** Collapses every group that shows, or, if none is open, expands them. */
  toggleAll(): void {
    const headings = this.rows.all.filter((row) => row.group !== undefined);
    const open = headings.filter((row) => row.open);
    this.setOpen((open.length ? open : headings).map((row) => row.group), !open.length);
  }

  /** Expands, unfilters and scrolls as far as it takes to show a track. */
  reveal(uri: string): void {
    this.measure();
    if (!this.rows.ofTrack(uri)?.track) this.setOpen(this.tree.ancestors(uri), true);
    if (!this.rows.ofTrack(uri) && this.tree.tracks.has(uri)) {
      this.store.set({ filter: '' });
      this.setOpen(this.tree.ancestors(uri), true);
    }
    if (this.cursor?.track?.uri !== uri) this.cursorKey = this.rows.ofTrack(uri)?.key ?? this.cursorKey;
    if (this.cursor) this.scrollInto(this.cursor, this.height / 3);
  }

  /** Scrolls if the row is cut off, and then leaves `margin` beside it where there is room. */
  scrollInto(row: Row, margin = 0): void {
    const { heldHeight } = this;
    if (row.top < heldHeight) return;
    const [highest, lowest] = [row.top - heldHeight, row.top + row.height - this.height];
    const fillsTheScreen = highest <= this.scroll && this.scroll <= lowest;
    if (fillsTheScreen) return;
    const room = clamp((highest - lowest) / 2, 0, margin);
    if (this.scroll > highest) this.scrollTo(highest - room);
    else if (this.scroll < lowest) this.scrollTo(Math.min(lowest + room, highest));
  }

  private setCursor(row: Row | undefined): void {
    if (!row) return;
    this.cursorKey = row.key;
    this.scrollInto(row);
    this.requestFrame();
  }

  private toggle(row: GroupRow): void {
    this.setOpen([row.group], !row.open);
  }

  private setOpen(groups: Group[], open: boolean): void {
    const exceptions = this.rows.filtered ? this.shut : new Set(this.store.state.toggled);
    for (const { uri, collapsed } of groups) {
      const isOpenByDefault = this.rows.filtered || !collapsed;
      if (open === isOpenByDefault) exceptions.delete(uri);
      else exceptions.add(uri);
    }
    if (this.rows.filtered) this.rebuild();
    else this.store.set({ toggled: [...exceptions] });
  }

  private togglePin({ track, role }: TrackRow): void {
    const { pinned, queryTracks } = this.store.state;
    if (role === 'query') this.store.set({ queryTracks: queryTracks.filter((query) => query.track !== track) });
    else if (pinned.includes(track.uri)) this.store.set({ pinned: pinned.filter((uri) => uri !== track.uri) });
    else this.store.set({ pinned: [...pinned, track.uri] });
  }

  private rebuild(): void {
    const heightOf = (track: Track) => this.heightOf(track) + (track.uri === this.roomyUri ? LIFE_ROOM : 0);
    this.rows = new Rows(this.tree, this.store.state, this.shut, heightOf);
    this.requestFrame();
  }
}
