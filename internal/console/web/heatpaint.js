// The heat map's layout and colours.

/** @import { Band } from "./types.js" */
/** @typedef {{band: Band, top: number, height: number}} Strip Where a band is drawn, in pixels. */

const titleHeight = 20;
const sharedHeight = 290;
const leastHeight = 22;
const shades = 256;
/** In requests a second. It keeps a trickle from looking hot. */
const leastScale = 20;

/**
 * Shares the height out by the number of rows.
 * @param {Band[]} bands
 * @returns {Strip[]}
 */
export function layOut(bands) {
  const rows = bands.reduce((sum, band) => sum + band.rows.length, 0);
  let bottom = 0;
  return bands.map((band) => {
    const strip = { band, top: bottom + titleHeight, height: Math.max(Math.round((sharedHeight * band.rows.length) / rows), leastHeight) };
    bottom = strip.top + strip.height;
    return strip;
  });
}

/**
 * Returns the pixels of the style sheet's ramp, coldest first.
 * @param {Element} styled
 */
function ramp(styled) {
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(shades, 1).getContext("2d"));
  const gradient = context.createLinearGradient(0, 0, shades, 0);
  getComputedStyle(styled).getPropertyValue("--heat").split(",").forEach((colour, i, { length }) => gradient.addColorStop(i / (length - 1), colour.trim()));
  context.fillStyle = gradient;
  context.fillRect(0, 0, shades, 1);
  return new Uint32Array(context.getImageData(0, 0, shades, 1).data.buffer);
}

/**
 * Paints a pixel for each column, which the style sheet stretches. Colour goes
 * by the square root of the rate, so that a hot key does not hide the rest.
 * @param {HTMLCanvasElement} canvas
 * @param {Strip[]} strips
 * @param {number} columns
 * @param {number} height
 * @returns {number} The rate that has the hottest colour.
 */
export function paint(canvas, strips, columns, height) {
  const hottest = Math.max(...strips.flatMap(({ band }) => band.rows.map(({ rates }) => Math.max(...rates))), leastScale);
  const [image, colours] = [new ImageData(columns, height), ramp(canvas)];
  const pixels = new Uint32Array(image.data.buffer);
  for (const strip of strips) {
    for (let y = 0; y < strip.height; y++) {
      const { rates } = strip.band.rows[Math.floor(((y + 0.5) * strip.band.rows.length) / strip.height)];
      pixels.set(rates.map((rate) => colours[Math.round((shades - 1) * Math.sqrt(rate / hottest))]), (strip.top + y) * columns);
    }
  }
  [canvas.width, canvas.height] = [columns, height];
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return hottest;
}
