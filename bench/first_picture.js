/* Prints the seconds from starting `fenceline view TRACE` until a browser, which was running before, has drawn it. */
import { launchBrowser, serve } from '../tests/ui/browser.js';

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const began = performance.now();
  const { address, stop } = await serve(process.argv[2]);
  try {
    await page.goto(address, { waitUntil: 'commit' });
    // Checked at each frame; a wait for a selector backs off to half a second.
    await page.waitForFunction(() => document.querySelector('#timeline[aria-busy="false"]'));
    console.log((performance.now() - began) / 1000);
    await page.close();
  } finally {
    await stop();
  }
} finally {
  await browser.close();
}
