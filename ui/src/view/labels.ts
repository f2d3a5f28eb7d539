/* The name of a row, left of the canvas. */
import { button, element, processName } from '../dom';
import { icon } from '../icons';
import type { GroupRow, Row, TrackRow } from './rows';

/** `onPin` is the job of the button on a track's label. */
export function makeLabel(row: Row, pinned: readonly string[], onPin: (row: TrackRow) => void): HTMLElement {
  const label = row.group ? groupLabel(row) : trackLabel(row, pinned.includes(row.track.uri), () => onPin(row));
  label.setAttribute('role', 'treeitem');
  label.setAttribute('aria-level', String(row.level + 1));
  label.dataset.uri = (row.group ?? row.track).uri;
  label.style.height = `${row.height}px`;
  label.style.setProperty('--level', String(row.level));
  return label;
}

function names({ name, note }: { name: string; note?: string }, isProcess = false): HTMLElement {
  const quiet = note && element('span', { class: 'note' }, note);
  const main = isProcess ? processName(name) : element('span', { class: 'name' }, name);
  return element('span', { class: isProcess ? 'names process' : 'names' }, main, quiet && ' ', quiet);
}

function groupLabel({ group, open }: GroupRow): HTMLElement {
  const title = [group.name, group.note].filter(Boolean).join('\n');
  const text = names(group, group.kind === 'process');
  return element('div', { class: 'group', title, 'aria-expanded': String(open) }, icon('chevron'), text);
}

function trackLabel({ track, role, height, continues }: TrackRow, isPinned: boolean, onPin: () => void): HTMLElement {
  const action = role === 'query' ? 'Remove' : isPinned ? 'Unpin' : 'Pin';
  const attributes = { class: 'flat', tabindex: '-1', title: action, 'aria-label': `${action} ${track.name}` };
  const title = [track.name, track.note, track.description].filter(Boolean).join('\n');
  const classes = `track ${role}${height >= 34 ? ' tall' : ''}`;
  const pin = button(icon(role === 'query' ? 'close' : 'pin'), onPin, attributes);
  const text = continues ? element('span', { class: 'names continued' }, 'slices') : names(track);
  return element('div', { class: classes, title }, text, pin);
}
