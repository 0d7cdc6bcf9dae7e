// Numbers, times and words, as the page writes them.

/** @type {Record<string, string | undefined>} */
const TONES = {
  running: "good",
  delivered: "good",
  failing: "bad",
  no_trigger: "bad",
  dead_lettered: "bad",
  holding: "warn",
  paused: "warn",
  retried: "warn",
  deferred: "warn",
  stored: "info",
  edited: "info",
};

/**
 * The colour of a state or an outcome.
 * @param {string} word
 */
export const toneOf = (word) => TONES[word] ?? "plain";

/** @param {string} word */
export const spoken = (word) => word.replace("dead_lettered", "dead-lettered").replaceAll("_", " ");

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function age(seconds) {
  /** @type {[number, string][]} */
  const units = [
    [86_400, "d"],
    [3600, "h"],
    [60, "min"],
  ];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/**
 * In UTC, as in the logs and the commands.
 * @param {string} at
 */
export const time = (at) => `${at.slice(0, 19).replace("T", " ")} UTC`;

/**
 * Escapes what is invisible or turns text around, so that a message cannot pass for another.
 * @param {string} text
 */
export function printable(text) {
  const escape = (/** @type {string} */ found) => `\\u{${found.codePointAt(0)?.toString(16)}}`;
  return text.replace(/[^\P{Cc}\n\r\t]|[\u202a-\u202e\u2066-\u2069]/gu, escape);
}
