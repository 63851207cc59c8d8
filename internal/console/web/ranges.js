// The ranges, a page at a time.

import { data } from "./api.js";
import { bytesOf, prose, typed, visible } from "./bytes.js";
import { el, patch } from "./dom.js";
import { number, size } from "./format.js";
import { badge, bar, empty, filters, pager, quiet, table } from "./widgets.js";

/** @import { KeyRange, Page, View } from "./types.js" */

/** @returns {View} */
export function rangesView() {
  const form = filters([
    { name: "keyspace", label: "Keyspace", choices: [] },
    { name: "show", label: "Show", choices: [["", "All"], ["troubled", "In trouble"], ["changing", "Changing"]] },
    { name: "sort", label: "Order", choices: [["", "By key"], ["load", "Busiest first"], ["size", "Largest first"]] },
    { name: "key", label: "Holding the key", hint: "user/1" },
    { name: "id", label: "ID" },
  ]);
  const list = el("div", { class: "card surveyed" });
  return {
    root: el("div", { class: "stack" }, form.root, list),
    async show({ keyspaces, status }, query, signal) {
      form.show(query, { keyspace: [["", "All"], ...keyspaces.map(({ name }) => [name, name])] });
      /** @type {Page<KeyRange>} */
      const page = await data("ranges", signal, { ...Object.fromEntries(query), key: typed(query.get("key") ?? "") });
      if (page.total === 0) {
        patch(list, empty(status ? "No range matches." : "The ranges are not known."));
        return;
      }
      patch(list, pager(page), table(page.items, [
        ["ID", (r) => String(r.id), "figures"],
        ["Keyspace", (r) => prose(r.keyspace)],
        ["Start", (r) => bound(bytesOf(r.start, r.start_base64), r.partition, "(min)")],
        ["End", (r) => bound(bytesOf(r.end, r.end_base64), r.end_partition, "(max)")],
        ["State", state, "wide"],
        ["Replicas", replicas],
        ["Keys", (r) => number(r.keys), "figures"],
        ["Size", (r) => size(r.bytes), "figures"],
        ["Reads/s", (r) => number(r.reads_per_second), "figures"],
        ["Writes/s", (r) => number(r.writes_per_second), "figures"],
      ]));
    },
  };
}

/**
 * @param {Uint8Array} key
 * @param {number | undefined} partition
 * @param {string} open
 */
function bound(key, partition, open) {
  return el("span", {}, partition === undefined ? key.length === 0 && quiet(open) : quiet(`#${partition} `), key.length > 0 && visible(key, 48));
}

/** @param {KeyRange} range */
function state(range) {
  const { progress } = range;
  const move = progress && [progress.phase, progress.from && `from node ${progress.from}`, progress.to && `to node ${progress.to}`].filter(Boolean).join(" ");
  return el("div", { class: "states" },
    badge(range.state.toLowerCase()),
    range.leader === 0 && badge("no leader", "critical"),
    range.short && badge("short of replicas", "warning"),
    range.reads_spread && badge("hot: all replicas serve gets", "notice"),
    range.unmet && quiet(prose(range.unmet)),
    move && quiet(prose(move)),
    !!progress?.copied_bytes && el("span", { class: "copy" },
      bar(progress.copied_bytes / range.bytes, "copied"), `${size(progress.copied_bytes)} copied`));
}

/** @param {KeyRange} range */
function replicas({ replicas: nodes, leader, silent }) {
  return el("span", { class: "replicas" }, ...nodes.map((id) => {
    const [style, words] = id === leader ? ["leader", "leads"] : silent.includes(id) ? ["absent", "does not answer"] : ["", "follows"];
    return el("span", { class: style, role: "img", title: `node ${id} ${words}` }, String(id));
  }));
}
