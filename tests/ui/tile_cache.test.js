/* Which tiles the page asks for, and what it draws from until they come. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { importSource } from './bundle.js';

const { TileCache } = await importSource(`export * from './draw/tile_cache';`);

/* So the root is level 11, and a tile of level 0 lasts 512. */
const DURATION = 2 ** 20 - 1;
const named = ({ level, index }) => `${level}/${index}`;
const merged = (key) => ({ exact: false, ts: [], name: named(key) });

function start(answer = merged, capacity = undefined) {
  const requests = [];
  const held = [];
  const engine = {
    async tiles(keys) {
      requests.push(keys.map(named));
      await new Promise((release) => held.push(release));
      return keys.map(answer);
    },
  };
  const cache = new TileCache(engine, DURATION, () => {}, capacity);
  async function frame(from, to, nsPerPixel = 1) {
    const pieces = cache.cover('track', { start: from, end: to }, nsPerPixel);
    await turn();
    return pieces.map(({ tile, start, end }) => [tile.name, start, end]);
  }
  async function settle(...view) {
    for (let frames = 0; frames < 50; frames++) {
      const pieces = await frame(...view);
      if (held.length === 0) return pieces;
      for (const release of held.splice(0)) release();
      await turn();
    }
    assert.fail('it never stops asking');
  }
  return { cache, requests, frame, settle };
}

test('a view asks in one request for a bucket per pixel, and then for its neighbours', async () => {
  const { cache, requests, settle } = start();
  assert.deepEqual(await settle(8192, 12_000, 4), [['2/4', 8192, 10_240], ['2/5', 10_240, 12_288]]);
  assert.deepEqual(requests, [['11/0', '2/4', '2/5'], ['2/3', '2/6']]);
  assert.equal(cache.due, false);
});

test('an exact tile serves every finer level without another request', async () => {
  const { requests, settle } = start((key) => ({ ...merged(key), exact: true }));
  await settle(0, DURATION, 2048);
  assert.deepEqual(await settle(512, 1500), [['11/0', 512, 1536]]);
  assert.deepEqual(requests, [['11/0']]);
});

test('finer tiles stand in where there are some, and coarser ones elsewhere', async () => {
  const { cache, frame, settle } = start();
  await settle(0, 500);
  assert.deepEqual(await frame(0, 2000, 4), [['0/0', 0, 512], ['0/1', 512, 1024], ['11/0', 1024, 2048]]);
  assert.equal(cache.due, true);
});

test('views that were passed while the engine was slow are never asked for', async () => {
  const { requests, frame, settle } = start();
  for (let index = 0; index < 100; index++) await frame(index * 512, index * 512 + 500);
  await settle(99 * 512, 99 * 512 + 500);
  assert.deepEqual(requests, [['11/0', '0/0'], ['0/1'], ['0/2'], ['0/99'], ['0/98', '0/100']]);
});

test('where fine tiles were left out, the finest that exists is drawn', async () => {
  const { cache, settle } = start((key) => (key.level < 5 ? null : merged(key)));
  assert.deepEqual(await settle(0, 500), [['5/0', 0, 512]]);
  assert.equal(cache.due, false);
});

test('a failure is kept to be shown, and not asked for again at once', async () => {
  const { cache, requests, settle } = start(() => {
    throw new Error('out of memory');
  });
  await settle(0, 500);
  assert.equal(requests.length, 1);
  assert.equal(cache.failure('track'), 'out of memory');
  assert.equal(cache.due, false);
});

test('old tiles are dropped past the capacity, but never those in view', async () => {
  const { frame, settle } = start(merged, 1);
  assert.deepEqual(await settle(0, 500), [['0/0', 0, 512]]);
  await settle(5120, 5600);
  assert.deepEqual(await frame(0, 500), [['11/0', 0, 512]]);
});
