// The time axis that the heat map and the charts share.

import { svg } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {{start: number, end: number}} Period In Unix milliseconds. */

export const axisHeight = 20;
const labelWidth = 84;
const stepSeconds = [10, 15, 30, 60, 120, 300];

/**
 * Maps a period, in a number of columns, onto the pixels from left to right.
 * @param {Period} period
 * @param {number} columns
 * @param {number} left
 * @param {number} right
 */
export function timeAxis({ start, end }, columns, left, right) {
  /** @param {number} time */
  const x = (time) => left + ((right - left) * (time - start)) / (end - start);
  return {
    x,
    /** @param {number} column It may have a fraction. */
    timeOf: (column) => start + ((end - start) * column) / columns,
    /** @param {number} pixel */
    columnAt: (pixel) => Math.min(Math.max(Math.floor((columns * (pixel - left)) / (right - left)), 0), columns - 1),
    /** @param {number} top */
    labels(top) {
      const step = 1000 * (stepSeconds.find((seconds) => x(start + 1000 * seconds) - left >= labelWidth) ?? 600);
      const labels = svg("g", { class: "axis" });
      for (let time = Math.ceil(start / step) * step; x(time) < right - labelWidth / 3; time += step) {
        labels.append(
          svg("line", { x1: x(time), x2: x(time), y1: top, y2: top + 4 }),
          svg("text", { x: x(time), y: top + 16, "text-anchor": "middle" }, clock(time)));
      }
      return labels;
    },
  };
}
