// The parts that several views are made of.

import { address, href, hrefWith } from "./address.js";
import { el, patch } from "./dom.js";
import { number } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} children
 */
export function card(title, aside, ...children) {
  return el("section", { class: "card" }, el("div", { class: "title" }, el("h2", {}, title), aside), ...children);
}

/**
 * @param {string} text
 * @param {string} style
 */
export const badge = (text, style = text) => el("span", { class: `badge ${style.toLowerCase()}` }, text);

/** @param {Child[]} children */
export const empty = (...children) => el("p", { class: "empty" }, ...children);

/** @param {Child[]} children */
export const quiet = (...children) => el("span", { class: "quiet" }, ...children);

/**
 * @param {number} part From 0 to 1.
 * @param {string} label
 */
export const bar = (part, label) => el("progress", { value: Math.min(part, 1) || 0, "aria-label": label });

/** @param {number} id */
export const rangeLink = (id) => el("a", { href: href("ranges", { id }), "aria-label": `range ${id}` }, String(id));

/**
 * @template T
 * @param {T[]} items
 * @param {[heading: string, cell: (item: T) => Child, style?: string][]} columns
 */
export function table(items, columns) {
  const head = el("tr", {}, ...columns.map(([heading, , style = ""]) => el("th", { scope: "col", class: style }, heading)));
  const rows = items.map((item) => el("tr", {}, ...columns.map(([, cell, style = ""]) => el("td", { class: style }, cell(item)))));
  return el("div", { class: "scrolls" }, el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows)));
}

/** @param {import("./types.js").Page<unknown>} page */
export function pager({ offset, size, total, items }) {
  /**
   * @param {string} text
   * @param {number} to
   */
  const step = (text, to) => el("a", to >= 0 && to < total ? { href: hrefWith({ offset: to }) } : {}, text);
  return el("nav", { class: "pager", "aria-label": "Pages" },
    quiet(`${number(offset + 1)} to ${number(offset + items.length)} of ${number(total)}`),
    total > size && step("Previous", offset - size),
    total > size && step("Next", offset + size));
}

/**
 * A control for one parameter of the address.
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string[][]} [choices] Each is a value and its text. With none, it takes text.
 * @property {string} [hint]
 */

/**
 * Returns a form that sets the address, and follows it. Submitting it always refreshes the view.
 * @param {Field[]} fields
 */
export function filters(fields) {
  const controls = fields.map(({ name, choices, hint = "" }) =>
    choices ? el("select", { name }) : el("input", { name, placeholder: hint, autocomplete: "off", spellcheck: "false" }));
  const root = el("form", { class: "filters" },
    ...fields.map(({ label }, i) => el("label", {}, label, controls[i])), fields.some(({ choices }) => !choices) && el("button", {}, "Find"));
  const submit = () => {
    const next = href(address().view, Object.fromEntries(controls.map(({ name, value }) => [name, value])));
    if (next === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
    location.hash = next;
  };
  root.addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && submit());
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  /** @type {string | undefined} */
  let followed;
  return {
    root,
    /**
     * Leaves alone what is being typed, until the address changes.
     * @param {URLSearchParams} query
     * @param {Record<string, string[][]>} choices Those that the cluster decides, by field.
     */
    show(query, choices = {}) {
      controls.forEach((control, i) => {
        const options = choices[control.name] ?? fields[i].choices;
        if (options) patch(control, ...options.map(([value, text]) => el("option", { value }, text)));
        const value = query.get(control.name) ?? options?.[0]?.[0] ?? "";
        if (control.value !== value && (options || followed !== String(query))) control.value = value;
      });
      followed = String(query);
    },
  };
}
