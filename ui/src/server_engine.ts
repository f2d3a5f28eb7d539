/* The engine at the other end of the page's own address. */
import type { Engine } from './engine';
import type { Details, ItemRef, Match, Outline, Range, Rows, Tile, TileKey, Time, Track } from './protocol';

export const SERVER_GONE = 'Fenceline is no longer serving this trace. Run “fenceline view” again for a new address.';

type Parameters = Record<string, string | number>;

export class ServerEngine implements Engine {
  readonly limits = null;

  /** `onContact` learns, after each request, whether the server answered. */
  constructor(private readonly onContact: (answered: boolean) => void) {}

  outline(): Promise<Outline> {
    return this.ask('outline');
  }

  tiles(keys: TileKey[]): Promise<(Tile | null)[]> {
    const body = keys.map(({ level, index, uri }) => `${level} ${index} ${uri}\n`).join('');
    return this.ask('tiles', {}, { method: 'POST', body });
  }

  details({ table, id }: ItemRef): Promise<Details> {
    return this.ask('details', { table, id });
  }

  search(text: string, step: 'next' | 'previous', from: ItemRef | Time): Promise<Match> {
    const start: Parameters = typeof from === 'number' ? { ts: Math.round(from) } : { table: from.table, id: from.id };
    return this.ask('search', { text, step, ...start });
  }

  report(range: Range | null, signal?: AbortSignal): Promise<unknown> {
    return this.ask('report', range ? { start: Math.round(range.start), end: Math.round(range.end) } : {}, { signal });
  }

  query(sql: string, signal: AbortSignal): Promise<Rows> {
    return this.run('query', {}, sql, signal);
  }

  trackFromQuery(sql: string, name: string, signal: AbortSignal): Promise<Track> {
    return this.run('track', { name }, sql, signal);
  }

  /** Dropping the request would leave the SQL running, so it is cancelled by its ticket too. */
  private async run<Answer>(route: string, parameters: Parameters, sql: string, signal: AbortSignal): Promise<Answer> {
    // Several tabs may share the server, so a counter would not do.
    const ticket = 1 + Math.floor(Math.random() * 2 ** 30);
    const cancel = () => void this.send('cancel', { ticket }, { method: 'POST', keepalive: true }).catch(() => null);
    signal.addEventListener('abort', cancel);
    window.addEventListener('pagehide', cancel);
    try {
      return await this.ask<Answer>(route, { ...parameters, ticket }, { method: 'POST', body: sql, signal });
    } finally {
      signal.removeEventListener('abort', cancel);
      window.removeEventListener('pagehide', cancel);
    }
  }

  private async ask<Answer>(route: string, parameters: Parameters = {}, request: RequestInit = {}): Promise<Answer> {
    const response = await this.send(route, parameters, request);
    if (!response.ok) throw new Error((await response.text()).trim() || response.statusText);
    return (await response.json()) as Answer;
  }

  private async send(route: string, parameters: Parameters, request: RequestInit): Promise<Response> {
    const query = new URLSearchParams(Object.entries(parameters).map(([name, value]) => [name, String(value)]));
    try {
      const response = await fetch(`api/${route}?${query}`, request);
      this.onContact(true);
      return response;
    } catch (cause) {
      if (request.signal?.aborted) throw cause;
      this.onContact(false);
      throw new Error(SERVER_GONE, { cause });
    }
  }
}
