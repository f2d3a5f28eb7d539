/* Keeps the address in step with the page, so that links, reload and Back work. */
import type { Engine } from '../engine';
import type { Store } from '../state';
import type { TrackList } from '../view/track_list';
import { formatHash, parseHash } from './hash';
import type { Bookmark } from './hash';
import type { Theme } from './theme';

/** Changes with less time between them, in milliseconds, are one move. */
const SETTLE = 300;

export class Address {
  private timer = 0;
  private restoring = false;
  private loadingQueries = new AbortController();
  /** The queries in the address, until their tracks have come. */
  private dueQueries: Bookmark['queries'] | null = null;
  /** Whether a move is under way, and the hash as far as it has come. */
  private moving = false;
  private latest = '';

  constructor(
    private readonly store: Store,
    private readonly engine: Engine,
    private readonly list: TrackList,
    private readonly theme: Theme,
    private readonly warn: (message: string) => void,
  ) {
    this.restoring = true;
    store.watch(['selected', 'pinned'], () => this.record('step'));
    store.watch(['view', 'range'], () => this.record('move'));
    store.watch(['toggled', 'filter', 'search', 'queryTracks', 'dark'], () => this.record('amend'));
    list.onScroll.push(() => this.record('amend'));
    window.addEventListener('popstate', () => this.restore());
    this.restore();
  }

  private bookmark(): Bookmark {
    const { state } = this.store;
    const queries = this.dueQueries ?? state.queryTracks.map(({ sql, track }) => ({ name: track.name, sql }));
    return { state, queries, scroll: this.list.scroll, theme: this.theme.chosen };
  }

  /** An entry is made as a move begins and filled in as it ends, so that Back is right even in mid-move. */
  private record(change: 'step' | 'move' | 'amend'): void {
    if (this.restoring) return;
    const hash = formatHash(this.bookmark());
    if (hash === this.latest) return;
    if (change === 'step' || (change === 'move' && !this.moving)) {
      write('replaceState', this.latest);
      write('pushState', hash);
      this.moving = true;
    }
    this.latest = hash;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.moving = false;
      write('replaceState', this.latest);
    }, SETTLE);
  }

  private restore(): void {
    clearTimeout(this.timer);
    const { state, queries, scroll, theme } = parseHash(location.hash, this.store.outline);
    this.restoring = true;
    this.moving = false;
    this.store.set(changedPart(this.store.state, state));
    this.theme.choose(theme);
    this.list.measure();
    this.list.scrollTo(scroll);
    void this.restoreQueries(queries);
    this.latest = formatHash(this.bookmark());
    this.restoring = false;
  }

  private async restoreQueries(queries: Bookmark['queries']): Promise<void> {
    this.loadingQueries.abort();
    const { signal } = (this.loadingQueries = new AbortController());
    const known = this.store.state.queryTracks;
    const queryTracks = [];
    this.dueQueries = queries;
    for (const { name, sql } of queries) {
      const same = known.find((query) => query.sql === sql && query.track.name === name);
      try {
        queryTracks.push(same ?? { sql, track: await this.engine.trackFromQuery(sql, name, signal) });
      } catch (error) {
        if (signal.aborted) return;
        this.warn(`The track “${name}” could not be made: ${(error as Error).message}`);
      }
    }
    if (signal.aborted) return;
    this.dueQueries = null;
    const addedMeanwhile = this.store.state.queryTracks.filter((query) => !known.includes(query));
    this.store.set({ queryTracks: [...new Set(queryTracks), ...addedMeanwhile] });
  }
}

/** Firefox and Safari refuse entries that come as fast as a held key makes them. The page must go on regardless. */
function write(how: 'pushState' | 'replaceState', hash: string): void {
  try {
    history[how](null, '', hash);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/** Leaves out what has not changed, so that nothing is fetched again for it. */
function changedPart<Part extends object>(before: Part, after: Part): Partial<Part> {
  const isSame = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
  const differs = ([key, value]: [string, unknown]) => !isSame(before[key as keyof Part], value);
  return Object.fromEntries(Object.entries(after).filter(differs)) as Partial<Part>;
}
