/* The one list of keys: it acts on them, and `?` shows it. */
import { showHelp } from '../panes';
import type { Store } from '../state';
import { between, extentOf } from '../view/camera';
import type { Direction } from '../view/flight';
import type { Timeline } from '../view/timeline';
import type { Layout } from './layout';
import type { Theme } from './theme';

interface Binding {
  /** As shown, parted by spaces. */
  keys: string;
  does: string;
  /** Gets which of the keys it was. Without it, the entry only tells of a gesture, or of a pane's own key. */
  act?: (index: number) => void;
  /** For keys that act while held. They go by their place on the keyboard, whatever its layout. */
  flies?: Direction[];
  /** Acts only from the tracks, or when nothing has the focus, as elsewhere the key has its usual job. */
  inTracks?: boolean;
}

const SHOWN_AS: Record<string, string> = {
  ArrowUp: '↑',
  ArrowDown: '↓',
  ArrowLeft: '←',
  ArrowRight: '→',
  Escape: 'Esc',
  PageUp: 'PgUp',
  PageDown: 'PgDn',
  ' ': 'Space',
};

export class Keys {
  private readonly bindings: Binding[];

  constructor(
    private readonly store: Store,
    private readonly timeline: Timeline,
    layout: Layout,
    theme: Theme,
  ) {
    const { camera, list } = timeline;
    const sign = (index: number) => (index ? 1 : -1);
    this.bindings = [
      { keys: 'W S', does: 'Zoom in and out, around the pointer', flies: ['in', 'out'] },
      { keys: 'A D', does: 'Pan left and right', flies: ['left', 'right'] },
      { keys: 'F', does: 'Fit the range or the selection', act: () => this.fit() },
      { keys: '0', does: 'Show the whole trace', act: () => camera.showAll() },
      { keys: 'R', does: 'Report on the selection, or else the view', act: () => this.markRange() },
      { keys: 'Esc', does: 'Clear the selection and the range', act: () => store.set({ selected: null, range: null }) },
      { keys: '↑ ↓', does: 'Previous and next track', inTracks: true, act: (index) => list.moveCursor(sign(index)) },
      { keys: 'PgUp PgDn', does: 'A screen of tracks', inTracks: true, act: (index) => list.movePage(sign(index)) },
      { keys: 'Home End', does: 'First, last track', inTracks: true, act: (index) => list.moveToEnd(sign(index)) },
      {
        keys: '← →',
        does: 'Previous and next item; collapse and expand a group',
        inTracks: true,
        act: (index) => timeline.stepAcross(sign(index)),
      },
      { keys: 'Enter Space', does: 'Collapse or expand a group', inTracks: true, act: () => list.toggleAtCursor() },
      { keys: 'C', does: 'Collapse or expand all groups', act: () => list.toggleAll() },
      { keys: 'P', does: 'Pin or unpin the track; remove a query’s', act: () => list.pinAtCursor() },
      { keys: '/', does: 'Search', act: () => layout.search.querySelector('input')?.select() },
      { keys: 'Enter Shift+Enter', does: 'Next and previous match, in the search box' },
      { keys: 'T', does: 'Filter tracks', act: () => layout.filter.select() },
      { keys: 'Q', does: 'Write SQL', act: () => layout.bottom.editSql() },
      { keys: 'Ctrl+Enter', does: 'Run the SQL' },
      { keys: 'I', does: 'Show or hide the summary', act: () => layout.toggleSummary() },
      { keys: 'L', does: 'Light or dark', act: () => theme.toggle() },
      { keys: '?', does: 'List the keys', act: () => this.help() },
      { keys: 'Drag', does: 'Report on a range' },
      { keys: 'Shift+drag Shift+wheel', does: 'Pan' },
      { keys: 'Ctrl+wheel Pinch', does: 'Zoom' },
    ];
    window.addEventListener('keydown', (event) => this.press(event));
    window.addEventListener('keyup', (event) => {
      const direction = this.directionOf(event);
      if (direction) timeline.flight.release(direction);
    });
  }

  help(): void {
    showHelp(this.bindings.map(({ keys, does }) => [keys, does]));
  }

  private directionOf({ code }: KeyboardEvent): Direction | undefined {
    const place = code.replace(/^Key/, '');
    return this.bindings.map(({ keys, flies }) => flies?.[keys.split(' ').indexOf(place)]).find(Boolean);
  }

  private press(event: KeyboardEvent): void {
    const target = event.target as HTMLElement;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector('dialog[open]')) return;
    if (target.matches('input, textarea, select')) {
      if (event.key === 'Escape') this.timeline.list.element.focus();
      return;
    }
    const direction = this.directionOf(event);
    if (direction) return this.timeline.flight.press(direction);

    const key = SHOWN_AS[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
    const binding = this.bindings.find(({ keys, act }) => act && keys.split(' ').includes(key));
    if (!binding) return;
    if (binding.inTracks) {
      if (target !== document.body && target !== this.timeline.list.element) return;
      this.timeline.list.takeFocus();
    }
    event.preventDefault();
    binding.act?.(binding.keys.split(' ').indexOf(key));
  }

  private fit(): void {
    const { range, details } = this.store.state;
    const extent = range ?? (details && extentOf(details));
    if (extent) this.timeline.camera.fit(extent);
  }

  private markRange(): void {
    const { view, details } = this.store.state;
    const extent = details && extentOf(details);
    const { start, end } = extent && extent.start < extent.end ? extent : view;
    this.store.set({ range: between(start, end) });
  }
}
