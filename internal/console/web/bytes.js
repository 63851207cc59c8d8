// Users' bytes as text. Whatever is not a visible character is shown as an escape.

import { el } from "./dom.js";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const invisible = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/u;
const letterEscapes = new Map([["\n", "\\n"], ["\r", "\\r"], ["\t", "\\t"], ["\\", "\\\\"]]);

/** @param {number} byte */
const hex = (byte) => byte.toString(16).padStart(2, "0");

/**
 * Returns the bytes of a field of JSON, or of its twin in base64.
 * @param {string | undefined} text
 * @param {string} [base64]
 */
export function bytesOf(text, base64) {
  return base64 ? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)) : encoder.encode(text);
}

/** @param {import("./types.js").Keyed} keyed */
export const keyOf = (keyed) => bytesOf(keyed.key, keyed.key_base64);

/** @param {Uint8Array} bytes */
export const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));

/** @param {Uint8Array} bytes */
export const percentEncoded = (bytes) => Array.from(bytes, (byte) => "%" + hex(byte)).join("");

/**
 * Yields each character that starts within a limit, or else its escape.
 * @param {Uint8Array} bytes
 * @param {number} limit
 * @returns {Generator<{text: string, escape: boolean}>}
 */
function* characters(bytes, limit) {
  for (let i = 0; i < Math.min(bytes.length, limit); ) {
    const lead = bytes[i];
    const length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    const text = decoder.decode(bytes.subarray(i, i + length));
    const malformed = text.includes("\ufffd");
    if (!malformed && !invisible.test(text)) {
      yield { text, escape: false };
    } else if (malformed || length === 1) {
      yield { text: letterEscapes.get(text) ?? "\\x" + hex(lead), escape: true };
    } else {
      yield { text: `\\u{${text.codePointAt(0)?.toString(16)}}`, escape: true };
    }
    i += malformed ? 1 : length;
  }
}

/**
 * Returns bytes as an element, cut at a limit. Escapes are marked, so that no text can pass for one.
 * @param {Uint8Array} bytes
 * @param {number} limit
 * @param {string} [style]
 */
export function visible(bytes, limit, style = "key") {
  const element = el("bdi", { class: style, dir: "ltr" });
  for (const { text, escape } of characters(bytes, limit)) {
    const last = element.lastElementChild;
    if (!escape) {
      element.append(text);
    } else if (last && last === element.lastChild) {
      last.append(text);
    } else {
      element.append(el("span", { class: "escape" }, text));
    }
    if (style === "value" && escape && text === "\\n") element.append("\n");
  }
  if (bytes.length > limit) element.append(el("span", { class: "escape cut" }, "…"));
  element.normalize();
  return element;
}

/**
 * Returns a message, which may quote users' text.
 * @param {string} text
 */
export const prose = (text) => visible(bytesOf(text), 1000, "prose");

/**
 * Returns bytes as they would be typed. Unless they are cut, `typed` undoes it.
 * @param {Uint8Array} bytes
 */
export function typeable(bytes, limit = Infinity) {
  const parts = Array.from(characters(bytes, limit), ({ text }) => letterEscapes.get(text) ?? text);
  return parts.join("") + (bytes.length > limit ? "…" : "");
}

/**
 * Returns the bytes that typed text stands for. A backslash that starts no escape is itself.
 * @param {string} text
 */
export function typed(text) {
  const parts = text.split(/(\\x[0-9a-fA-F]{2}|\\u\{(?:10|0?[0-9a-fA-F])?[0-9a-fA-F]{1,4}\}|\\[nrt\\])/);
  return Uint8Array.from(parts.flatMap((part, i) => [...(i % 2 ? unescape(part) : encoder.encode(part))]));
}

/** @param {string} escape */
function unescape(escape) {
  switch (escape[1]) {
    case "x":
      return [parseInt(escape.slice(2), 16)];
    case "u":
      return encoder.encode(String.fromCodePoint(parseInt(escape.slice(3), 16)));
    default:
      return encoder.encode([...letterEscapes].find(([, spelling]) => spelling === escape)?.[0]);
  }
}
