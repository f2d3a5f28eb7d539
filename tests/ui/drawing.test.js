/* What the tracks look like: pixels, labels and tooltips. A track's first row starts 3 below its top. */
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchBrowser, openPage, serve, settled } from './browser.js';
import { openEasel } from './easel.js';
import { desktop, MS } from './traces.js';

const browser = await launchBrowser();
after(() => browser.close());

/* From theme.css. */
const [PAGE, TEXT, ACCENT, WARNING] = ['255, 255, 255', '27, 31, 39', '11, 99, 197', '154, 75, 0'];
const [QUEUED, RUNNABLE, RUNNING] = ['154, 163, 176', '230, 159, 0', '0, 158, 115'];
const [INFERRED, UNFINISHED] = [1, 2];

const open = (t, tracks, rest = {}, ratio = 1) => openEasel(t, browser, { tracks, ...rest }, ratio);
const jobs = (...spans) => ({ uri: 'gfx', kind: 'jobs', table: 'gpu_job', spans });
const slices = (...spans) => ({ uri: 'thread', kind: 'slices', depth: 2, spans });
/** How far a colour is from the white page. */
const ink = (colour) => colour.split(', ').reduce((sum, channel) => sum + 255 - channel, 0);
const near = (value, expected) => assert.ok(Math.abs(value - expected) < 0.03, `${value} is not ${expected}`);

for (const [ratio, dark] of [[1, false], [2, true]]) {
  test(`a job has its process's colour and sharp edges at ${ratio}x, with no seam between tiles`, async (t) => {
    const game = { ts: 400, dur: 200, name: 'draw', hue: 'game' };
    const easel = await open(t, [jobs(game, { ts: 700, dur: 50, hue: 'shell' })], { dark }, ratio);
    const legend = await easel.page.evaluate(() => {
      document.body.style.color = window.colourOf('game');
      return getComputedStyle(document.body).color.slice(4, -1);
    });
    const page = dark ? '20, 23, 28' : PAGE;
    assert.deepEqual(await easel.colours(450, 3, 149, 21), [legend]);
    assert.deepEqual(await easel.pixels(399, 4, 2, 1 / ratio), [page, legend].flatMap((c) => Array(ratio).fill(c)));
    assert.deepEqual(await easel.colours(400, 2, 200), [page]);
    assert.notDeepEqual(await easel.colours(720, 10), [legend]);
    assert.deepEqual(easel.texts, ['draw']);
  });
}

test('the seven busiest processes never share a colour, however many come before them', async (t) => {
  const idle = Array.from({ length: 30 }, (_, at) => ({ ts: at * 5, dur: 4, hue: `idle ${at}` }));
  const busy = Array.from({ length: 7 }, (_, at) => ({ ts: 300 + at * 100, dur: 90, hue: `busy ${at}` }));
  const { colours } = await open(t, [jobs(...idle, ...busy)]);
  const of = async (spans) => (await Promise.all(spans.map(({ ts }) => colours(ts + 1, 10)))).flat();
  const [strong, others] = [new Set(await of(busy)), await of(idle)];
  assert.equal(strong.size, 7);
  assert.ok(!others.some((colour) => strong.has(colour)));
});

test('inferred times are hatched, and the tooltip says so', async (t) => {
  const job = { dur: 100, name: 'job', hue: 'game' };
  const { colours, hover } = await open(t, [jobs({ ...job, ts: 0 }, { ...job, ts: 200, flags: INFERRED })]);
  assert.equal((await colours(50, 5, 30, 10)).length, 1);
  assert.equal((await colours(250, 5, 30, 10)).length, 2);
  assert.deepEqual(await hover(50, 10), ['job', 'game', '100 ns at 0.000 000 000 s']);
  assert.equal((await hover(250, 10)).at(-1), 'Times are inferred, not measured');
  assert.deepEqual(await colours(199, 5, 1, 10), [TEXT]);
  assert.deepEqual(await hover(150, 10), []);
});

test('merged and very thin spans are shaded by how busy they are', async (t) => {
  const merged = (ts, busy) => ({ ts, dur: 100, count: 40, busy, name: 'blit' });
  const thin = [0, 0.5].map((offset) => ({ ts: 700 + offset, dur: 0.25, name: 'blit' }));
  const { colours, hover } = await open(t, [jobs(merged(0, 100), merged(200, 50), merged(400, 0), ...thin)]);
  const [full, half, none, two] = await Promise.all([50, 250, 450, 700].map(async (x) => ink(...await colours(x, 9))));
  assert.ok(none > 0.2 * full && none < 0.5 * full);
  near((half - none) / (full - none), 0.5);
  near(two / half, 1);
  assert.deepEqual((await hover(250, 10)).slice(0, 3), ['40 jobs in 100 ns', '50% busy', 'Longest: blit']);
});

test('an unfinished span fades out, and an instant has a mark', async (t) => {
  const track = slices({ ts: 100, dur: 900, name: 'loop', flags: UNFINISHED }, { ts: 50, depth: 1, name: 'tick' });
  const { colours, hover } = await open(t, [track]);
  const [early, middle, late] = await Promise.all([200, 600, 990].map(async (x) => ink(...await colours(x, 10))));
  assert.ok(early > middle && middle > late && late < early / 4);
  assert.ok((await hover(300, 10)).includes('The trace does not show its end'));
  assert.notDeepEqual(await colours(50, 29), [PAGE]);
  assert.deepEqual(await hover(52, 29), ['tick', 'at 0.000 000 050 s']);
});

test('labels are cut to fit, stay in view, and are never markup', async (t) => {
  const name = '<b>a name that is much too long for its slice</b>';
  const { texts, paint, colours, hover } = await open(t, [slices({ ts: 0, dur: 80, name }, { ts: 200, dur: 9, name })]);
  assert.equal(texts.length, 1);
  assert.match(texts[0], /^<b>a na.*…$/);
  assert.deepEqual(await colours(80, 3, 100, 17), [PAGE]);
  assert.equal((await hover(20, 10))[0], name);
  assert.deepEqual(await paint({ view: { start: 40, end: 60 } }), [name]);
  assert.ok((await colours(0, 5, 50, 12)).length > 5);
});

test('slices share a colour by name, scheduling by process, and states differ', async (t) => {
  const row = (uri, kind, ...all) => ({ uri, kind, spans: all.map((name, at) => ({ ts: 100 * at, dur: 99, name })) });
  const tracks = [row('a', 'slices', 'x', 'y', 'x'), row('b', 'sched', 'p', 'q', 'p'), row('c', 'jobs', 'q')];
  const { colours, texts } = await open(t, [...tracks, row('d', 'states', 'Running', 'R', 'D', 'S')]);
  const at = async (track, span) => (await colours(100 * span + 50, 50 * track + 3))[0];
  for (const track of [0, 1]) {
    assert.equal(await at(track, 0), await at(track, 2));
    assert.notEqual(await at(track, 0), await at(track, 1));
  }
  assert.equal(await at(1, 1), await at(2, 0));
  const states = await Promise.all([0, 1, 2, 3].map((span) => at(3, span)));
  assert.equal(new Set(states).size, 4);
  assert.deepEqual([texts.at(-3), texts.at(-1)], ['Runnable', 'Sleeping']);
  assert.ok(ink(states[3]) < ink(states[0]) / 4);
});

test('a counter is steps to scale, with a band where it varies and nothing where it is unknown', async (t) => {
  const steps = [{ ts: 100, value: 400e3 }, { ts: 300, value: 800e3 }, { ts: 400, value: null },
    { ts: 500, value: 400e3, min: 200e3, max: 600e3 }];
  const load = { uri: 'load', kind: 'load', bounds: [0, 0.25], steps: [{ ts: 0, value: 0.25 }] };
  const clock = { uri: 'clock', kind: 'counter', unit: 'kHz', bounds: [200e3, 800e3], steps };
  const { texts, pixels, colours, hover } = await open(t, [clock, load], {}, 2);
  const height = async (x, top = 0) => (await pixels(x, top, 0.5, 50)).filter((colour) => colour !== PAGE).length;
  const full = await height(350);
  near((await height(200)) / full, 0.5);
  near((await height(700)) / full, 0.75);
  near((await height(700, 50)) / (2 * 26), 0.27);
  assert.equal(await height(450), 0);
  assert.equal((await colours(505, 14, 15)).length, 1);
  assert.deepEqual(texts, ['0–800 MHz', '0–100%']);
  assert.deepEqual(await hover(200, 10), ['400 MHz', 'clock']);
  assert.deepEqual(await hover(700, 10), ['400 MHz on average', 'From 200 MHz to 600 MHz', 'clock']);
  assert.deepEqual(await hover(450, 10), []);
});

test("vblanks draw lines through the GPU's rows only when they are few", async (t) => {
  const spans = Array.from({ length: 100 }, (_, at) => ({ ts: 10 * at }));
  const { colours, paint } = await open(t, [jobs(), { uri: 'crtc', kind: 'marks', spans }]);
  assert.notDeepEqual(await colours(500, 60), [PAGE]);
  assert.deepEqual(await colours(0, 10, 1000), [PAGE]);
  await paint({ view: { start: 0, end: 100 } });
  assert.notDeepEqual(await colours(500, 10), [PAGE]);
  assert.deepEqual(await colours(501, 10, 99), [PAGE]);
});

test("a selected job shows its life, and arrows even to tracks off the screen", async (t) => {
  const thread = (uri, top) => ({ uri, kind: 'slices', top, spans: [] });
  const engine = { ...jobs({ ts: 500, dur: 200, hue: 'game' }), top: 100 };
  const easel = await open(t, [thread('submitter', 0), engine, thread('waiter', 5000), thread('copy', -900)], {}, 2);
  const arrow = (kind, from, to, ts) => ({ kind, from: { uri: from, ts, depth: 0 }, to: { uri: to, ts, depth: 0 } });
  const life = [['queued', 100, 300], ['runnable', 300, 500], ['running', 500, 700], ['signalled', 700, 705]]
    .map(([kind, start, end]) => ({ kind, start, end, inferred: kind === 'running' }));
  const arrows = [arrow('submit', 'submitter', 'gfx', 100), arrow('needs', 'copy', 'gfx', 300),
    arrow('wake', 'gfx', 'waiter', 705), arrow('wake', 'gfx', 'filtered out', 900)];
  arrows[0].to.ts = 500;
  const place = { table: 'gpu_job', id: 0, uri: 'gfx', ts: 500, dur: 200, depth: 0, name: 'gfx' };
  const texts = await easel.paint({ selected: place, details: { place, life, arrows } });
  assert.deepEqual(texts, ['queued 200 ns', 'runnable 200 ns', 'running ≈ 200 ns', 'signalled 5 ns']);
  assert.deepEqual(await easel.colours(498, 105, 2, 10), [TEXT]);
  assert.deepEqual(await easel.colours(260, 132, 30, 8), [QUEUED]);
  assert.deepEqual(await easel.colours(460, 132, 30, 8), [RUNNABLE]);
  const running = await easel.colours(660, 132, 30, 8);
  assert.ok(running.length === 2 && running.includes(RUNNING));
  assert.ok((await easel.colours(99, 70, 3)).includes(TEXT));
  assert.ok((await easel.colours(299, 1, 3)).includes(WARNING));
  assert.ok((await easel.colours(704, 298, 3)).includes(ACCENT));
  assert.deepEqual(await easel.colours(890, 150, 20, 150), [PAGE]);
  assert.deepEqual(await easel.hover(400, 135), ['runnable 200 ns', 'Ready, and waiting for the engine']);
});

test('search matches keep their colour and the rest fades', async (t) => {
  const track = slices({ ts: 0, dur: 200, name: 'DrawFrame' }, { ts: 300, dur: 200, name: 'Input' });
  const { colours, paint } = await open(t, [track]);
  const [match, other] = [await colours(150, 10), await colours(450, 10)];
  await paint({ search: 'frame' });
  assert.deepEqual(await colours(150, 10), match);
  assert.ok(ink(...await colours(450, 10)) < ink(...other) / 3);
});

test("a loss shades its CPU, less so the machine's other rows, and explains itself", async (t) => {
  const cpu = (number) => ({ uri: `cpu ${number}`, kind: 'sched', cpu: number, spans: [] });
  const lost = [{ start: 200, end: 300, machine: 0, cpu: 1, label: 'CPU 1 lost 9 events' }];
  const { colours, hover } = await open(t, [cpu(0), cpu(1), jobs(), { ...slices(), machine: 1 }], { lost });
  const [other, own, gpu, far] = await Promise.all([10, 60, 110, 160].map(async (y) => ink(...await colours(250, y))));
  assert.ok(own > gpu && gpu > 0);
  assert.deepEqual([other, far, await colours(300, 60)], [0, 0, [PAGE]]);
  assert.deepEqual(await hover(250, 60), ['CPU 1 lost 9 events', 'What is drawn here may be incomplete']);
  assert.deepEqual(await hover(250, 10), []);
});

test('the pointer finds the item in its row, and the keyboard each item in turn', async (t) => {
  const track = slices({ ts: 100, dur: 600, name: 'outer' }, { ts: 100, dur: 50, depth: 1, name: 'first' },
    { ts: 600, dur: 50, depth: 1, name: 'second' });
  const { page } = await open(t, [track]);
  const found = await page.evaluate(async () => {
    const { painter, tracks } = window;
    const walk = async (from, step) => {
      const place = await painter.neighbour(tracks[0], from, step);
      return place ? [place.name, ...await walk(place, step)] : [];
    };
    const at = (x, y) => painter.itemAt({ x, y })?.name ?? null;
    return [[at(620, 10), at(620, 30), at(400, 30)], await walk(0, 'next'), await walk(1000, 'previous')];
  });
  assert.deepEqual(found, [['outer', 'second', null], ['outer', 'first', 'second'], ['second', 'first', 'outer']]);
});

/** The whole page on the desktop trace, with a way to find a time (in ms) in the row of the gfx engine. */
async function openDesktop(t, options) {
  const server = await serve(desktop);
  const opening = openPage(t, browser, `${server.address}#view=0-${50 * MS}`, options);
  const page = await opening.finally(() => t.after(server.stop));
  const plot = await page.locator('.plot').boundingBox();
  const label = await page.locator('#timeline .track', { hasText: 'gfx' }).first().boundingBox();
  const at = (ms) => ({ x: (plot.width * ms) / 50, y: label.y - plot.y + 20 });
  const colourAt = (point) => page.locator('.plot canvas').evaluate((canvas, { x, y }) => {
    const { data } = canvas.getContext('2d').getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1);
    return [...data.slice(0, 3)].join(', ');
  }, point);
  return { page, at, colourAt, pointAt: ({ x, y }) => page.mouse.move(plot.x + x, plot.y + y) };
}

test("a click on a trace's job draws its life, and hover explains both", async (t) => {
  const { page, at, pointAt } = await openDesktop(t, { deviceScaleFactor: 2 });
  await pointAt(at(27));
  await settled(page);
  const tooltip = await page.getByRole('tooltip').innerText();
  assert.match(tooltip, /game \(100\)\n6 ms at 0\.024 000 000 s\nTimes are inferred/);
  await page.mouse.down();
  await page.mouse.up();
  await settled(page);
  await pointAt({ ...at(23.5), y: at(0).y + 16 });
  await settled(page);
  assert.match(await page.getByRole('tooltip').innerText(), /^(queued|runnable) 1 ms/);
});

test('panning draws while requests for tiles are held back', async (t) => {
  const { page, at, colourAt } = await openDesktop(t);
  // This trace is so small that its first tiles serve every view, unless they deny it.
  await page.route('**/api/tiles*', async (route) => {
    const tiles = await (await route.fetch()).json();
    await route.fulfill({ json: tiles.map((tile) => tile && { ...tile, exact: false }) });
  });
  await page.goto(page.url().replace(/#.*/, `#view=0-${5 * MS}`));
  await page.reload();
  await settled(page);
  assert.equal(await colourAt(at(7)), PAGE);

  await page.route('**/api/tiles*', () => {});
  const asked = page.waitForRequest('**/api/tiles*');
  await page.evaluate((hash) => (location.hash = hash), `view=${85 * MS}-${90 * MS}`);
  await asked;
  assert.ok(ink(await colourAt(at(7))) > 100);
  assert.equal(await page.getAttribute('#timeline', 'aria-busy'), 'true');
  await page.unrouteAll({ behavior: 'ignoreErrors' });
});
