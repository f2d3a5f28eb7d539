/* Frames, and why a job or a frame took so long. traces.js gives the times that the figures are worked out from. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { binary, launchBrowser, openPage, serve } from './browser.js';
import { openEasel } from './easel.js';
import { MS, apart, hostile, hostileNames, stutter } from './traces.js';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

async function served(t, trace) {
  const server = await serve(trace);
  t.after(server.stop);
  return server.address;
}

function exported(_, trace) {
  execFileSync(binary, ['view', trace, '--html', `${trace}.html`], { stdio: 'pipe' });
  return pathToFileURL(`${trace}.html`).href;
}

const flat = (text) => text.replace(/\s+/g, ' ').trim();
const why = (page) => page.getByRole('region', { name: 'Why', exact: true });
const causes = async (page) => (await why(page).locator('tr').allInnerTexts()).map(flat);

function addressHas(page, name, value) {
  return page.waitForFunction(([key, text]) => new URLSearchParams(location.hash.slice(1)).get(key) === text,
    [name, value]);
}

for (const open of [served, exported]) {
  test(`a job's causes lead to the job to blame, when ${open.name}`, async (t) => {
    const page = await openPage(t, browser, `${await open(t, apart)}#selected=gpu_job.1`);
    assert.match(await why(page).locator('p').innerText(), /it waited for the fence of job 0 of game \(100\)/);
    const [fence, within] = await causes(page);
    assert.match(fence, /^waiting for a fence 4 ms [\d.]+% job 0, game \(100\)$/);
    assert.match(within, /^running on the GPU 4 ms/);
    await why(page).getByRole('button', { name: 'job 0, game (100)' }).first().click();
    await why(page).filter({ hasText: 'Job 0 of game' }).waitFor();
  });

  test(`a missed frame says by how much, and a cause leads to its stretch, when ${open.name}`, async (t) => {
    const page = await openPage(t, browser, `${await open(t, stutter)}#selected=frame.1`);
    assert.match(await why(page).locator('p').innerText(), /missed its deadline by 14.0 ms/);
    const [unknown, late] = await causes(page);
    assert.match(unknown, /^unknown 28 ms 93.3% needs /);
    assert.match(late, /^late start 2 ms 6.7%/);
    await why(page).getByRole('button', { name: 'late start' }).click();
    await addressHas(page, 'range', `${20 * MS}-${22 * MS}`);
  });
}

test('names in the causes stay text', async (t) => {
  const page = await openPage(t, browser, `${await served(t, hostile)}#selected=gpu_job.0`);
  assert.ok((await why(page).innerText()).includes(hostileNames[0]));
  assert.equal(await why(page).locator('img, script').count(), 0);
});

test('missed frames have their own colour, and the chain is marked on its rows', async (t) => {
  const spans = [{ ts: 0, dur: 300, hue: 'Frame' }, { ts: 400, dur: 300, hue: 'Missed frame' }];
  const tracks = [{ uri: 'frames', kind: 'slices', table: 'frame', spans }, { uri: 'gfx', kind: 'jobs', spans: [] }];
  const { colours, paint } = await openEasel(t, browser, { tracks });
  const [[onTime], [missed], [empty]] = [await colours(250, 10), await colours(650, 10), await colours(550, 60)];
  assert.equal(new Set([onTime, missed, empty]).size, 3);
  const place = { table: 'frame', id: 1, uri: 'frames', ts: 400, dur: 300, depth: 0, name: 'Board' };
  const chain = [{ uri: 'gfx', depth: 0, start: 500, end: 600 }];
  await paint({ selected: place, details: { place, life: [], arrows: [], why: { chain } } });
  assert.notDeepEqual(await colours(550, 60), [empty]);
  assert.deepEqual(await colours(610, 60), [empty]);
});
