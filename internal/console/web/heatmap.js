// The heat map: keys run down it and time across. The pointer or the arrow keys choose a cell to read.

import { keyOf, prose, typeable, visible } from "./bytes.js";
import { el, patch, svg } from "./dom.js";
import { clock, count, number } from "./format.js";
import { layOut, paint } from "./heatpaint.js";
import { axisHeight, timeAxis } from "./timeaxis.js";
import { card, empty, quiet } from "./widgets.js";

/** @import { Activity, HeatRow } from "./types.js" */
/** @import { Strip } from "./heatpaint.js" */
/** @typedef {ReturnType<typeof timeAxis>} Axis */
/** @typedef {{column: number, line: number}} Cell */

const labelSpacing = 24;
const labelCharacters = 17;
/** How near, in pixels, a split must be to the cursor to be described. */
const splitReach = 9;
/** @type {Record<string, [number, number] | undefined>} */
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function heatMap() {
  const [canvas, overlay, scale] = [el("canvas"), svg("svg"), el("span", { class: "scale quiet" })];
  const readout = el("p", { class: "readout", id: "readout" });
  const idle = empty("There have been no requests in the last ten minutes.");
  const figure = el("div", {
    class: "heat", tabindex: 0, role: "application", hidden: "", "aria-describedby": "readout",
    "aria-label": "Heat map of keys over time. The arrow keys choose a cell.",
  }, canvas, overlay);
  /** @type {Activity} */
  let activity;
  /** @type {Strip[]} */
  let strips = [];
  /** @type {Cell | undefined} */
  let cursor;

  const axisOf = () => timeAxis(activity, activity.reads.length, canvas.offsetLeft, figure.clientWidth);
  /** Every row of every band, from the top. */
  const lines = () => strips.flatMap((strip) => strip.band.rows.map((_, row, { length }) =>
    ({ strip, row, top: strip.top + (strip.height * row) / length, height: strip.height / length })));

  function annotate() {
    const [axis, chosen] = [axisOf(), cursor && lines()[cursor.line]];
    const marks = [...strips.map((strip) => annotations(strip, axis, activity)), axis.labels(canvas.height)];
    if (!cursor || !chosen || cursor.column >= activity.reads.length) {
      patch(overlay, ...marks);
      patch(readout, quiet(el("i", { class: "mark" }), "marks a split. Point at the map, or focus it and use the arrow keys, for details.",
        activity.omitted > 0 && ` Not shown: ${count(activity.omitted, "keyspace")} with less load.`));
      return;
    }
    const [from, to] = [axis.timeOf(cursor.column), axis.timeOf(cursor.column + 1)];
    const { band, top, height } = chosen.strip;
    const split = band.splits.find(({ at, since }) =>
      axis.x(since) > axis.x(from) - splitReach && axis.x(since) < axis.x(to) + splitReach && Math.abs(top + at * height - chosen.top) < splitReach);
    const [above, below] = [band.rows.slice(0, chosen.row + 1).findLast(hasKey), band.rows.slice(chosen.row + 1).find(hasKey)];
    const rate = band.rows[chosen.row].rates[cursor.column];
    patch(overlay, ...marks, svg("rect", { class: "cursor", x: axis.x(from), width: axis.x(to) - axis.x(from), y: chosen.top, height: chosen.height }));
    patch(readout,
      el("span", {}, `${clock(from)}: `, el("b", {}, `${number(rate)} requests/s`), " between ", above && bound(above), " and ", below ? bound(below) : "the end"),
      split && el("span", {}, el("i", { class: "mark" }), prose(`${clock(split.since)}: ${split.what}: ${split.reason}`)));
  }

  function draw() {
    const last = strips.at(-1);
    [figure.hidden, readout.hidden, scale.hidden, idle.hidden] = [!last, !last, !last, !!last];
    if (!last || !figure.isConnected) return;
    const hottest = paint(canvas, strips, activity.reads.length, last.top + last.height);
    figure.style.height = `${canvas.height + axisHeight}px`;
    patch(scale, "0", el("i"), `${number(hottest)} requests/s`);
    annotate();
  }

  /** @param {Cell | undefined} to */
  function choose(to) {
    cursor = to;
    if (strips.length > 0) annotate();
  }
  figure.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { left, top } = figure.getBoundingClientRect();
    choose({ column: axisOf().columnAt(clientX - left), line: lines().findIndex((line) => clientY - top < line.top + line.height) });
  });
  figure.addEventListener("keydown", (event) => {
    const arrow = arrows[event.key];
    if (!arrow) return;
    event.preventDefault();
    const [lastColumn, lastLine, stride] = [activity.reads.length - 1, lines().length - 1, event.shiftKey ? 10 : 1];
    const { column, line } = cursor ?? { column: lastColumn, line: 0 };
    readout.ariaLive = "polite";
    choose({ column: clamp(column + stride * arrow[0], lastColumn), line: clamp(line + stride * arrow[1], lastLine) });
  });
  figure.addEventListener("pointerleave", () => choose(undefined));
  figure.addEventListener("blur", () => choose(undefined));
  addEventListener("resize", draw);
  const root = card("Load on the keys", scale, figure, readout, idle);
  root.classList.add("double");
  return {
    root,
    /** @param {Activity} latest */
    show(latest) {
      [activity, strips] = [latest, layOut(latest.bands)];
      draw();
    },
  };
}

/**
 * @param {number} index
 * @param {number} last
 */
const clamp = (index, last) => Math.min(Math.max(index, 0), last);

/** @param {HeatRow} row */
const hasKey = (row) => "key" in row || "key_base64" in row;

/** @param {HeatRow} row */
const partitionOf = ({ partition }) => (partition === undefined ? "" : `#${partition} `);

/** @param {HeatRow} row */
function bound(row) {
  return el("span", {}, partitionOf(row), keyOf(row).length > 0 ? visible(keyOf(row), 60) : !row.partition && "the start");
}

/**
 * Returns a band's title, some of its keys, the boundaries of its ranges, and its splits.
 * @param {Strip} strip
 * @param {Axis} axis
 * @param {Activity} period
 */
function annotations({ band, top, height }, axis, { start, end }) {
  const left = axis.x(start);
  let lastLabel = -Infinity;
  const labels = band.rows.map((row, i) => {
    const y = top + (height * i) / band.rows.length;
    if (!hasKey(row) || y - lastLabel < labelSpacing) return false;
    lastLabel = y;
    const text = [...(partitionOf(row) + typeable(keyOf(row), labelCharacters + 1) || "(min)")];
    return svg("g", { class: "axis" },
      svg("line", { x1: left - 4, x2: left, y1: y, y2: y }),
      svg("text", { class: "key", x: left - 7, y: y + 4, "text-anchor": "end" }, text.slice(0, labelCharacters).join(""), text.length > labelCharacters && "…"));
  });
  const boundaries = band.boundaries.filter(({ since }) => since <= end).map(({ at, since }) =>
    svg("line", { class: "boundary", x1: axis.x(Math.max(since, start)), x2: "100%", y1: top + at * height, y2: top + at * height }));
  const splits = band.splits.filter(({ since }) => since <= end).map(({ at, since }) =>
    svg("path", { class: "split", d: `M${axis.x(since)},${top + at * height}m-5,0l5,-5l5,5l-5,5z` }));
  const title = svg("text", { class: "band", x: left, y: top - 6 }, band.keyspace, svg("tspan", { dx: 8 }, count(band.ranges, "range")));
  return svg("g", {}, title, ...labels, ...boundaries, ...splits);
}
