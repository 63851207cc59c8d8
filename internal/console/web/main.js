// Shows the view that the address names, and refreshes it for as long as it can be seen.

import { address } from "./address.js";
import { data, reasonOf } from "./api.js";
import { prose } from "./bytes.js";
import { el, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { moment } from "./format.js";
import { keysView } from "./keys.js";
import { nodesView } from "./nodes.js";
import { overviewView } from "./overview.js";
import { rangesView } from "./ranges.js";
import { badge } from "./widgets.js";

/** @import { Cluster, View } from "./types.js" */

const refreshMillis = 2000;

/** @type {Map<string, View>} */
const views = new Map(Object.entries({
  overview: overviewView(), nodes: nodesView(), ranges: rangesView(), events: eventsView(), keys: keysView(),
}));

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

let polling = new AbortController();
let answeredAt = 0;

function restart() {
  polling.abort();
  polling = new AbortController();
  const { view: asked, query } = address();
  const name = views.has(asked) ? asked : "overview";
  const view = /** @type {View} */ (views.get(name));
  if (!view.root.isConnected) part("main").replaceChildren(view.root);
  for (const link of part("header nav").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  poll(view, query, polling.signal);
}

/**
 * @param {View} view
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
async function poll(view, query, signal) {
  while (!signal.aborted && !document.hidden) {
    try {
      /** @type {Cluster} */
      const cluster = await data("cluster", signal);
      showCluster(cluster);
      await view.show(cluster, query, signal);
      answeredAt = Date.now();
    } catch (error) {
      if (!signal.aborted) showSilence(error);
    }
    await new Promise((resolve) => setTimeout(resolve, refreshMillis));
  }
}

/** @param {Cluster} cluster */
function showCluster({ addr, health, stale, surveyed, status, attention }) {
  patch(part("#source"), prose(status ? `cluster ${status.cluster}, seen from ${addr}` : addr));
  showHealth(health, stale ? "stale" : "current");
  const age = status ? `What is dimmed is stale: it is as of ${moment(surveyed)}.` : "Ranges and events cannot be listed until that ends.";
  patch(part("#banner"), stale && el("p", {}, el("strong", {}, `${attention[0].what}. `), age));
}

/** @param {unknown} error */
function showSilence(error) {
  showHealth("unknown", "silent");
  patch(part("#banner"), el("p", {},
    el("strong", {}, "This node gives no data. "),
    answeredAt > 0 && `Everything here is stale: it is as of ${moment(answeredAt)}. `,
    "Any other node serves the same console. (", prose(reasonOf(error)), ")"));
}

/**
 * @param {string} health
 * @param {"current" | "stale" | "silent"} freshness
 */
function showHealth(health, freshness) {
  document.title = `rangekv: ${health}`;
  document.body.className = freshness;
  patch(part("#health"), badge(health));
}

addEventListener("hashchange", restart);
document.addEventListener("visibilitychange", restart);
restart();
