/* Words that the canvas and the panes share. */
import type { Phase } from './protocol';

export const PHASE_MEANINGS: Record<Phase['kind'], string> = {
  queued: 'Given to the kernel, and not yet ready',
  runnable: 'Ready, and waiting for the engine',
  running: 'On the GPU',
  preempted: 'Taken off the GPU for other work',
  signalled: 'Finished, until the CPU learned of it',
};

/** By the kernel's letters. The details, from src/timeline/place.c, have the same. */
const STATES = new Map([
  ['R', 'Runnable'],
  ['R+', 'Runnable (preempted)'],
  ['S', 'Sleeping'],
  ['D', 'Uninterruptible sleep'],
  ['DK', 'Uninterruptible sleep (killable)'],
  ['I', 'Idle'],
  ['T', 'Stopped'],
  ['t', 'Stopped by a tracer'],
  ['P', 'Parked'],
  ['X', 'Dead'],
  ['x', 'Dead'],
  ['Z', 'Exited (zombie)'],
  ['W', 'Waking'],
]);

export const stateInWords = (state: string): string => STATES.get(state) ?? state;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
