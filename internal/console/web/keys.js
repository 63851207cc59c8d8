// The key browser. It reads when the address changes, and not at each refresh.

import { address, href } from "./address.js";
import { queryString, reasonOf, request } from "./api.js";
import { bytesOf, keyOf, prose, toBase64, typeable, typed, visible } from "./bytes.js";
import { el, patch } from "./dom.js";
import { count, moment, number } from "./format.js";
import { card, empty, filters, quiet } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { KeyRecord, View } from "./types.js" */

const pageKeys = 100;
const shownValueBytes = 16 << 10;
const shownKeyBytes = 120;
const delimiter = "/";
const firstKeyspace = "default";

/** @returns {View} */
export function keysView() {
  const [list, detail] = [pane(), pane()];
  const form = filters([
    { name: "keyspace", label: "Keyspace", choices: [] },
    { name: "prefix", label: "Prefix", hint: "user/ or \\xff" },
    { name: "flat", label: "Show", choices: [["", `Folders, at ${delimiter}`], ["true", "Every key"]] },
  ]);
  const expire = () => [list, detail].forEach((each) => each.expire());
  // Capturing puts this before the form's own listener, which refreshes the view.
  addEventListener("submit", expire, { capture: true });
  addEventListener("hashchange", () => address().view !== "keys" && expire());
  return {
    root: el("div", { class: "stack" }, form.root, el("div", { class: "browser" }, card("Keys", false, list.root), card("Value", false, detail.root))),
    show({ keyspaces }, query) {
      const others = keyspaces.filter(({ name, hidden }) => !hidden && name !== firstKeyspace).map(({ name }) => name);
      form.show(query, { keyspace: [firstKeyspace, ...others].map((name) => [name, name]) });
      const [named, prefix, after, flat, key] = ["keyspace", "prefix", "after", "flat", "key"].map((name) => query.get(name) ?? "");
      const keyspace = named || firstKeyspace;
      list.load([keyspace, prefix, after, flat], (signal) => listing(keyspace, typed(prefix), { after, flat }, signal));
      detail.load([keyspace, key], async (signal) => (key ? value(keyspace, typed(key), signal) : [empty("Choose a key.")]));
    },
  };
}

/** Returns an element that is filled once for each set of inputs, with the result or the failure. */
function pane() {
  const root = el("div");
  let loading = new AbortController();
  let loaded = "";
  return {
    root,
    expire() {
      loaded = "";
    },
    /**
     * @param {string[]} inputs
     * @param {(signal: AbortSignal) => Promise<Child[]>} fetchChildren
     */
    async load(inputs, fetchChildren) {
      if (loaded === JSON.stringify(inputs)) return;
      loading.abort();
      [loaded, loading, root.ariaBusy] = [JSON.stringify(inputs), new AbortController(), "true"];
      const { signal } = loading;
      const children = await fetchChildren(signal).catch((error) => [el("p", { class: "failure", role: "alert" }, prose(reasonOf(error)))]);
      if (signal.aborted) return;
      root.ariaBusy = null;
      patch(root, ...children);
    },
  };
}

/**
 * @param {string} keyspace
 * @param {Uint8Array} prefix
 * @param {{after: string, flat: string}} place
 * @param {AbortSignal} signal
 * @returns {Promise<Child[]>}
 */
async function listing(keyspace, prefix, { after, flat }, signal) {
  const parameters = { prefix, after: typed(after), delimiter: flat ? "" : delimiter, keys_only: "true", limit: String(pageKeys + 1) };
  /** @param {Record<string, string>} changes */
  const link = (changes) => href("keys", { keyspace, prefix: typeable(prefix), flat, ...changes });
  /** @type {KeyRecord[]} */
  const records = await request(`/v1/scan/${encodeURIComponent(keyspace)}?${queryString(parameters)}`, signal);
  const folderEnds = [...prefix.keys()].filter((i) => prefix[i] === delimiter.charCodeAt(0)).map((i) => i + 1);
  const path = el("nav", { class: "path", "aria-label": "Folders" }, el("a", { href: link({ prefix: "" }) }, "All keys"), ...folderEnds.map((end, i) =>
    el("a", { href: link({ prefix: typeable(prefix.subarray(0, end)) }) }, visible(prefix.subarray(folderEnds[i - 1], end), shownKeyBytes))));
  const items = records.slice(0, pageKeys).map((record) => {
    const [key, folder] = [keyOf(record), record.revision === "0"];
    const name = key.subarray(key.length === folderEnds.at(-1) ? 0 : folderEnds.at(-1));
    return el("li", {}, el("a", { href: link(folder ? { prefix: typeable(key) } : { after, key: typeable(key) }) },
      visible(name, shownKeyBytes), folder && quiet("folder")));
  });
  return [
    path,
    items.length ? el("ul", { class: "keys" }, ...items) : empty("No keys."),
    el("nav", { class: "pager", "aria-label": "Pages" },
      after && el("a", { href: link({}) }, "First"),
      records.length > pageKeys && el("a", { href: link({ after: typeable(keyOf(records[pageKeys - 1])) }) }, "Next")),
  ];
}

/**
 * Reads through a transaction, since a browser would clean a key such as .. out of a path.
 * @param {string} keyspace
 * @param {Uint8Array} key
 * @param {AbortSignal} signal
 * @returns {Promise<Child[]>}
 */
async function value(keyspace, key, signal) {
  const [{ results }] = await request(`/v1/txn/${encodeURIComponent(keyspace)}`, signal, { then: [{ op: "get", key_base64: toBase64(key) }] });
  /** @type {KeyRecord} */
  const record = results[0];
  const name = el("h3", {}, visible(key, key.length));
  if (record.absent) return [name, empty("There is no such key.")];
  const bytes = bytesOf(record.value, record.value_base64);
  const written = Number(BigInt(record.revision) / 1_000_000n);
  return [
    name,
    el("p", { class: "quiet" }, `${count(bytes.length, "byte")} · written ${moment(written)} · revision ${record.revision} · `,
      el("a", { href: href("ranges", { keyspace, key: typeable(key) }) }, "its range")),
    bytes.length > shownValueBytes && el("p", { class: "note" }, `Only the first ${number(shownValueBytes)} bytes are shown. 'rangekv get' prints them all.`),
    bytes.length ? el("pre", { tabindex: 0 }, visible(bytes, shownValueBytes, "value")) : empty("The value is empty."),
  ];
}
