/* Starts the page: finds the engine, and joins the parts through one store. */
import './theme.css';
import './base.css';
import { element } from './dom';
import type { Engine } from './engine';
import { embeddedEngine } from './file_engine';
import { Address } from './frame/address';
import { parseHash } from './frame/hash';
import { Keys } from './frame/keys';
import { Layout } from './frame/layout';
import { Theme } from './frame/theme';
import { SERVER_GONE, ServerEngine } from './server_engine';
import { Store } from './state';
import { Timeline } from './view/timeline';

const message = element('p', { id: 'message', role: 'status' }, 'Loading the trace…');

/** Fetches the details of whatever is selected. */
function followSelection(store: Store, engine: Engine, warn: (message: string) => void): void {
  store.watch(['selected'], async ({ selected }) => {
    store.set({ details: null });
    if (!selected) return;
    const isCurrent = () => store.state.selected === selected;
    const details = await engine.details(selected).catch(({ message }: Error) => {
      if (isCurrent() && message !== SERVER_GONE) warn(`The selection cannot be shown: ${message}`);
      return null;
    });
    if (isCurrent()) store.set(details ? { details } : { selected: null });
  });
}

function connect(): Engine {
  const gone = element('p', { id: 'gone', role: 'alert' }, SERVER_GONE);
  return new ServerEngine((answered) => {
    if (answered) gone.remove();
    else if (!gone.isConnected) document.getElementById('notices')?.before(gone);
  });
}

async function start(): Promise<void> {
  const engine = (await embeddedEngine()) ?? connect();
  const outline = await engine.outline();
  message.remove();
  const bookmark = parseHash(location.hash, outline);
  const store = new Store(outline, { ...bookmark.state, details: null, reveal: null, queryTracks: [], dark: false });
  const theme = new Theme(store, bookmark.theme);
  const timeline = new Timeline(store, engine);
  const layout = new Layout(store, engine, timeline.element, theme, () => keys.help());
  const keys = new Keys(store, timeline, layout, theme);
  const warn = (message: string) => layout.notify(message);
  new Address(store, engine, timeline.list, theme, warn);
  followSelection(store, engine, warn);
}

document.body.append(message);
start().catch((error: Error) => {
  message.textContent = error.message;
  document.body.replaceChildren(message);
});
