/* What the user is looking at. The parts of the page share this and the engine, and do not know each other. */
import type { Details, ItemRef, Outline, Place, Range, Track } from './protocol';

export interface State {
  view: Range;
  selected: ItemRef | null;
  /** Those of `selected`, once they have come. */
  details: Details | null;
  /** A stretch that the user dragged over. */
  range: Range | null;
  /** Asks the timeline to bring a place into view. It sets this back to null. */
  reveal: Place | null;
  /** Tracks by uri, and the groups that are the other way than the outline says. */
  pinned: readonly string[];
  toggled: readonly string[];
  filter: string;
  search: string;
  queryTracks: readonly { sql: string; track: Track }[];
  dark: boolean;
}

export class Store {
  private readonly watchers: { keys: readonly (keyof State)[]; react: (state: State) => void }[] = [];

  constructor(
    readonly outline: Outline,
    private current: State,
  ) {}

  get state(): Readonly<State> {
    return this.current;
  }

  set(change: Partial<State>): void {
    const before = this.current;
    const after = (this.current = { ...before, ...change });
    for (const { keys, react } of this.watchers) {
      if (keys.some((key) => before[key] !== after[key])) react(this.current);
    }
  }

  /** Calls `react` now, and whenever one of the keys changes. */
  watch(keys: readonly (keyof State)[], react: (state: State) => void): void {
    this.watchers.push({ keys, react });
    react(this.current);
  }

  /** Selects an item and brings it into view. */
  goTo(place: Place): void {
    this.set({ selected: { table: place.table, id: place.id }, range: null, reveal: place });
  }
}
