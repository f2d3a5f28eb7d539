/* The colours of items, as 0xRRGGBB, and sums with them. */

/** For the busiest processes. After Okabe and Ito's set, which stays apart for colour-blind readers. */
export const STRONG = {
  light: [0x1f6cb0, 0xeba42c, 0x24a37f, 0xd98fb8, 0x7cc8f2, 0xb84a08, 0xf3e868],
  dark: [0x2b6fb3, 0xe3a030, 0x2aa382, 0xd48cb4, 0x7cc8f2, 0xb84c0c, 0xeadf66],
};

/** For slices and the other processes. These only tell neighbours apart; the label says what a thing is. */
export const MUTED = {
  light: [0xa9c7ea, 0xf2cf9b, 0xa5d6c1, 0xe3b9d3, 0xc3bbe8, 0xeab3a0, 0xd5dc9f, 0x9fd3dd, 0xd8c4a8, 0xb9c4d2, 0x92b4d8],
  dark: [0x3d608c, 0x86652f, 0x33705c, 0x7d4a6b, 0x5a5091, 0x8a4f3c, 0x636b33, 0x2f6a76, 0x6e5c43, 0x4e5a6b, 0x2f4d73],
};

export const GRAPH = { light: 0x2f6fb7, dark: 0x74aee8 };

export const UNKNOWN = { light: 0xb4b9c1, dark: 0x59606b };

export const css = (colour: number): string => `#${colour.toString(16).padStart(6, '0')}`;

export function linearChannels(colour: number): [number, number, number] {
  const linear = (shift: number): number => {
    const value = ((colour >> shift) & 255) / 255;
    return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  };
  return [linear(16), linear(8), linear(0)];
}

/** Further from white (255) or black (0), and so more vivid. */
export function deepen(colour: number, from: 0 | 255): number {
  const channel = (shift: number): number => Math.round(from + 1.65 * (((colour >> shift) & 255) - from)) << shift;
  return channel(16) | channel(8) | channel(0);
}

/** Whether white has more contrast on it than black, by WCAG 2's measure. */
export function isDark(colour: number): boolean {
  const [red, green, blue] = linearChannels(colour);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.179;
}
