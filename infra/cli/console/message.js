// A message as it arrived.

import { h } from "./dom.js";
import { time } from "./format.js";

/** @import { Message } from "./shapes" */

/**
 * @param {Message} message
 * @returns {[string, Node | string | null][]}
 */
export function messageFacts({ sent_at: sentAt, subject, group_id: group, headers }) {
  const lines = Object.entries(headers).map(([name, value]) => h("div", {}, h("code", {}, `${name}: ${value}`)));
  return [
    ["Sent", time(sentAt)],
    ["Subject", subject],
    ["Group", group],
    ["Headers", lines.length > 0 ? h("div", {}, lines) : null],
  ];
}

/**
 * It is shown as it is. Parsing it to indent it would round its numbers.
 * @param {Message} message
 */
export function body(message) {
  const note = message.body === null && h("p", { class: "muted" }, "The body is not text. This is its base64.");
  return h("div", {}, note, h("pre", { tabindex: 0 }, message.body ?? message.body_base64));
}
