// Requests to the node.

import { percentEncoded } from "./bytes.js";

/** Outlasts the node's own wait for the cluster, so that its reason is the one shown. */
const answerWithinMillis = 20_000;

/**
 * Returns the lines of JSON that a path gives, or throws the node's reason.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {object} [body] Makes it a POST.
 * @returns {Promise<any[]>}
 */
export async function request(path, signal, body) {
  // The page's own URL may have credentials in it, which fetch refuses.
  const response = await fetch(location.origin + path, {
    signal: AbortSignal.any([signal, AbortSignal.timeout(answerWithinMillis)]),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Error(`HTTP status ${response.status}`);
  const lines = (await response.text()).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  signal.throwIfAborted();
  const failure = lines.at(-1)?.error;
  if (failure) throw new Error(failure.message);
  return lines;
}

/**
 * @param {Record<string, string | Uint8Array>} parameters Those that are empty are left out.
 */
export function queryString(parameters) {
  return Object.entries(parameters)
    .filter(([, value]) => value.length > 0)
    .map(([name, value]) => `${encodeURIComponent(name)}=${typeof value === "string" ? encodeURIComponent(value) : percentEncoded(value)}`)
    .join("&");
}

/**
 * Returns some of the console's own data.
 * @param {"cluster" | "activity" | "ranges" | "events"} name
 * @param {AbortSignal} signal
 * @param {Record<string, string | Uint8Array>} parameters
 */
export async function data(name, signal, parameters = {}) {
  return (await request(`/console/api/${name}?${queryString(parameters)}`, signal))[0];
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));
