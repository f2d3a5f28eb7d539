/* The panes around the timeline. Each fills the parent that it is given. */
import { element } from '../dom';
import type { Engine } from '../engine';
import type { Store } from '../state';

type Mount = (parent: HTMLElement, store: Store, engine: Engine) => void;

export const mountReport: Mount = (parent) => parent.append(element('div', { class: 'report' }));
export const mountDetails: Mount = (parent) => parent.append(element('div', { class: 'details' }));
export const mountSql: Mount = (parent) => parent.append(element('div', { class: 'sql' }));
export const mountSearch: Mount = (parent) => parent.append(element('div', { class: 'search' }));

/** Each entry is the keys, parted by spaces, and what they do. */
export const showHelp: (keys: readonly (readonly [string, string])[]) => void = () => undefined;
