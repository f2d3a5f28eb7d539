/* An exported file's engine, without a browser. The server, on the same trace, gives the expected answers. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, serve } from './browser.js';
import { importSource } from './bundle.js';
import { desktop, folder } from './traces.js';

const { embeddedEngine } = await importSource(`export * from './file_engine';`);

let seed = 1;
const below = (limit) => Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * limit);
const tracksOf = (groups) => groups.flatMap((group) => [...group.tracks, ...tracksOf(group.groups)]);

function exported(trace, words = [], edit = (html) => html) {
  const options = { encoding: 'utf8', maxBuffer: 2e7, stdio: 'pipe' };
  const html = edit(execFileSync(binary, ['view', trace, '--html', '-', ...words], options));
  const parcels = Array.from(html.matchAll(/data-kind="(.+?)" data-first="(.+?)">(.+?)</g),
    ([, kind, first, textContent]) => ({ dataset: { kind, first }, textContent }));
  globalThis.document = { querySelectorAll: () => parcels };
  return embeddedEngine();
}

async function served(t, trace) {
  const { address, stop } = await serve(trace);
  t.after(stop);
  return async (path, body) => (await fetch(`${address}api/${path}`, { method: body ? 'POST' : 'GET', body })).json();
}

/** Slice `i` starts at 10 * i µs and is named "slice i;". A counter steps with each. */
function crowded(count) {
  const events = Array.from({ length: count }, (_, i) => [
    { ph: 'X', pid: 1, tid: 1, ts: 10 * i, dur: (1 + below(9000)) / 1000, name: `slice ${i};${below(2e9)}` },
    { ph: 'C', pid: 1, ts: 10 * i + 1, name: 'level', args: { value: below(1000) } },
  ]).flat();
  const path = join(folder, `crowded${count}.json`);
  writeFileSync(path, JSON.stringify(events));
  return { path, slices: events.filter(({ ph }) => ph === 'X') };
}

/** What a tile shows inside its own stretch. */
function shown(tile) {
  const { ts, dur, depth, id, name, hue, texts, value } = tile;
  if (!texts) {
    return ts.map((start, at) => [Math.max(start, 0), value[at]]).filter((_, at) => value[at] !== value[at - 1]);
  }
  return ts
    .map((start, at) => [start, dur[at], depth[at], id[at], texts[name[at]], texts[hue[at]]])
    .filter(([start, length]) => start >= 0 || start + length > 0);
}

for (const [name, trace] of [['a sparse', desktop], ['a crowded', crowded(3000).path]]) {
  test(`any exact tile of ${name} trace is the server's`, async (t) => {
    const [engine, ask] = [await exported(trace), await served(t, trace)];
    const { groups, duration } = await engine.outline();
    const tracks = tracksOf(groups).filter(({ kind }) => kind !== 'load');
    const keys = tracks.flatMap(({ uri }) => Array.from({ length: 60 }, (_, at) => {
      const level = at % 20;
      return { uri, level, index: below(duration / 512 / 2 ** level) };
    }));
    const expected = await ask('tiles', keys.map(({ level, index, uri }) => `${level} ${index} ${uri}`).join('\n'));
    const tiles = await engine.tiles(keys);
    assert.ok(expected.filter((tile) => tile.exact && tile.ts.length).length > 20);
    for (const [at, tile] of expected.entries()) {
      if (tile.exact) assert.deepEqual(shown(tiles[at]), shown(tile), JSON.stringify(keys[at]));
    }
    assert.deepEqual(await engine.tiles([{ uri: 'none', level: 0, index: 0 }]), [null]);
  });
}

test("search steps through the server's matches, both ways", async (t) => {
  const [engine, ask] = [await exported(desktop), await served(t, desktop)];
  for (const [text, step] of [['RA', 'next'], ['e', 'next'], ['e', 'previous'], ['absent', 'next']]) {
    let from = 41e6;
    for (let steps = 0; steps < 25; steps++) {
      const start = from.table ? { table: from.table, id: from.id } : { ts: from };
      const match = await engine.search(text, step, from);
      assert.deepEqual(match, await ask(`search?${new URLSearchParams({ text, step, ...start })}`));
      from = match.place ?? from;
    }
  }
});

test('a file that is short of room has plain details for the rest, and says so', async () => {
  const { path, slices } = crowded(8000);
  const engine = await exported(path, ['--max-size', '1']);
  assert.match(engine.limits, /^To stay within 1 MB, this file has full details for only some events\./);
  const { total, place } = await engine.search('slice 7999;', 'next', 0);
  assert.deepEqual([total, place.ts, place.dur], [1, 79990000, Math.round(slices[7999].dur * 1000)]);
  const details = await engine.details(place);
  assert.deepEqual(details.place, place);
  assert.match(details.sections[0].fields.at(-1).text, /no room/);
  await assert.rejects(engine.details({ table: 'slice', id: 8000 }), /no slice/);
});

test('SQL and reports for a range say what they need', async () => {
  const engine = await exported(desktop);
  for (const asked of [engine.query('SELECT 1'), engine.trackFromQuery(''), engine.report({ start: 0, end: 1 })])
    await assert.rejects(asked, /needs the trace itself.*fenceline view/);
});

test('a file that was cut off says so, and shows what it has', async () => {
  const engine = await exported(desktop, [], (html) => html.slice(0, html.indexOf('data-kind="slice"')));
  assert.match(engine.limits, /cut off/);
  assert.equal((await engine.search('draw', 'next', 0)).total, 5);
});
