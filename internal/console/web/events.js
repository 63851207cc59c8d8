// What the cluster has done, and why.

import { data } from "./api.js";
import { prose } from "./bytes.js";
import { el, patch } from "./dom.js";
import { moment } from "./format.js";
import { badge, empty, filters, pager, quiet, rangeLink, table } from "./widgets.js";

/** @import { ClusterEvent, Page, View } from "./types.js" */

/** @param {ClusterEvent} event */
const when = ({ time }) => el("time", { datetime: time }, moment(Date.parse(time)));

/** @returns {View} */
export function eventsView() {
  const form = filters([{ name: "kind", label: "Kind", choices: [] }]);
  const list = el("div", { class: "card surveyed" });
  return {
    root: el("div", { class: "stack" }, form.root, list),
    async show(_, query, signal) {
      /** @type {Page<ClusterEvent> & {kinds: string[]}} */
      const page = await data("events", signal, Object.fromEntries(query));
      form.show(query, { kind: [["", "All"], ...page.kinds.map((kind) => [kind, kind])] });
      patch(list, page.total === 0 ? empty("No events.") : pager(page), page.total > 0 && table(page.items, [
        ["Time", when],
        ["Kind", ({ kind }) => badge(kind, "kind")],
        ["Range", ({ range }) => !!range && rangeLink(range), "figures"],
        ["What", ({ what }) => prose(what), "half"],
        ["Why", ({ reason }) => quiet(prose(reason)), "half"],
      ]));
    },
  };
}

/**
 * Returns a few events, for a narrow space.
 * @param {ClusterEvent[]} events
 */
export function eventFeed(events) {
  if (events.length === 0) return empty("No events.");
  return el("ol", { class: "feed" }, ...events.map((event) => el("li", {},
    when(event), el("div", {}, !!event.range && `Range ${event.range}: `, prose(event.what), el("small", {}, prose(event.reason))))));
}
