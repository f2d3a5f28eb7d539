/* Reads the view off the page and points at times in it, for traces of 100 ms. Times here are in ms. */
import assert from 'node:assert/strict';
import { settled } from './browser.js';
import { MS } from './traces.js';

export const viewHash = (start, end) => `#view=${start * MS}-${end * MS}`;

/** From the overview's window, whose place is in hundredths of the trace. */
export async function shownView(page) {
  await settled(page);
  return page.locator('#timeline .window').evaluate(({ style }) => {
    const [start, length] = [parseFloat(style.left), parseFloat(style.width)];
    return { start, length, end: start + length };
  });
}

export function assertNear(actual, expected, tolerance = 0.2) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

export async function assertView(page, start, end) {
  const view = await shownView(page);
  assertNear(view.start, start);
  assertNear(view.end, end);
}

export const label = (page, name) => page.getByRole('treeitem').filter({ has: page.getByText(name, { exact: true }) });

export async function labelNames(page) {
  await settled(page);
  return page.locator('#timeline .labels .name').allTextContents();
}

/** Where a time is on the screen, in the first row of a track. */
export async function pointAt(page, time, track = 'gfx') {
  const view = await shownView(page);
  const plot = await page.locator('#timeline .plot').boundingBox();
  const row = await label(page, track).first().boundingBox();
  return [plot.x + (plot.width * (time - view.start)) / view.length, row.y + 12];
}

export async function drag(page, from, to, button = 'left') {
  await page.mouse.move(...from);
  await page.mouse.down({ button });
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up({ button });
}

export function hashHas(page, text) {
  return page.waitForFunction((wanted) => decodeURIComponent(location.hash).includes(wanted), text);
}
