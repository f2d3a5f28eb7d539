/* The kernel's letters for a thread's state, in words. */

const WORDS = new Map([
  ['R', 'Runnable'],
  ['R+', 'Runnable (preempted)'],
  ['S', 'Sleeping'],
  ['D', 'Uninterruptible sleep'],
  ['DK', 'Uninterruptible sleep (killable)'],
  ['I', 'Idle'],
  ['T', 'Stopped'],
  ['t', 'Traced'],
  ['P', 'Parked'],
  ['X', 'Dead'],
  ['x', 'Dead'],
  ['Z', 'Zombie'],
]);

export const stateInWords = (state: string): string => WORDS.get(state) ?? state;
