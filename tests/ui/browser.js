/* Starts the program and Chromium for a test, and ends both. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';

export const binary = process.env.FENCELINE ?? 'build-asan/fenceline';

/** Long enough for a sanitised server on a busy machine. Only a failing test waits for it. */
const PATIENCE_MS = 120_000;

export function launchBrowser() {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
  return chromium.launch({ executablePath, timeout: PATIENCE_MS, args: ['--disable-gpu', '--disable-quic'] });
}

/** Runs `fenceline view`, and gives its address and a way to stop it, which checks that it ends cleanly. */
export async function serve(...words) {
  const server = spawn(binary, ['view', '--no-browser', ...words], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(server, 'exit');
  for await (const line of createInterface({ input: server.stdout })) {
    const address = line.match(/http:\/\/\S+/)?.[0];
    if (!address) continue;
    const stop = async () => {
      server.kill('SIGINT');
      assert.deepEqual(await ended, [0, null]);
    };
    return { address, stop };
  }
  throw new Error('fenceline view ended without an address');
}

/** Waits until the page has drawn all that it asked for. */
export async function settled(page) {
  await page.evaluate(async (patience) => {
    const frame = () => new Promise(requestAnimationFrame);
    const end = performance.now() + patience;
    await frame();
    do {
      await frame();
      if (performance.now() > end) throw new Error('the timeline stays busy');
    } while (!document.querySelector('#timeline[aria-busy="false"]'));
  }, PATIENCE_MS);
}

/** Pages that tests are done with, by their options. A new one costs more than most tests do. */
const sparePages = new Map();

async function newPage(browser, options) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  return context.newPage();
}

async function clear(page, options) {
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  await page.goto('about:blank');
  await page.mouse.move(0, 0);
  await page.emulateMedia({ colorScheme: options.colorScheme ?? 'light' });
  const session = await page.context().newCDPSession(page);
  await session.send('Page.resetNavigationHistory');
  await session.detach();
}

/** A blank page for the length of a test, which fails if the page logs an error. Let go of keys before it ends. */
export async function borrowPage(test, browser, options = {}) {
  const key = JSON.stringify(options);
  const page = sparePages.get(key)?.pop() ?? (await newPage(browser, options));
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => {
    const isRefusal = message.text().startsWith('Failed to load resource');
    if (message.type() === 'error' && !isRefusal) errors.push(message.text());
  });
  test.after(async () => {
    page.removeAllListeners('pageerror').removeAllListeners('console');
    await clear(page, options);
    sparePages.set(key, [...(sparePages.get(key) ?? []), page]);
    assert.deepEqual(errors, []);
  });
  return page;
}

export async function openPage(test, browser, address, options = {}) {
  const page = await borrowPage(test, browser, options);
  await page.goto(address);
  await settled(page);
  return page;
}
