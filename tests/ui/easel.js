/* Runs the painter by itself on a canvas of 1000 by 300, with tracks that a test spells out. */
import { readFileSync } from 'node:fs';
import { borrowPage } from './browser.js';
import { bundle } from './bundle.js';

const script = bundle(`
  import { Painter } from './draw/painter';
  import { Scale } from './draw/surface';
  import { colourOf } from './draw/palette';
  import { Store } from './state';
  Object.assign(window, { Painter, Scale, Store, colourOf });`);
const styles = ['theme.css', 'draw/tooltip.css']
  .map((name) => readFileSync(new URL(`../../ui/src/${name}`, import.meta.url), 'utf8'))
  .join('');

/* In the page. The trace lasts 1000 ns, so at first a time is its own x. Tracks are 50 apart unless they say. */
function install({ tracks: given, lost = [], dark = false }) {
  const tracks = given.map((track) => ({ name: track.uri, machine: 0, depth: 1, table: 'slice', ...track }));
  function tileOf({ uri, level, index }) {
    const { spans, steps, bounds } = tracks.find((track) => track.uri === uri);
    const [start, end] = [index, index + 1].map((edge) => edge * 512 * 2 ** level);
    const columns = (rows, names) => Object.fromEntries(names.map((name) => [name, rows.map((row) => row[name])]));
    if (steps) {
      const rows = steps
        .filter(({ ts }, at) => ts < end && (steps[at + 1]?.ts ?? Infinity) > start)
        .map(({ ts, value, min = value, max = value }) => ({ ts: ts - start, value, min, max, id: ts }));
      return { exact: false, bounds, ...columns(rows, ['ts', 'value', 'min', 'max', 'id']) };
    }
    const texts = [];
    const rows = spans
      .map((span, id) => ({ id, dur: 0, depth: 0, flags: 0, count: 1, busy: span.dur ?? 0, ...span }))
      .filter(({ ts, dur }) => ts < end && ts + dur >= start)
      .map(({ ts, name = '', hue = name, ...rest }) => {
        return { ...rest, ts: ts - start, name: texts.push(name) - 1, hue: texts.push(hue) - 1 };
      });
    const names = ['ts', 'dur', 'depth', 'id', 'name', 'hue', 'flags', 'count', 'busy'];
    return { exact: false, texts, ...columns(rows, names) };
  }

  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  const canvas = document.body.appendChild(document.createElement('canvas'));
  const pixelRatio = devicePixelRatio;
  Object.assign(canvas, { width: 1000 * pixelRatio, height: 300 * pixelRatio });
  const context = canvas.getContext('2d');
  context.scale(pixelRatio, pixelRatio);
  const outline = { duration: 1000, lost, groups: [{ kind: 'gpu', tracks, groups: [] }] };
  const store = new window.Store(outline, { view: { start: 0, end: 1000 }, search: '', dark });
  const painter = new window.Painter(store, { tiles: async (keys) => keys.map(tileOf) }, () => {});
  const all = tracks.map((track, at) => ({ track, top: track.top ?? 50 * at, height: painter.heightOf(track) }));
  const bands = all.filter(({ top }) => top >= 0 && top < 300);
  const bandOf = (uri) => all.find(({ track }) => track.uri === uri);
  let written = [];
  context.fillText = (text, ...place) => {
    written.push(text);
    CanvasRenderingContext2D.prototype.fillText.call(context, text, ...place);
  };
  async function paint() {
    for (let busy = true; busy; await new Promise((done) => setTimeout(done))) {
      written = [];
      context.fillStyle = getComputedStyle(canvas).getPropertyValue('--page');
      context.fillRect(0, 0, 1000, 300);
      const scale = new window.Scale(store.state.view, 1000);
      painter.paint({ context, pixelRatio, scale, height: 300, bands, bandOf });
      busy = painter.busy;
    }
    return written;
  }
  Object.assign(window, { painter, store, paint, context, tracks });
}

export async function openEasel(test, browser, scene, deviceScaleFactor = 1) {
  const page = await borrowPage(test, browser, deviceScaleFactor === 1 ? {} : { deviceScaleFactor });
  await page.addStyleTag({ content: styles });
  await page.addScriptTag({ content: script });
  await page.evaluate(install, scene);

  /** Changes the state, and gives the texts that the frame wrote. */
  const paint = (change = {}) => page.evaluate((state) => (window.store.set(state), window.paint()), change);
  /** The colours of all device pixels in a box that is given in CSS pixels. */
  const pixels = (...box) => page.evaluate(([x, y, width = 1, height = 1]) => {
    const { data } = window.context.getImageData(...[x, y, width, height].map((side) => side * devicePixelRatio));
    return Array.from({ length: data.length / 4 }, (_, at) => [...data.slice(4 * at, 4 * at + 3)].join(', '));
  }, box);
  const colours = async (...box) => [...new Set(await pixels(...box))];
  /** The tooltip's lines at a point. */
  const hover = (x, y) => page.evaluate(async (point) => {
    window.painter.hover(point);
    await window.paint();
    return [...document.querySelectorAll('[role=tooltip]:not([hidden]) > *')].map((line) => line.textContent);
  }, { x, y });
  return { page, texts: await paint(), paint, pixels, colours, hover };
}
