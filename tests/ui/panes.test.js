/* The report, details, search, SQL and help panes. traces.js gives the times that the figures are worked out from. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { binary, launchBrowser, openPage, serve, settled } from './browser.js';
import { MS, adreno, desktop, folder, hostile, hostileNames } from './traces.js';

const NUMBERS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)';
const ENDLESS = `${NUMBERS} SELECT count(*) FROM n`;

let browser;
const servers = new Map();
before(async () => (browser = await launchBrowser()));
after(async () => {
  await browser.close();
  for (const server of servers.values()) await server.stop();
});

async function open(t, ...words) {
  const key = words.join(' ');
  if (!servers.has(key)) servers.set(key, await serve(...words));
  return openPage(t, browser, servers.get(key).address);
}

const flat = (text) => text.replace(/\s+/g, ' ').trim();
const words = async (locator) => flat(await locator.innerText());
const region = (page, name) => page.getByRole('region', { name, exact: true, includeHidden: true });
const pressed = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const shows = (locator, text) => locator.filter({ hasText: text }).waitFor();

async function rowsOf(scope, name) {
  return (await scope.getByRole('table', { name, exact: true }).locator('tbody tr').allInnerTexts()).map(flat);
}

async function widthShare(scope, part, whole) {
  return (await scope.locator(part).boundingBox()).width / (await scope.locator(whole).boundingBox()).width;
}

function hatching(details) {
  return details.locator('.phases .running').evaluate((phase) => getComputedStyle(phase).backgroundImage);
}

async function report(page) {
  await page.waitForSelector('.report[aria-busy="false"]');
  return region(page, 'Report');
}

/** As a link does. */
function setRange(page, startMs, endMs) {
  return page.evaluate((range) => (location.hash = `range=${range}`), `${startMs * MS}-${endMs * MS}`);
}

async function addressHas(page, name, value) {
  await page.waitForFunction(([key, text]) => new URLSearchParams(location.hash.slice(1)).get(key) === text,
    [name, value]);
}

async function start(page, sql) {
  await page.getByRole('tab', { name: 'SQL' }).click();
  await page.getByRole('textbox', { name: 'SQL' }).fill(sql);
  await page.keyboard.press('Control+Enter');
}

async function query(page, sql) {
  await start(page, sql);
  await page.waitForSelector('.sql[aria-busy="false"]');
  return page.locator('.sql tbody tr');
}

/** Selects what the query's first row stands for, and gives the details once they have that heading. */
async function select(page, sql, heading) {
  await (await query(page, sql)).first().click();
  const details = page.locator('.details[aria-busy="false"]');
  await details.locator('> header').filter({ hasText: heading }).waitFor({ state: 'attached' });
  await page.getByRole('tab', { name: 'Details' }).click();
  return details;
}

test('the report sums up engines, frequency, processes, displays, CPUs and problems', async (t) => {
  const page = await open(t, desktop);
  const pane = await report(page);
  assert.equal(await words(pane.locator('.scope')), 'Whole trace 100 ms');
  assert.equal(await words(region(pane, 'GPU 0').locator('header')), 'GPU 0 42.0% busy');
  const gfx = pane.getByRole('group', { name: 'gfx' });
  assert.equal(await words(gfx), 'gfx 10 jobs 40.0% Run 2 ms · p99 6 ms Latency 1 ms · p99 5 ms');
  assert.equal(Math.round(100 * (await widthShare(gfx, '.meter span', '.meter'))), 40);
  assert.deepEqual(await rowsOf(pane, 'Frequency'), ['800 MHz 60.0%', '400 MHz 40.0%']);
  assert.deepEqual(await rowsOf(pane, 'Process'), ['game 100 32.0% 6 25.0%', 'compositor 200 10.0% 5 10.0%']);
  assert.deepEqual(await rowsOf(pane, 'Display'), ['CRTC 0 5 50.0 Hz']);
  assert.match((await rowsOf(pane, 'CPU'))[0], /^CPU 0 25\.0% .*1500 MHz$/);
  assert.match(await words(region(pane, 'Problems')), /lost events: 1.*larger buffer/);
});

test('the report has the frames, and the phase against vblank', async (t) => {
  const pane = await report(await open(t, desktop, '--frame-marker', 'frame'));
  assert.deepEqual(await rowsOf(pane, 'Series'), ['game frame 50.0 20 ms 20 ms']);
  assert.match(await words(region(pane, 'Frames')), /Bound by neither 100%/);
  assert.deepEqual(await rowsOf(pane, 'Submitter'), ['game 13 ms 6 ms', 'compositor 10 ms 2 ms']);
});

test("a process's swatch has the colour of its jobs", async (t) => {
  const page = await open(t, desktop);
  await report(page);
  await page.waitForFunction(() => {
    const colours = [...document.querySelectorAll('.report .swatch')].map((at) => getComputedStyle(at).backgroundColor);
    const counts = new Map();
    for (const canvas of document.querySelectorAll('#timeline canvas')) {
      const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      for (const pixel of new Uint32Array(data.buffer)) counts.set(pixel, (counts.get(pixel) ?? 0) + 1);
    }
    const area = (colour) => counts.get(new Uint32Array(Uint8Array.of(...colour.match(/\d+/g), 255).buffer)[0]) ?? 0;
    const [game, compositor] = colours.map(area);
    return game > compositor && compositor > 500;
  }, null, { polling: 200 });
});

test('the report has stages and counters, and leaves out what the trace does not show', async (t) => {
  const pane = await report(await open(t, adreno));
  assert.deepEqual(await rowsOf(pane, 'Stage'), ['Render 20 ms 5', 'Binning 10 ms 5']);
  assert.equal((await rowsOf(pane, 'Counter'))[0], 'ALU busy 30% 50%');
  assert.deepEqual(await rowsOf(pane, 'Process'), ['game 100 30.0% 5']);
  assert.equal(await region(pane, 'CPUs').count(), 0);
});

test('each machine has its own sections', async (t) => {
  const pane = await report(await open(t, '--machine', 'desk', desktop, '--machine', 'phone', adreno));
  assert.match(await words(pane), /desk 100 ms GPU 0 42\.0% busy .*compositor.* phone 100 ms GPU 0 30\.0% busy/);
});

test('a range gets its own report, with a way back', async (t) => {
  const page = await open(t, desktop);
  await setRange(page, 20, 30);
  await shows(page.locator('.report .scope'), 'Selected range');
  const pane = await report(page);
  assert.equal(await words(pane.locator('.scope')),
    'Selected range 10 ms Whole trace 0.020 000 000 s to 0.030 000 000 s');
  assert.match(await words(pane.getByRole('group', { name: 'gfx' })), /^gfx 1 job 60\.0% Run 6 ms/);
  assert.equal(await words(pane.getByRole('group', { name: 'sdma0' })), 'sdma0 0 jobs 0%');
  await pressed(pane, 'Whole trace');
  await shows(pane, '42.0% busy');
  await addressHas(page, 'range', null);
});

test('the request for a range that was left is aborted', async (t) => {
  const page = await open(t, desktop);
  const isStale = (url) => new URL(url).searchParams.get('start') === String(20 * MS);
  await page.route(isStale, () => {});
  await Promise.all([page.waitForRequest((request) => isStale(request.url())), setRange(page, 20, 30)]);
  await Promise.all([page.waitForEvent('requestfailed', (request) => isStale(request.url())), setRange(page, 0, 5)]);
  await shows(await report(page), '20.0% busy');
});

test("details show a job's life, its times on both clocks, and lead to the job that it needed", async (t) => {
  const page = await open(t, desktop);
  await page.getByRole('tab', { name: 'Details' }).click();
  await shows(region(page, 'Details'), 'Nothing is selected');
  const details = await select(page, 'SELECT id, ts, dur FROM gpu_job WHERE context = 21 ORDER BY ts', 'GPU job');
  assert.match(await words(details.locator('.life ul')), /running 2 ms inferred/);
  assert.match(await words(details), /0\.011 000 000 s 1000011000000/);
  assert.equal(Math.round(7 * (await widthShare(details, '.phases .running', '.phases'))), 2);
  assert.match(await hatching(details), /gradient/);
  await region(details, 'Links').getByRole('button').first().press('Enter');
  await shows(details.locator('.life'), 'running 6 ms');
});

test('a measured life is not hatched', async (t) => {
  const details = await select(await open(t, adreno), 'SELECT id AS job_id FROM gpu_job', 'GPU job');
  assert.match(await words(details.locator('.life ul')), /running 6 ms signalled 50 µs$/);
  assert.equal(await hatching(details), 'none');
});

test('a trace of slices alone lists them, with times past 2 ** 53 and long arguments in full', async (t) => {
  const args = { essay: 'word '.repeat(100) + 'END' };
  for (let number = 10; number < 40; number++) args[`key${number}`] = number;
  const event = (name, ts, dur) => `{"ph":"X","pid":1,"tid":1,"name":"${name}","ts":${ts},"dur":${dur}`;
  const file = join(folder, 'slices.json');
  writeFileSync(file, `[${event('outer', '1700000000000000.001', 900)}},
    ${event('inner', '1700000000000100.003', 300)},"args":${JSON.stringify(args)}}]`);
  const page = await open(t, file);
  assert.deepEqual(await rowsOf(await report(page), 'Slice'), ['outer 600 µs 1', 'inner 300 µs 1']);
  const details = await select(page, "SELECT id, ts FROM slice WHERE name = 'inner'", 'inner');
  assert.match(await words(details), /0\.000 100 002 s 1700000000000100003/);
  assert.doesNotMatch(await words(details), /END|key39/);
  await details.getByRole('button', { name: /^\d+ more$/ }).click();
  await pressed(details, 'Show all');
  assert.match(await words(details), /word END.*key39 39/);
});

test('search counts matches, and steps through them both ways', async (t) => {
  const page = await open(t, desktop);
  const count = page.getByRole('search').locator('output');
  const isAt = async (position, time) => {
    await shows(count, `${position} of 5`);
    await shows(page.locator('.details[aria-busy="false"]'), `${time} 000 000 s`);
  };
  await page.keyboard.press('/');
  await page.keyboard.type('DRAW');
  await isAt(1, '0.002');
  await addressHas(page, 'search', 'DRAW');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Enter');
  await isAt(3, '0.042');
  await page.keyboard.press('Shift+Enter');
  await isAt(2, '0.022');
  await pressed(page, 'Previous match');
  await pressed(page, 'Previous match');
  await isAt(5, '0.082');
  await page.reload();
  await shows(count, '5 matches');
  await page.getByRole('searchbox', { name: 'Search' }).fill('no such name');
  await shows(count, 'No matches');
  assert.ok(await page.getByRole('button', { name: 'Next match' }).isDisabled());
});

test('SQL keeps 64-bit integers, places its errors, and remembers queries', async (t) => {
  const page = await open(t, desktop);
  const first = 'SELECT 9223372036854775807 AS most, 0.5 AS half, NULL AS none';
  assert.equal(await words(await query(page, first)), '9223372036854775807 0.5 NULL');
  assert.ok(await page.getByRole('button', { name: 'Show as track' }).isDisabled());
  await query(page, 'SELECT name,\n  durr FROM slice');
  const lines = (await page.locator('.sql').getByRole('alert').innerText()).split('\n');
  assert.match(lines[0], /no such column: durr/);
  const caret = lines.findIndex((line) => line.trim() === '^');
  assert.equal(lines[caret].indexOf('^'), lines[caret - 1].indexOf('durr'));
  await page.getByRole('combobox', { name: 'History' }).selectOption({ index: 2 });
  assert.equal(await page.getByRole('textbox', { name: 'SQL' }).inputValue(), first);
});

test('every example gives rows', async (t) => {
  const page = await open(t, desktop);
  await page.getByRole('tab', { name: 'SQL' }).click();
  const examples = page.getByRole('combobox', { name: 'Examples' });
  const names = (await examples.locator('option').allTextContents()).slice(1);
  assert.ok(names.length >= 3);
  for (const label of names) {
    await examples.selectOption({ label });
    await pressed(page, 'Run');
    await page.waitForSelector('.sql[aria-busy="false"]');
    assert.match(await words(page.locator('.sql .status')), /^[1-9][\d,]* rows in/, label);
  }
});

test('a long result keeps few rows in the page, and the keys reach its last', async (t) => {
  const page = await open(t, desktop);
  const rows = await query(page, `${NUMBERS} SELECT i FROM n LIMIT 9000`);
  await page.getByRole('grid', { name: 'Result' }).press('End');
  const last = page.locator('.sql tr[aria-selected="true"]');
  await shows(last, '9000');
  const [row, box] = await Promise.all([last.boundingBox(), page.locator('.sql .rows').boundingBox()]);
  assert.ok(Math.abs(row.y + row.height - box.y - box.height) <= 1);
  assert.ok((await rows.count()) < 50);
});

test('a row leads to its item, or else to its time', async (t) => {
  const page = await open(t, desktop);
  await select(page, "SELECT id, ts, dur FROM slice WHERE name = 'compose' ORDER BY ts", 'compose');
  const details = await select(page, 'SELECT id, ts, dur FROM sched WHERE dur = 4000000 ORDER BY ts', 'game');
  assert.match(await words(details), /0\.001 000 000 s/);
  await query(page, 'SELECT 1000050000000 AS ts, 2000000 AS dur UNION ALL SELECT 5, 1');
  await page.getByRole('grid', { name: 'Result' }).press('Enter');
  await addressHas(page, 'range', `${50 * MS}-${52 * MS}`);
  await addressHas(page, 'view', `${48 * MS}-${54 * MS}`);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await shows(page.locator('.sql .status'), 'not within the trace');
});

test('rows become a track, which can be removed', async (t) => {
  const page = await open(t, desktop);
  await query(page, "SELECT ts, dur, 'waits' AS name FROM gpu_wait");
  await pressed(page, 'Show as track');
  const track = page.locator('#timeline').getByText('Query 1');
  await track.waitFor();
  await pressed(page.locator('.sql'), 'Remove Query 1');
  await track.waitFor({ state: 'detached' });
});

test('drawing goes on during a slow query, which can be cancelled', async (t) => {
  const page = await open(t, desktop);
  const picture = () => page.locator('#timeline canvas').last().evaluate((canvas) => canvas.toDataURL());
  await Promise.all([page.waitForRequest(/api\/query/), start(page, ENDLESS)]);
  await settled(page);
  const before = await picture();
  await page.getByRole('searchbox', { name: 'Search' }).fill('compose');
  await shows(page.locator('.details[aria-busy="false"]'), 'compose');
  await settled(page);
  assert.notEqual(await picture(), before);
  await page.getByRole('tab', { name: 'SQL' }).click();
  assert.equal(await words(page.locator('.sql .status')), 'Running…');
  await pressed(page, 'Cancel');
  assert.equal(await words(page.locator('.sql .status')), 'Cancelled');
  assert.equal(await words(await query(page, 'SELECT 6 * 7')), '42');
});

test('an exported file has the report, and says why it has no SQL', async (t) => {
  const file = join(folder, 'panes.html');
  execFileSync(binary, ['view', desktop, '--html', file], { stdio: 'ignore' });
  const page = await openPage(t, browser, pathToFileURL(file).href);
  await shows(await report(page), '42.0% busy');
  await page.getByRole('tab', { name: 'SQL' }).click();
  assert.match(await words(page.locator('.sql')), /no SQL.*fenceline view/);
});

test('? lists the keys, and what hatching means', async (t) => {
  const page = await open(t, desktop);
  await page.keyboard.press('?');
  const dialog = page.getByRole('dialog', { name: 'Keys and colours' });
  assert.match(await words(dialog), /W ?S Zoom.*runnable Ready.*hatched Times inferred/);
  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });
});

test('hostile names stay text in every pane', async (t) => {
  const page = await open(t, hostile);
  const title = await page.title();
  const [markup, script] = hostileNames;
  const spelt = [markup, script, 'bell\\x07 esc\\x1b[31m \\u202eright\\u2028 & "quoted" \'too\' \\'];
  const pane = await report(page);
  assert.ok((await rowsOf(pane, 'Process'))[0].startsWith(markup));
  assert.ok((await rowsOf(pane, 'Stage'))[0].startsWith(script));
  const sql = 'SELECT name, id AS slice_id FROM slice WHERE dur = 10000000 ORDER BY ts';
  assert.deepEqual(await (await query(page, sql)).locator('td:first-child').allTextContents(), spelt);
  for (const [index, name] of spelt.entries()) {
    const details = await select(page, `${sql} LIMIT 1 OFFSET ${index}`, name);
    assert.equal(await details.locator('h2').textContent(), name);
  }
  await query(page, `SELECT [${script}] FROM slice`);
  assert.ok((await words(page.locator('.sql .error'))).includes(script));
  assert.equal(await page.locator('.pane :is(img, script)').count(), 0);
  assert.equal(await page.title(), title);
});
