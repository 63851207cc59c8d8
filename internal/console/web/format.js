// Numbers and times, in words.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const timeOfDay = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

/** @param {number} n */
export const number = (n) => whole.format(n);

/** @param {number} n */
export const short = (n) => compact.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} part */
export const percent = (part) => `${number(100 * part)}%`;

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  const scaled = bytes / 1024 ** power;
  return `${(scaled < 10 ? rough : whole).format(scaled)} ${units[power]}`;
}

/** @param {number} millis Zero is unknown. */
export function duration(millis) {
  if (!millis) return "–";
  if (millis < 1) return `${rough.format(millis * 1000)} µs`;
  return millis < 1000 ? `${rough.format(millis)} ms` : `${rough.format(millis / 1000)} s`;
}

/** @param {number} millis Unix time. */
export const clock = (millis) => timeOfDay.format(millis);

/**
 * Leaves the day out if it is today.
 * @param {number} millis Unix time.
 */
export function moment(millis) {
  return new Date(millis).toDateString() === new Date().toDateString() ? clock(millis) : dayAndTime.format(millis);
}
