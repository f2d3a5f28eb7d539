/*
 * What the engine and the page say to each other. src/timeline writes these shapes as JSON.
 * A time is in nanoseconds after the trace's start, so that a double holds it exactly.
 */

export type Time = number;

export interface Range {
  start: Time;
  end: Time;
}

/** GET api/outline: all that the page needs before it can draw. */
export interface Outline {
  title: string;
  /** The trace's start on its own clock, in decimal. */
  origin: string;
  duration: Time;
  /** The stretch to open on: the report's window. */
  focus: Range;
  files: string[];
  warnings: string[];
  groups: Group[];
  /** For the overview strip: `load` tracks, such as all GPUs' and all CPUs', or else the first counter. */
  overview: Track[];
  /** Stretches in which events were lost or not recorded. No `cpu` means all of the machine. */
  lost: (Range & { machine: number; cpu?: number; label: string })[];
}

export interface Group {
  uri: string;
  name: string;
  /** Said more quietly, such as a driver or a pid. */
  note?: string;
  kind: 'machine' | 'gpu' | 'counters' | 'cpus' | 'process' | 'other';
  collapsed: boolean;
  /** The tracks come before the groups. */
  tracks: Track[];
  groups: Group[];
}

export function tracksOf(groups: Group[]): Track[] {
  return groups.flatMap((group) => [...group.tracks, ...tracksOf(group.groups)]);
}

/** Spans: jobs, slices, sched, states. Values: counter, and load (from 0 to 1). Marks: vblanks. */
export type TrackKind = 'jobs' | 'slices' | 'sched' | 'states' | 'counter' | 'load' | 'marks';

export interface Track {
  /** That of the `track` table, if it has a row there. */
  uri: string;
  name: string;
  /** Said more quietly, such as a tid, or the file where two tracks have one name. */
  note?: string;
  description?: string;
  kind: TrackKind;
  machine: number;
  cpu?: number;
  /** How many rows its spans are stacked in. */
  depth: number;
  unit?: string;
  /** The table that its items' ids are rows of. */
  table?: ItemTable;
}

export type ItemTable =
  'gpu_job' | 'frame' | 'slice' | 'sched' | 'thread_state' | 'counter' | 'vblank' | 'state' | 'query';

export interface ItemRef {
  table: ItemTable;
  id: number;
}

export const TILE_BUCKETS = 512;

/** A tile has TILE_BUCKETS buckets of 2 ** level ns each, and starts at index * TILE_BUCKETS * 2 ** level. */
export interface TileKey {
  uri: string;
  level: number;
  index: number;
}

export function tileRange(level: number, index: number): Range {
  const length = TILE_BUCKETS * 2 ** level;
  return { start: index * length, end: (index + 1) * length };
}

export const enum SpanFlag {
  Inferred = 1,
  Unfinished = 2,
}

/** POST api/tiles takes a line "LEVEL INDEX URI" for each tile, and gives a Tile for each; null for no such track. */
export type Tile = SpanTile | ValueTile;

/**
 * Columns with an entry for each span that touches the tile, by depth and then by time. Marks are spans of no length.
 * Neighbours that are shorter than a bucket and start in the same one may be merged; the longest stands for them.
 */
export interface SpanTile {
  /** Nothing was merged, so the tile serves every finer level too. */
  exact: boolean;
  /** After the tile's start; negative if the span began before it. */
  ts: Time[];
  dur: Time[];
  depth: number[];
  id: number[];
  /** Indexes into `texts`. `hue` is what to colour by: a job's or thread's process, a slice's name, a state.
   * A frame's is "Frame" or "Missed frame". */
  name: number[];
  hue: number[];
  flags: number[];
  /** How many spans the entry stands for, and how much of `dur` they cover. */
  count: number[];
  busy: Time[];
  texts: string[];
}

/** A process's hue is "NAME (PID)", so that two of one name differ. Search goes by the name alone. */
export const ownerName = (hue: string): string => hue.replace(/ \(-?\d+\)$/, '');

/** Columns with an entry for each step, from the one in force at the tile's start. */
export interface ValueTile {
  exact: boolean;
  /** After the tile's start. A step lasts until the next. */
  ts: Time[];
  /** The value, or the mean over time of a merged bucket; null where it is unknown. */
  value: (number | null)[];
  min: (number | null)[];
  max: (number | null)[];
  /** -1 where the step is no row of a table. */
  id: number[];
  /** The least and greatest value of the whole track. */
  bounds: [number, number];
}

/** Where an item is drawn. */
export interface Place extends ItemRef {
  uri: string;
  ts: Time;
  dur: Time;
  depth: number;
  name: string;
}

export interface Field {
  label: string;
  /** Text, a time, a duration or a number; null if the trace does not show it. */
  text?: string | null;
  time?: Time | null;
  duration?: Time | null;
  number?: number | null;
  unit?: string;
  link?: Place;
}

/** One end of an arrow. */
export interface Anchor {
  uri: string;
  ts: Time;
  depth: number;
}

export interface Arrow {
  kind: 'submit' | 'needs' | 'wake' | 'flow';
  from: Anchor;
  to: Anchor;
}

export interface Phase extends Range {
  /** `signalled` runs from the job's end on the GPU until the CPU learned of it. */
  kind: 'queued' | 'runnable' | 'running' | 'preempted' | 'signalled';
  inferred: boolean;
}

/** All the time that one cause took. The range is its longest stretch. */
export interface Cause extends Range {
  label: string;
  /** Those at 0 add up to the latency. Any other lies within the last one before it that is less deep. */
  depth: number;
  duration: Time;
  blame: string;
  link?: Place;
}

export interface Why {
  latency: Time;
  sentences: string[];
  causes: Cause[];
  /** What the item was waiting for at each moment, in order, and where that is drawn. */
  chain: (Range & { uri: string; depth: number })[];
}

/** GET api/details?table=&id= */
export interface Details {
  place: Place;
  /** Such as "GPU job". */
  kind: string;
  sections: { title: string; fields: Field[] }[];
  /** A job's life, in order; otherwise empty. */
  life: Phase[];
  arrows: Arrow[];
  /** For a job or a frame that took any time. */
  why?: Why;
}

/** GET api/search?text=&step=next|previous, with &table=&id= to go on from a match, or else &ts= to start there. */
export interface Match {
  total: number;
  /** From 0, in the order of time. It wraps around. */
  position: number;
  place: Place | null;
}

/** POST api/query?ticket= takes SQL. POST api/cancel?ticket= stops it. */
export interface Rows {
  columns: string[];
  /** Integers come as decimal text, to keep their 64 bits; `numeric` says which columns hold only numbers. */
  rows: (string | number | null)[][];
  numeric: boolean[];
  /** There were more rows than these. */
  truncated: boolean;
  elapsed: Time;
}

/* POST api/track?ticket=&name= takes SQL with `ts`, and `dur` and `name` or else `value`, and gives a Track. */

/* GET api/report, with ?start=&end= for a range, gives the JSON of `fenceline report`. */

/* A failure has a status of 400 or more, and its message as plain text. */
