/* Flattens the outline's tree into the rows that pins, folds and the filter leave. */
import type { Group, Outline, Track } from '../protocol';
import type { State } from '../state';

const HEADING_HEIGHT = 24;

interface Placed {
  /** Unlike a uri it is unique, as a pinned track has two rows. */
  key: string;
  top: number;
  height: number;
  level: number;
}

export interface TrackRow extends Placed {
  track: Track;
  group?: undefined;
  role: 'query' | 'pinned' | 'member';
  /** It has a thread's slices, right below that thread's states. */
  continues: boolean;
}

export interface GroupRow extends Placed {
  track?: undefined;
  group: Group;
  open: boolean;
}

export type Row = TrackRow | GroupRow;

/** Finds a track and the groups around it by uri. */
export class Tree {
  readonly tracks = new Map<string, Track>();
  private readonly parents = new Map<string, Group>();

  constructor(readonly outline: Outline) {
    outline.groups.forEach((group) => this.add(group));
  }

  /** From the innermost. */
  ancestors(uri: string): Group[] {
    const parent = this.parents.get(uri);
    return parent ? [parent, ...this.ancestors(groupKey(parent))] : [];
  }

  private add(group: Group): void {
    for (const track of group.tracks) {
      this.tracks.set(track.uri, track);
      this.parents.set(track.uri, group);
    }
    for (const inner of group.groups) {
      this.parents.set(groupKey(inner), group);
      this.add(inner);
    }
  }
}

function groupKey(group: Group): string {
  return `group ${group.uri}`;
}

/** The words that the name and note of a track or group do not hold. */
function unmatched(words: string[], { name, note }: Track | Group): string[] {
  if (!words.length) return words;
  const text = `${name} ${note ?? ''}`.toLowerCase();
  return words.filter((word) => !text.includes(word));
}

export class Rows {
  readonly all: Row[] = [];
  /** How many rows, from the first, are query tracks and pins. */
  readonly onTop: number;
  readonly filtered: boolean;
  height = 0;
  private readonly byKey = new Map<string, Row>();
  private readonly toggled: Set<string>;

  /** A filter opens the groups that it finds tracks in, but for those in `shut`. */
  constructor(
    private readonly tree: Tree,
    state: State,
    private readonly shut: ReadonlySet<string>,
    private readonly heightOf: (track: Track) => number,
  ) {
    const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
    this.filtered = words.length > 0;
    this.toggled = new Set(state.toggled);
    for (const { track } of state.queryTracks) this.addTrack(track, 0, 'query');
    for (const uri of state.pinned) {
      const track = tree.tracks.get(uri);
      if (track) this.addTrack(track, 0, 'pinned');
    }
    this.onTop = this.all.length;
    for (const group of tree.outline.groups) this.addGroup(group, 0, words);
  }

  find(key: string): Row | undefined {
    return this.byKey.get(key);
  }

  /** The row that stands for a track: its pin, its own, or the heading that it is folded into. */
  ofTrack(uri: string): Row | undefined {
    const own = this.find(`pinned ${uri}`) ?? this.find(`query ${uri}`) ?? this.find(`member ${uri}`);
    if (own) return own;
    const headings = this.tree.ancestors(uri).map((group) => this.find(groupKey(group)));
    return headings.find((row) => row?.group && !row.open);
  }

  /** The index of the first row that ends below y. */
  indexAt(y: number): number {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const row = this.all[middle];
      if (row && row.top + row.height <= y) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private addGroup(group: Group, level: number, wanted: string[]): void {
    if (this.filtered && !holdsMatch(group, wanted)) return;
    const open = this.filtered ? !this.shut.has(group.uri) : group.collapsed === this.toggled.has(group.uri);
    this.add({ key: groupKey(group), top: this.height, height: HEADING_HEIGHT, level, group, open });
    if (!open) return;
    const words = unmatched(wanted, group);
    for (const track of group.tracks) {
      if (!unmatched(words, track).length) this.addTrack(track, level + 1, 'member');
    }
    for (const inner of group.groups) this.addGroup(inner, level + 1, words);
  }

  private addTrack(track: Track, level: number, role: TrackRow['role']): void {
    const above = this.all.at(-1)?.track;
    const isSameThread = above?.kind === 'states' && above.name === track.name && above.note === track.note;
    const continues = isSameThread && track.kind === 'slices' && role === 'member';
    const height = this.heightOf(track);
    this.add({ key: `${role} ${track.uri}`, top: this.height, height, level, track, role, continues });
  }

  private add(row: Row): void {
    this.all.push(row);
    this.byKey.set(row.key, row);
    this.height += row.height;
  }
}

/** Each word may be found in a track's own name or in that of a group around it. */
function holdsMatch(group: Group, wanted: string[]): boolean {
  const words = unmatched(wanted, group);
  const isMatch = (track: Track) => !unmatched(words, track).length;
  return group.tracks.some(isMatch) || group.groups.some((inner) => holdsMatch(inner, words));
}
