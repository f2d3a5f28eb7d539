/* Finds and unpacks the records that src/server/parcels.c put in an exported file. */

type Key = readonly [number, number];
type Records = Record<string, unknown>;

const PARCELS_KEPT = 48;

async function unpack(element: Element): Promise<Records> {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  return (await new Response(json).json()) as Records;
}

function parseKey(text: string): Key {
  const [major = 0, minor = 0] = text.split(' ').map(Number);
  return [major, minor];
}

const compareKeys = (a: Key, b: Key): number => a[0] - b[0] || a[1] - b[1];

export class Parcels {
  private readonly byKind = new Map<string, { first: Key; element: Element }[]>();
  /** The longest unused comes first. */
  private readonly unpacked = new Map<Element, Promise<Records>>();

  constructor() {
    for (const element of document.querySelectorAll<HTMLElement>('script[data-kind]')) {
      const { kind = '', first = '' } = element.dataset;
      const parcels = this.byKind.get(kind) ?? [];
      parcels.push({ first: parseKey(first), element });
      this.byKind.set(kind, parcels);
    }
    for (const parcels of this.byKind.values()) parcels.sort((a, b) => compareKeys(a.first, b.first));
  }

  has(kind: string): boolean {
    return this.byKind.has(kind);
  }

  /** Undefined if it was left out. */
  async get(kind: string, [major, minor]: Key = [0, 0]): Promise<unknown> {
    const parcels = this.byKind.get(kind) ?? [];
    const after = parcels.findIndex(({ first }) => compareKeys(first, [major, minor]) > 0);
    const element = parcels[(after < 0 ? parcels.length : after) - 1]?.element;
    if (!element) return undefined;
    const records = this.unpacked.get(element) ?? unpack(element);
    this.unpacked.delete(element);
    this.unpacked.set(element, records);
    for (const oldest of this.unpacked.keys()) {
      if (this.unpacked.size <= PARCELS_KEPT) break;
      this.unpacked.delete(oldest);
    }
    return (await records)[`${major} ${minor}`];
  }

  /** Visits the records of a kind whose major key is wanted. */
  async scan(kind: string, wanted: number[], visit: (key: Key, record: unknown) => void): Promise<void> {
    const parcels = this.byKind.get(kind) ?? [];
    for (const [at, { first, element }] of parcels.entries()) {
      const last = parcels[at + 1]?.first[0] ?? Infinity;
      const majors = new Set(wanted.filter((major) => major >= first[0] && major <= last));
      if (majors.size === 0) continue;
      for (const [name, record] of Object.entries(await unpack(element))) {
        const key = parseKey(name);
        if (majors.has(key[0])) visit(key, record);
      }
    }
  }
}
