/* The colours of items, as readers with each kind of colour vision see them, and the units of counters. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from './bundle.js';

const { STRONG, MUTED, css, isDark, linearChannels, formatQuantity } = await importSource(
  `export * from './draw/colours'; export * from './draw/quantity';`,
);

/* Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB. */
const VISIONS = {
  'full colour vision': [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
  protanopia: [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
  deuteranopia: [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
};
const TO_XYZ = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
const PAGES = { light: 0xffffff, dark: 0x14171c };

const times = (matrix, vector) => matrix.map((row) => row.reduce((sum, weight, at) => sum + weight * vector[at], 0));

function lab(colour, vision) {
  const seen = times(vision, linearChannels(colour)).map((channel) => Math.min(1, Math.max(0, channel)));
  const white = times(TO_XYZ, [1, 1, 1]);
  const [x, y, z] = times(TO_XYZ, seen)
    .map((value, at) => value / white[at])
    .map((value) => (value > 0.008856 ? Math.cbrt(value) : 7.787 * value + 16 / 116));
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

function distance(a, b, vision) {
  const other = lab(b, vision);
  return Math.hypot(...lab(a, vision).map((value, at) => value - other[at]));
}

test('the simulation confuses a red and a green that full vision tells apart', () => {
  assert.ok(distance(0xcc5544, 0x669944, VISIONS['full colour vision']) > 60);
  assert.ok(distance(0xcc5544, 0x669944, VISIONS.deuteranopia) < 15);
});

for (const theme of ['light', 'dark']) {
  for (const [name, vision] of Object.entries(VISIONS)) {
    test(`the busiest processes' colours stay apart with ${name} in the ${theme} theme`, () => {
      const colours = [...STRONG[theme], PAGES[theme]];
      for (const [at, a] of colours.entries()) {
        for (const b of colours.slice(at + 1)) {
          assert.ok(distance(a, b, vision) >= 15, `${css(a)} and ${css(b)}: ${distance(a, b, vision)}`);
        }
      }
    });
  }

  test(`labels have a contrast of 4.5 on every colour of the ${theme} theme`, () => {
    for (const colour of [...STRONG[theme], ...MUTED[theme]]) {
      const light = times(TO_XYZ, linearChannels(colour))[1] + 0.05;
      assert.ok((isDark(colour) ? 1.05 / light : light / 0.05) >= 4.5, css(colour));
    }
  });
}

test('a value is given in the unit that suits its size', () => {
  for (const [value, unit, text] of [
    [587_000, 'kHz', '587 MHz'], [2_400_000, 'KHz', '2.4 GHz'], [0, 'kHz', '0 kHz'], [3 * 2 ** 20, 'bytes', '3 MiB'],
    [2048, 'B/s', '2 KiB/s'], [12.5, '%', '12.5%'], [1500, 'us', '1.5 ms'], [-25_000, undefined, '-25k'],
    [7, 'Pixel', '7 Pixel'],
  ]) {
    assert.equal(formatQuantity(value, { kind: 'counter', unit }), text);
  }
  assert.equal(formatQuantity(0.255, { kind: 'load' }), '25.5%');
});
