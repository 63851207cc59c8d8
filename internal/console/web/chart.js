// A line chart over time. Its legend gives the latest values, or those under the pointer.

import { el, patch, svg } from "./dom.js";
import { axisHeight, timeAxis } from "./timeaxis.js";
import { card } from "./widgets.js";

/** @typedef {{name: string, style: string, values: number[]}} Series */

const [left, top, height] = [48, 8, 170];
const bottom = height - axisHeight;

/**
 * @param {string} title
 * @param {object} options
 * @param {boolean} options.logarithmic Then a zero is a gap.
 * @param {(value: number) => string} options.tick
 * @param {(value: number) => string} options.reading
 */
export function lineChart(title, { logarithmic, tick, reading }) {
  const legend = el("p", { class: "legend" });
  const plot = svg("svg", { class: "chart", height, role: "img", "aria-label": `${title}, over time` });
  let period = { start: 0, end: 0 };
  /** @type {Series[]} */
  let all = [];
  /** @type {number | undefined} */
  let pointer;

  function draw() {
    if (all.length === 0 || plot.clientWidth <= left) return;
    const columns = all[0].values.length;
    const axis = timeAxis(period, columns, left, plot.clientWidth);
    const { ticks, part } = (logarithmic ? decades : linear)(all.flatMap(({ values }) => values));
    /** @param {number} column */
    const x = (column) => axis.x(axis.timeOf(column + 0.5));
    /** @param {number} value */
    const y = (value) => bottom - (bottom - top) * part(value);
    const chosen = pointer === undefined ? columns - 1 : axis.columnAt(pointer);
    const grid = ticks.map((value) => svg("g", { class: "axis" },
      svg("line", { x1: left, x2: "100%", y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, tick(value))));
    const lines = all.map(({ style, values }) => {
      // Each run starts with a line of no length, so that a lone value is a dot.
      const d = values.map((value, i) => {
        const point = `${x(i)},${y(value)}`;
        if (logarithmic && !value) return "";
        return i === 0 || (logarithmic && !values[i - 1]) ? `M${point}h0` : `L${point}`;
      }).join("");
      return svg("g", { class: style },
        style.includes("area") && svg("path", { class: "fill", d: `${d}V${bottom}H${x(0)}Z` }), svg("path", { class: "line", d }));
    });
    patch(plot, ...grid, axis.labels(bottom), ...lines,
      pointer !== undefined && svg("line", { class: "cursor", x1: x(chosen), x2: x(chosen), y1: top, y2: bottom }));
    patch(legend, ...all.map(({ name, style, values }) => el("span", { class: style }, `${name} `, el("b", {}, reading(values[chosen])))));
  }

  /** @param {number | undefined} at */
  function point(at) {
    pointer = at;
    draw();
  }
  plot.addEventListener("pointermove", (event) => point(event.clientX - plot.getBoundingClientRect().left));
  plot.addEventListener("pointerleave", () => point(undefined));
  addEventListener("resize", draw);
  return {
    root: card(title, false, legend, plot),
    /**
     * @param {import("./timeaxis.js").Period} newPeriod
     * @param {Series[]} series
     */
    show(newPeriod, series) {
      [period, all] = [newPeriod, series];
      draw();
    },
  };
}

/** @typedef {{ticks: number[], part: (value: number) => number}} Scale */

/**
 * @param {number[]} values
 * @returns {Scale}
 */
function linear(values) {
  const most = Math.max(...values, 4);
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * ([1, 2, 5].find((digit) => 4 * digit * power >= most) ?? 10);
  const steps = Math.ceil(most / step);
  return { ticks: Array.from({ length: steps + 1 }, (_, i) => i * step), part: (value) => value / (steps * step) };
}

/**
 * @param {number[]} values
 * @returns {Scale}
 */
function decades(values) {
  const powers = values.filter(Boolean).map(Math.log10);
  const [low, high] = [Math.floor(Math.min(...powers, -1)), Math.ceil(Math.max(...powers, 1))];
  return { ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)), part: (value) => (Math.log10(value) - low) / (high - low) };
}
