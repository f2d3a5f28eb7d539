/* Starts the program and Chromium for a test, and ends both. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';

export const binary = process.env.FENCELINE ?? 'build-asan/fenceline';

export function launchBrowser() {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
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
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  await page.waitForSelector('#timeline[aria-busy="false"]');
}

/** Opens a page for the length of a test, which fails if the page logs an error. */
export async function openPage(test, browser, address, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => {
    const isRefusal = message.text().startsWith('Failed to load resource');
    if (message.type() === 'error' && !isRefusal) errors.push(message.text());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(address);
  await settled(page);
  return page;
}
