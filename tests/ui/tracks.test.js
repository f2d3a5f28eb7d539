/* The list of tracks: groups, pins, the filter, scrolling, revealing and the keyboard. */
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchBrowser, openPage, serve, settled } from './browser.js';
import { desktop, hostile, hostileNames } from './traces.js';
import { assertView, drag, hashHas, label, labelNames, pointAt, shownView, viewHash } from './viewport.js';

const [browser, server] = await Promise.all([launchBrowser(), serve(desktop)]);
after(() => Promise.all([browser.close(), server.stop()]));

const open = (t, hash = viewHash(0, 100), options = {}) => openPage(t, browser, server.address + hash, options);
const SHORT = { viewport: { width: 1200, height: 340 } };
const topOf = async (page, name) => (await label(page, name).first().boundingBox()).y;

/** The colours of one line of the canvas, 12 pixels below the top of the first row. */
async function firstRowPixels(page) {
  await page.mouse.move(0, 0);
  await settled(page);
  return page.locator('#timeline .plot canvas').evaluate((canvas) => {
    return canvas.getContext('2d').getImageData(0, 12, canvas.width, 1).data.join();
  });
}

test('a group collapses by a click on its name or its stripe, and stays so after a reload', async (t) => {
  const page = await open(t);
  const gpu = page.getByRole('treeitem').first();
  assert.match(await gpu.innerText(), /GPU/);
  await gpu.click();
  assert.ok(!(await labelNames(page)).includes('gfx'));
  await hashHas(page, 'toggle=');
  await page.reload();
  assert.ok(!(await labelNames(page)).includes('gfx'));
  assert.equal(await gpu.getAttribute('aria-expanded'), 'false');
  await page.locator('#timeline .plot').click({ position: { x: 300, y: 10 } });
  assert.ok((await labelNames(page)).includes('gfx'));

  await page.keyboard.press('c');
  await settled(page);
  assert.equal(await page.locator('#timeline .track').count(), 0);
  await page.keyboard.press('c');
  assert.ok((await labelNames(page)).includes('gfx'));
});

test('a pinned track stays at the top, untouched by those that scroll under it', async (t) => {
  const page = await open(t, viewHash(0, 100), SHORT);
  await label(page, 'sdma0').hover();
  await page.getByLabel('Pin sdma0', { exact: true }).click();
  assert.equal((await labelNames(page))[0], 'sdma0');
  const [pinTop, gfxTop, pixels] = [await topOf(page, 'sdma0'), await topOf(page, 'gfx'), await firstRowPixels(page)];

  await page.mouse.move(...(await pointAt(page, 50)));
  const distance = gfxTop - pinTop - 4;
  await page.mouse.wheel(0, distance);
  assert.equal(await firstRowPixels(page), pixels);
  assert.deepEqual([await topOf(page, 'sdma0'), await topOf(page, 'gfx')], [pinTop, gfxTop - distance]);
  await page.locator('#timeline .pinned').getByLabel('Unpin sdma0').click();
  await page.locator('#timeline .pinned').waitFor({ state: 'detached' });
});

test('the filter finds each word in a track or a group around it, in any case', async (t) => {
  const page = await open(t);
  const tracksFor = async (words) => {
    await page.getByLabel('Filter tracks').fill(words);
    await settled(page);
    return page.locator('#timeline .track .name').allTextContents();
  };
  assert.deepEqual(await tracksFor('SDMA'), ['sdma0', 'sdma0 queue']);
  assert.ok((await tracksFor('gpu')).includes('gfx'));
  assert.deepEqual(await tracksFor('sdma gpu'), ['sdma0', 'sdma0 queue']);
  assert.deepEqual(await tracksFor('sdma compositor'), []);
  assert.ok(await page.getByText('No track matches the filter.').isVisible());
});

test('a match is revealed: the filter goes, its group opens, the list scrolls and the view moves', async (t) => {
  const page = await open(t, `${viewHash(10, 20)}&filter=sdma`, SHORT);
  await page.getByRole('searchbox', { name: 'Search' }).fill('compose');
  await hashHas(page, 'selected=slice');
  await assertView(page, 21, 31);
  const row = page.getByRole('treeitem', { selected: true });
  assert.match(await row.getAttribute('title'), /compositor/);
  const [box, list] = [await row.boundingBox(), await page.getByRole('tree').boundingBox()];
  assert.ok(box.y >= list.y && box.y + box.height <= list.y + list.height);
});

test('a revealed job shows its whole life', async (t) => {
  const page = await open(t, viewHash(53, 57));
  await page.getByRole('searchbox', { name: 'Search' }).fill('game');
  await hashHas(page, 'selected=gpu_job');
  const { start, end } = await shownView(page);
  assert.ok(start > 35 && start < 44.5 && end > 56 && end < 65, `${start} to ${end}`);
});

test("an engine's row makes room for a job's life, and keeps it", async (t) => {
  const page = await open(t);
  const below = async () => (await settled(page), topOf(page, 'gfx queue'));
  const before = await below();
  await page.mouse.click(...(await pointAt(page, 27)));
  await page.locator('.details .life').waitFor();
  assert.equal(await below(), before + 20);
  await page.keyboard.press('Escape');
  assert.equal(await below(), before + 20);
});

test('the keyboard alone reaches the tracks, folds groups and steps through items', async (t) => {
  const page = await open(t, viewHash(0, 15));
  const cursor = async () => {
    await settled(page);
    return page.locator(`#${await page.getByRole('tree').getAttribute('aria-activedescendant')}`);
  };
  while (!(await page.evaluate(() => document.activeElement.role === 'tree'))) await page.keyboard.press('Tab');
  assert.equal(await (await cursor()).evaluate((row) => getComputedStyle(row).outlineStyle), 'solid');
  await page.keyboard.press('ArrowLeft');
  assert.equal(await (await cursor()).getAttribute('aria-expanded'), 'false');
  await page.keyboard.press('Enter');
  await page.keyboard.press('ArrowDown');
  assert.equal(await (await cursor()).innerText(), 'gfx');

  for (let count = 0; count < 3; count++) await page.keyboard.press('ArrowRight');
  await page.locator('#details-panel').getByText('0.024 000 000 s').first().waitFor();
  await assertView(page, 16.5, 31.5);
  await page.keyboard.press('ArrowLeft');
  await page.locator('#details-panel').getByText('0.011 000 000 s').first().waitFor();
});

test('a track from a query is on top, comes back from the address, and can be removed', async (t) => {
  const query = new URLSearchParams({ track: 'Long jobs', sql: 'SELECT ts, dur, 1 AS name FROM gpu_job' });
  const page = await open(t, `#${query}`);
  await label(page, 'Long jobs').waitFor();
  assert.equal((await labelNames(page))[0], 'Long jobs');
  await page.getByRole('tree').getByLabel('Remove Long jobs').click();
  assert.ok(!(await labelNames(page)).includes('Long jobs'));
  await page.goto(`${server.address}#track=Broken&sql=nonsense`);
  await page.getByText('The track “Broken” could not be made').waitFor();
});

test('of 100,000 tracks only those on the screen have labels, and each can be reached', async (t) => {
  const page = await open(t);
  await page.route('**/api/outline*', async (route) => {
    const outline = await (await route.fetch()).json();
    const track = (_, index) => ({ uri: `t${index}`, name: `thread ${index}`, kind: 'slices', machine: 0, depth: 1 });
    const tracks = Array.from({ length: 100_000 }, track);
    outline.groups = [{ uri: 'many', name: 'Many', kind: 'process', collapsed: false, tracks, groups: [] }];
    await route.fulfill({ json: outline });
  });
  await page.reload();
  await settled(page);
  await page.keyboard.press('End');
  const names = await labelNames(page);
  assert.equal(names.at(-1), 'thread 99999');
  assert.ok(names.length < 60);

  const bar = await page.locator('#timeline .scrollbar').boundingBox();
  await drag(page, [bar.x + 5, bar.y + bar.height - 14], [bar.x + 5, bar.y + bar.height / 2]);
  const middle = (await labelNames(page))[0];
  assert.ok(Math.abs(middle.split(' ')[1] - 50_000) < 500, middle);
  await hashHas(page, 'scroll=1');
  await page.getByLabel('Filter tracks').fill('77777');
  assert.deepEqual(await labelNames(page), ['Many', 'thread 77777']);
});

test('names from a trace stay text in the labels', async (t) => {
  const other = await serve(hostile);
  t.after(other.stop);
  const page = await openPage(t, browser, other.address);
  assert.ok((await labelNames(page)).includes(hostileNames[1]));
  assert.equal(await page.locator('body :is(img, script)').count(), 0);
});
