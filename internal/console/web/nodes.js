// The nodes, by failure domain.

import { prose } from "./bytes.js";
import { el, patch } from "./dom.js";
import { count, number, size } from "./format.js";
import { badge, bar, card, empty, quiet } from "./widgets.js";

/** @import { Member, View } from "./types.js" */

/** @param {Member} node */
const requests = (node) => node.reads_per_second + node.writes_per_second;

/** @returns {View} */
export function nodesView() {
  const root = el("div", { class: "domains" });
  return {
    root,
    show({ domains, status }) {
      const all = domains.flatMap(({ nodes }) => nodes);
      patch(root, all.length === 0 && empty("This node is in no cluster yet."), ...domains.map(({ name, nodes }) => {
        const live = nodes.filter(({ state }) => state === "live").length;
        return card(name || "No failure domain", quiet(`${live} of ${count(nodes.length, "node")} live`),
          !name && el("p", { class: "quiet" }, "Start nodes with --locality zone=a,rack=1 to say which can fail together."),
          el("div", { class: "members" }, ...nodes.map((node) => member(node, all, status !== null))));
      }));
    },
  };
}

/**
 * Each bar but the disk's is the node's part of the most that any has.
 * @param {Member} node
 * @param {Member[]} all
 * @param {boolean} surveyed Whether there are any figures.
 */
function member(node, all, surveyed) {
  /**
   * @param {string} label
   * @param {string} text
   * @param {number} part
   */
  const row = (label, text, part) => el("div", {}, el("dt", {}, label), el("dd", {}, bar(part, label), el("span", {}, text)));
  /**
   * @param {string} label
   * @param {(node: Member) => number} measure
   */
  const compared = (label, measure, format = number) => row(label, format(measure(node)), measure(node) / Math.max(...all.map(measure)));
  const { disk_free_bytes: free, disk_capacity_bytes: capacity } = node;
  return el("article", { class: `member ${node.state}` },
    el("div", { class: "title" }, el("h3", {}, `Node ${node.id}`), node.standing !== "member" && badge(node.standing), badge(node.state)),
    el("p", { class: "quiet" }, prose([node.addr, node.locality, node.weight !== 1 && `weight ${node.weight}`].filter(Boolean).join(" · "))),
    surveyed && el("dl", { class: "surveyed" },
      compared("Requests/s", requests),
      compared("Leaders", ({ leaders }) => leaders),
      compared("Replicas", ({ replicas }) => replicas),
      compared("Data", ({ bytes }) => bytes, size),
      row("Disk used", capacity ? `${size(free)} free` : "unknown", 1 - free / capacity)));
}
