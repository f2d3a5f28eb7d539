/* Moving through time, the address, themes and the page's frame. */
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchBrowser, openPage, serve, settled } from './browser.js';
import { desktop, MS } from './traces.js';
import { assertNear, assertView, drag, hashHas, label, pointAt, shownView, viewHash } from './viewport.js';

const [browser, server] = await Promise.all([launchBrowser(), serve(desktop)]);
after(() => Promise.all([browser.close(), server.stop()]));

const open = (t, hash = viewHash(20, 60), options = {}) => openPage(t, browser, server.address + hash, options);
const selectedLength = (page) => page.locator('#timeline .range');

/** The page itself lets go of the key, so that a slow machine does not fly on while it is being told to. */
async function holdUntil(page, key, side, target) {
  const isRising = (await shownView(page))[side] < target;
  await page.evaluate(([property, limit, sign]) => {
    const { style } = document.querySelector('#timeline .window');
    window.arrival = new Promise((done) => document.addEventListener('keydown', async (press) => {
      while (sign * (limit - parseFloat(style[property])) > 0) await new Promise(requestAnimationFrame);
      done(press.target.dispatchEvent(new KeyboardEvent('keyup', press)));
    }, { once: true }));
  }, [{ start: 'left', length: 'width' }[side], target, isRising ? 1 : -1]);
  await page.keyboard.down(key);
  await page.waitForFunction(() => window.arrival.then(() => true));
  await page.keyboard.up(key);
  return shownView(page);
}

test('W and S zoom around the pointer for as long as they are held, and A and D pan', async (t) => {
  const page = await open(t);
  await page.mouse.move(...(await pointAt(page, 30)));
  const near = await holdUntil(page, 'w', 'length', 10);
  assertNear(near.start + near.length / 4, 30);
  await page.keyboard.press('s');
  const back = await shownView(page);
  assert.ok(back.length > near.length);
  assertNear(back.start + back.length / 4, 30);

  const right = await holdUntil(page, 'd', 'start', back.start + back.length / 2);
  assertNear(right.length, back.length, 0.001);
  await page.keyboard.press('a');
  assert.ok((await shownView(page)).start < right.start);
  await holdUntil(page, 's', 'length', 100);
  await page.keyboard.press('a');
  await assertView(page, 0, 100);
});

test('the wheel pans sideways or with Shift, and zooms with Ctrl', async (t) => {
  const page = await open(t);
  const { width } = await page.locator('#timeline .plot').boundingBox();
  await page.mouse.move(...(await pointAt(page, 30)));
  await page.mouse.wheel(width / 4, 0);
  await assertView(page, 30, 70);
  await page.keyboard.down('Shift');
  await page.mouse.wheel(0, -width / 4);
  await page.keyboard.up('Shift');
  await assertView(page, 20, 60);
  await page.keyboard.down('Control');
  await page.mouse.wheel(0, -100);
  await page.keyboard.up('Control');
  const view = await shownView(page);
  assert.ok(view.length < 35);
  assertNear(view.start + view.length / 4, 30);
});

test('a drag with Shift or the middle button pans, even while the server is silent', async (t) => {
  const page = await open(t);
  const [from, to] = [await pointAt(page, 40), await pointAt(page, 30)];
  await drag(page, from, to, 'middle');
  await assertView(page, 30, 70);

  await page.route('**/api/**', () => undefined);
  await page.keyboard.down('Shift');
  await drag(page, from, to);
  await page.keyboard.up('Shift');
  await page.locator('#timeline .axis').getByText('75 ms').waitFor();
  assert.equal(await selectedLength(page).isVisible(), false);
});

test('one finger pans and two zoom', async (t) => {
  const page = await open(t, viewHash(20, 60), { hasTouch: true });
  const input = await page.context().newCDPSession(page);
  const swipe = async (from, to) => {
    const points = (times) => Promise.all(times.map((time) => pointAt(page, time)));
    const steps = [['touchStart', await points(from)], ['touchMove', await points(to)], ['touchEnd', []]];
    for (const [type, at] of steps) {
      await input.send('Input.dispatchTouchEvent', { type, touchPoints: at.map(([x, y], id) => ({ x, y, id })) });
    }
  };
  await swipe([40], [30]);
  await assertView(page, 30, 70);
  await swipe([45, 55], [40, 60]);
  await assertView(page, 40, 60);
});

test('a drag selects a range, whose edges move; F fits it, Escape clears it and 0 shows all', async (t) => {
  const page = await open(t);
  await drag(page, await pointAt(page, 50), await pointAt(page, 25));
  await settled(page);
  assert.equal(await selectedLength(page).innerText(), '25 ms');
  const axis = await page.locator('#timeline .axis').boundingBox();
  await drag(page, [(await pointAt(page, 50))[0], axis.y + 5], await pointAt(page, 39));
  await settled(page);
  assert.equal(await selectedLength(page).innerText(), '14 ms');
  await page.keyboard.press('f');
  await assertView(page, 22, 42);
  await page.keyboard.press('Escape');
  await selectedLength(page).waitFor({ state: 'hidden' });
  await page.keyboard.press('r');
  await selectedLength(page).getByText('20 ms').waitFor();
  await page.keyboard.press('0');
  await assertView(page, 0, 100);
});

test('the overview brushes a view, slides it, moves its edge and centres on a click', async (t) => {
  const page = await open(t, viewHash(0, 100));
  const strip = await page.locator('#timeline .overview').boundingBox();
  const at = (time, beside = 0) => [strip.x + (strip.width * time) / 100 + beside, strip.y + 20];
  await drag(page, at(10), at(30));
  await assertView(page, 10, 30);
  await drag(page, at(20), at(50));
  await assertView(page, 40, 60);
  await drag(page, at(60, 4), at(70));
  await assertView(page, 40, 70);
  await page.mouse.click(...at(20));
  await assertView(page, 5, 35);
});

test('the axis marks round times where they are, and counts from a base when zoomed in', async (t) => {
  const page = await open(t);
  const tick = await page.locator('#timeline .axis').getByText('30 ms').boundingBox();
  assertNear(tick.x, (await pointAt(page, 30))[0], 1);
  await page.goto(`${server.address}#view=42300000-42340000`);
  await page.locator('#timeline .axis').getByText('+320 µs').waitFor();
  assert.equal(await page.locator('#timeline .base').innerText(), '0.042 s');
});

test('the address brings back the view, the selection, pins and the filter', async (t) => {
  const page = await open(t);
  await page.mouse.click(...(await pointAt(page, 27)));
  await page.keyboard.press('p');
  await page.keyboard.press('d');
  await page.getByLabel('Filter tracks').fill('sdma');
  const view = await shownView(page);
  await hashHas(page, 'filter=sdma');

  const other = await open(t, new URL(page.url()).hash);
  await assertView(other, view.start, view.end);
  assert.match(await other.locator('#details-panel').innerText(), /game/);
  assert.equal(await other.getByLabel('Filter tracks').inputValue(), 'sdma');
  assert.equal(await other.getByRole('treeitem').first().innerText(), 'gfx');
});

test('Back undoes one selection or one move at a time', async (t) => {
  const page = await open(t);
  const details = page.locator('#details-panel');
  await page.mouse.click(...(await pointAt(page, 27)));
  await details.getByText('game').first().waitFor();
  await page.mouse.click(...(await pointAt(page, 32)));
  await details.getByText('compositor').first().waitFor();
  const second = page.url();
  await page.goBack();
  await settled(page);
  assert.notEqual(page.url(), second);
  assert.match(await details.innerText(), /6 ms/);

  const entries = await page.evaluate(() => history.length);
  await page.locator('#timeline .plot').evaluate((plot) => {
    const turn = { deltaX: plot.clientWidth / 40, bubbles: true };
    for (let count = 0; count < 10; count++) plot.dispatchEvent(new WheelEvent('wheel', turn));
  });
  await assertView(page, 30, 70);
  assert.equal(await page.evaluate(() => history.length), entries, 'one entry, in place of the one gone back from');
  await page.goBack();
  await assertView(page, 20, 60);
});

test('a mangled address is harmless', async (t) => {
  const page = await open(t, '');
  const usual = await shownView(page);
  for (const hash of ['#view=9-3&range=x&pin=%&toggle=no&scroll=1e999', '#view=NaN&selected=__proto__.1', '#%zz=&&=']) {
    await page.goto(server.address + viewHash(1, 2));
    await page.goto(server.address + hash);
    await assertView(page, usual.start, usual.end);
  }
  await page.goto(`${server.address}#view=${50 * MS}-${'9'.repeat(400)}&selected=gpu_job.999999`);
  await assertView(page, 50, 100);
  await page.getByText('The selection cannot be shown').waitFor();
});

test('the theme follows the system until it is toggled', async (t) => {
  const page = await open(t, '', { colorScheme: 'dark' });
  const isDark = async () => {
    await settled(page);
    return page.locator('#timeline .plot canvas').evaluate((canvas) => {
      return canvas.getContext('2d').getImageData(5, 5, 1, 1).data[0] < 128;
    });
  };
  assert.equal(await isDark(), true);
  await page.emulateMedia({ colorScheme: 'light' });
  assert.equal(await isDark(), false);
  await page.getByLabel('Light or dark').click();
  await hashHas(page, 'theme=dark');
  await page.reload();
  assert.equal(await isDark(), true);
  await page.evaluate(() => (location.hash = 'theme=light'));
  assert.equal(await isDark(), false);
});

test('the canvas has a pixel for each of the screen, and the frame fits a small window', async (t) => {
  const viewport = { width: 1024, height: 640 };
  const page = await open(t, '', { viewport, deviceScaleFactor: 1.5 });
  const canvas = page.locator('#timeline .plot canvas');
  const density = () => canvas.evaluate((shown) => shown.width / shown.getBoundingClientRect().width);
  assertNear(await density(), 1.5, 0.001);
  const help = await page.getByLabel('Keys', { exact: true }).boundingBox();
  assert.ok(help.x + help.width <= viewport.width);
  assert.ok((await canvas.boundingBox()).width > viewport.width / 2);

  const screen = await page.context().newCDPSession(page);
  const sharper = { width: 1100, height: 640, deviceScaleFactor: 2, mobile: false };
  await screen.send('Emulation.setDeviceMetricsOverride', sharper);
  await settled(page);
  assertNear(await density(), 2, 0.001);
});

test('keys reach the panes, do nothing while typing, and are listed by ?', async (t) => {
  const page = await open(t);
  await page.keyboard.press('q');
  await page.keyboard.type('wasd0');
  assert.match(await page.locator('#sql-panel textarea').inputValue(), /wasd0/);
  await assertView(page, 20, 60);

  const height = async () => (await page.locator('#sql-panel').boundingBox()).height;
  const before = await height();
  const { x, y } = await page.getByRole('separator').boundingBox();
  await drag(page, [x + 300, y + 3], [x + 300, y - 97]);
  assert.equal(await height(), before + 100);
  await page.getByRole('separator').press('ArrowDown');
  assert.ok((await height()) < before + 100);

  await page.keyboard.press('i');
  await page.locator('#summary').waitFor({ state: 'hidden' });
  await page.keyboard.press('?');
  assert.match(await page.getByRole('dialog').innerText(), /W\s*S\s+Zoom in and out/);
});

test('the page says when the server has gone, and still moves', async (t) => {
  const brief = await serve(desktop);
  const page = await openPage(t, browser, brief.address + viewHash(20, 60)).finally(brief.stop);
  await page.keyboard.press('r');
  await page.locator('#gone').getByText('no longer serving').waitFor();
  await page.keyboard.press('0');
  await page.locator('#timeline .axis').getByText('80 ms').waitFor();
  assert.equal(await label(page, 'gfx').count(), 1);
});
