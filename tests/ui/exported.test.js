/* The file that `--html` writes, opened from disk. traces.js gives the times that the figures are worked out from. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { binary, launchBrowser, openPage, serve, settled } from './browser.js';
import { MS, desktop, hostile, hostileNames } from './traces.js';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

function exported(trace) {
  execFileSync(binary, ['view', trace, '--html', `${trace}.html`], { stdio: 'pipe' });
  return pathToFileURL(`${trace}.html`).href;
}

async function find(page, text) {
  await page.getByRole('searchbox', { name: 'Search' }).fill(text);
  await page.locator('.details[aria-busy="false"] > header').filter({ hasText: text }).waitFor();
}

test('it draws what the server does, and loads nothing', async (t) => {
  const server = await serve(desktop);
  t.after(server.stop);
  const hash = `#view=${40 * MS}-${58 * MS}`;
  const file = await openPage(t, browser, exported(desktop) + hash);
  const live = await openPage(t, browser, server.address + hash);
  assert.match(await file.locator('#notices').innerText(), /need the trace itself/);
  const pictures = [];
  for (const page of [file, live]) {
    for (const dismiss of (await page.getByRole('button', { name: 'Dismiss' }).all()).reverse()) await dismiss.click();
    await page.mouse.move(0, 0);
    await settled(page);
    await page.waitForSelector('.report[aria-busy="false"]');
    const canvases = await page.locator('#timeline canvas').evaluateAll((all) => all.map((one) => one.toDataURL()));
    pictures.push({ canvases, report: await page.locator('.report').innerText() });
  }
  assert.match(pictures[0].report, /compositor/);
  assert.equal(pictures[0].report, pictures[1].report);
  assert.ok(pictures[0].canvases.length > 0 && pictures[0].canvases.join() === pictures[1].canvases.join());
  assert.deepEqual(await file.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name)), []);
});

test("it has a job's life, search, and a sentence in place of a range's report", async (t) => {
  const page = await openPage(t, browser, `${exported(desktop)}#selected=gpu_job.0&range=0-${20 * MS}`);
  await page.locator('.details .life').filter({ hasText: /running\s*6 ms/ }).waitFor();
  await page.locator('.report').filter({ hasText: 'needs the trace itself' }).waitFor();
  await find(page, 'compose');
  assert.equal(await page.getByRole('search').locator('output').innerText(), '1 of 5');
});

test('names from the trace stay text', async (t) => {
  const page = await openPage(t, browser, exported(hostile));
  await find(page, hostileNames[0]);
  // The engine's job, a stage and a slice.
  await page.getByRole('searchbox', { name: 'Search' }).fill(hostileNames[1]);
  await page.locator('.details[aria-busy="false"] > header').filter({ hasText: 'GPU job' }).waitFor();
  assert.equal(await page.getByRole('search').locator('output').innerText(), '1 of 3');
  await page.keyboard.press('Enter');
  await page.locator('.details[aria-busy="false"] > header').filter({ hasText: hostileNames[1] }).waitFor();
  assert.match(await page.title(), /^hostile\.pftrace/);
  assert.equal(await page.locator('img, script:not([data-kind]):not([type="module"])').count(), 0);
});
