/* Bundles parts of the page, so that a test can run them by themselves. */
import { execFileSync } from 'node:child_process';

/** `source` is TypeScript whose imports start from ui/src. */
export function bundle(source, ...flags) {
  const cwd = new URL('../../ui/src', import.meta.url);
  const words = ['--bundle', '--loader=ts', '--loader:.css=empty', '--log-level=warning', ...flags];
  return execFileSync('esbuild', words, { cwd, input: source, encoding: 'utf8' });
}

/** For parts that need no browser. */
export function importSource(source) {
  return import(`data:text/javascript,${encodeURIComponent(bundle(source, '--format=esm'))}`);
}
