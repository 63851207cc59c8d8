// Building and updating elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes an element's children look like others. It changes only what differs,
 * so that a refresh keeps the focus and the selection. Listeners are not carried over.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const wanted = [...fill(el("div"), {}, children).childNodes];
  const present = [...parent.childNodes];
  wanted.forEach((next, i) => {
    const old = present[i];
    if (!old) {
      parent.append(next);
    } else if (old.isEqualNode(next)) {
      return;
    } else if (old instanceof Element && next instanceof Element && old.tagName === next.tagName) {
      old.getAttributeNames().filter((name) => !next.hasAttribute(name)).forEach((name) => old.removeAttribute(name));
      fill(old, Object.fromEntries([...next.attributes].map(({ name, value }) => [name, value])), []);
      patch(old, ...next.childNodes);
    } else {
      old.replaceWith(next);
    }
  });
  present.slice(wanted.length).forEach((old) => old.remove());
}
