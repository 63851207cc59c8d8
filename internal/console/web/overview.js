// The first view: all that matters, at a glance.

import { href } from "./address.js";
import { data } from "./api.js";
import { keyOf, prose, typeable, visible } from "./bytes.js";
import { lineChart } from "./chart.js";
import { el, patch } from "./dom.js";
import { eventFeed } from "./events.js";
import { count, duration, number, percent, short, size } from "./format.js";
import { heatMap } from "./heatmap.js";
import { badge, bar, card, empty, quiet, rangeLink, table } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Activity, Cluster, View } from "./types.js" */

const mostConcerns = 8;
const feedEvents = 4;

/** @returns {View} */
export function overviewView() {
  const [tiles, attention, hot, feed] = [el("div", { class: "tiles" }), el("div"), el("div"), el("div", { class: "surveyed" })];
  const heat = heatMap();
  const throughput = lineChart("Requests a second", { logarithmic: false, tick: short, reading: number });
  const latency = lineChart("Latency, median and p99", { logarithmic: true, tick: duration, reading: duration });
  const root = el("div", { class: "stack" }, tiles, attention, el("div", { class: "panels" },
    heat.root, card("Hot keys", quiet("by share of the work"), hot),
    throughput.root, latency.root, card("Latest events", el("a", { href: "#events" }, "All events"), feed)));
  return {
    root,
    async show(cluster, _, signal) {
      /** @type {[Activity, import("./types.js").Page<import("./types.js").ClusterEvent>]} */
      const [activity, events] = await Promise.all([data("activity", signal), data("events", signal)]);
      patch(tiles, ...summary(cluster, activity));
      patch(attention, concerns(cluster));
      patch(hot, hotKeys(cluster));
      patch(feed, eventFeed(events.items.slice(0, feedEvents)));
      heat.show(activity);
      throughput.show(activity, [
        { name: "reads", style: "reads area", values: activity.reads },
        { name: "writes", style: "writes area", values: activity.writes },
      ]);
      latency.show(activity, [
        { name: "read", style: "reads", values: activity.read_latency.median },
        { name: "p99", style: "reads tail", values: activity.read_latency.p99 },
        { name: "write", style: "writes", values: activity.write_latency.median },
        { name: "p99", style: "writes tail", values: activity.write_latency.p99 },
      ]);
    },
  };
}

/**
 * @param {string} label
 * @param {string} figure
 * @param {Child} detail
 */
function tile(label, figure, detail, style = "") {
  return el("section", { class: `card tile ${style}` }, el("h2", {}, label), el("p", { class: "figure" }, figure), el("p", { class: "quiet" }, detail));
}

/**
 * @param {Cluster} cluster
 * @param {Activity} activity
 */
function summary({ status, domains }, activity) {
  const nodes = domains.flatMap((domain) => domain.nodes);
  const dots = el("a", { class: "dots", href: "#nodes", "aria-label": "Nodes by failure domain" }, ...domains.map((domain) =>
    el("span", {}, ...domain.nodes.map(({ id, state }) => el("i", { class: state, title: `node ${id} is ${state}` })))));
  const [reads = 0, writes = 0, readTail = 0, writeTail = 0] =
    [activity.reads, activity.writes, activity.read_latency.p99, activity.write_latency.p99].map((series) => series.at(-1));
  return [
    tile("Nodes live", nodes.length ? `${nodes.filter(({ state }) => state === "live").length} of ${nodes.length}` : "–", nodes.length > 0 && dots),
    tile("Ranges", status ? number(status.ranges) : "–", !!status && (status.changes.length
      ? el("a", { href: href("ranges", { show: "changing" }) }, `${count(status.changes.length, "change")} under way`)
      : `${count(status.replicas, "replica")} each, by ${status.survive}`), "surveyed"),
    tile("Data", status ? size(status.bytes) : "–", !!status && `${count(status.keys, "key")} in ${count(status.keyspaces, "keyspace")}`, "surveyed"),
    tile("Requests a second", number(reads + writes), `${number(reads)} reads, ${number(writes)} writes`),
    tile("Read latency, p99", duration(readTail), `median ${duration(activity.read_latency.median.at(-1) ?? 0)}`),
    tile("Write latency, p99", duration(writeTail), `median ${duration(activity.write_latency.median.at(-1) ?? 0)}`),
  ];
}

/** @param {Cluster} cluster */
function concerns({ attention }) {
  const items = attention.slice(0, mostConcerns).map(({ severity, what, advice, link }) =>
    el("li", {}, badge(severity), el("span", {}, el(link ? "a" : "strong", link ? { href: link } : {}, prose(`${what}.`)), " ", quiet(prose(advice)))));
  return el("ul", { class: "card attention", "aria-label": "What needs attention" }, ...items,
    attention.length > mostConcerns && el("li", {}, quiet(`and ${number(attention.length - mostConcerns)} more`)),
    attention.length === 0 && el("li", {}, badge("ok", "healthy"), "Nothing needs attention."));
}

/** @param {Cluster} cluster */
function hotKeys({ hot, keyspaces }) {
  if (hot.length === 0) return empty("No key has 1% of the work.");
  /** @param {Cluster["hot"][number]} heat */
  const name = (heat) => {
    const readable = keyspaces.some((keyspace) => keyspace.name === heat.keyspace && !keyspace.hidden);
    const link = href("keys", { keyspace: heat.keyspace, key: typeable(keyOf(heat)) });
    return el("div", {}, el("a", readable ? { href: link } : {}, visible(keyOf(heat), 40)), el("small", {}, prose(heat.keyspace)));
  };
  return table(hot, [
    ["Key", name, "wide"],
    ["Range", (heat) => rangeLink(heat.range), "figures"],
    ["Req/s", (heat) => number(heat.requests_per_second), "figures"],
    ["Share", (heat) => el("div", {}, percent(heat.share), bar(heat.share, "share")), "figures"],
  ]);
}
