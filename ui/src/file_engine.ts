/* The engine of a file that `fenceline view --html` wrote. */
import type { Engine } from './engine';

/** Null if the page holds no trace, and so has a server. */
export function embeddedEngine(): Promise<Engine | null> {
  return Promise.resolve(null);
}
