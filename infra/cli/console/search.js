// Finding a message by a key or its id, and its timeline.

import { call } from "./api.js";
import { empty, facts, field, h, heading, href, pill, show, warning } from "./dom.js";
import { counted, spoken, time, toneOf } from "./format.js";
import { body, messageFacts } from "./message.js";

/** @import { Findings, Found, HistoryEvent, Sighting, Visit } from "./shapes" */

/** @param {Visit} visit */
export function searchPage({ params, readOnly }) {
  const [sought, since, before] = ["q", "since", "before"].map((name) => params.get(name)?.trim() || undefined);
  const results = h("div", { class: "stack", "aria-live": "polite" });
  const search = () =>
    show(results, "Searching…", async () =>
      findings(await call("find", { sought: sought ?? "", since, before }), readOnly),
    );
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const link = href(
      "search",
      Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])),
    );
    if (link === location.hash) search();
    else location.hash = link;
  };
  const form = h(
    "form",
    { class: "card search", role: "search", submit },
    field(
      "Key or message id",
      h("input", { name: "q", value: sought, placeholder: "order=4711", required: true, autofocus: true }),
    ),
    field("Sent since", h("input", { name: "since", value: since, placeholder: "2h" })),
    field("Sent before", h("input", { name: "before", value: before, placeholder: "2026-01-31" })),
    h("button", { class: "primary" }, "Search"),
  );
  if (sought) search();
  else
    results.append(
      empty(
        "Where is my message?",
        "Search by its id, or by one of its route's ",
        h("code", {}, "archive.keys"),
        ". Press / on any page to come here.",
      ),
    );
  return [heading("Search"), form, results];
}

/**
 * @param {Findings} findings
 * @param {boolean} readOnly
 */
function findings(
  { messages, complete_to: completeTo, truncated, searched_waiting: searchedWaiting, hints = [] },
  readOnly,
) {
  const freshness = completeTo ? `The archive is complete to ${time(completeTo)}.` : "";
  return [
    ...hints.map((hint) => warning(hint)),
    truncated && warning("There is more than is shown. Set “Sent before” to see earlier messages."),
    !searchedWaiting && warning("The outbox and the DLQ hold too much to read through, so more may be waiting there."),
    messages.length === 0
      ? empty("No message matches", "A value must match exactly. ", freshness)
      : h("p", { class: "muted" }, `${counted(messages.length, "message")}. ${freshness}`),
    ...messages.map((found) => card(found, readOnly)),
  ];
}

/**
 * @param {Found} found
 * @param {boolean} readOnly
 */
function card({ route, message_id: id, message, keys, events, waiting }, readOnly) {
  const keyPills = Object.entries(keys).map(([name, values]) =>
    pill(`${name}=${values.slice(0, 3).join(", ")}${values.length > 3 ? "…" : ""}`, "plain"),
  );
  const replay =
    !readOnly && message && events.length > 0 && h("a", { href: href("replay", { route, message_id: id }) }, "Replay…");
  return h(
    "section",
    { class: "card found", "aria-label": id },
    h("div", { class: "heading" }, h("h2", {}, id), keyPills, h("span", { class: "muted" }, `on ${route}`), replay),
    h(
      "div",
      { class: "columns" },
      h(
        "ol",
        { class: "timeline" },
        message && moment(message.sent_at, pill("sent", "plain")),
        events.map(happened),
        waiting.map(now),
      ),
      message
        ? h("div", {}, facts(messageFacts(message)), body(message))
        : h("p", { class: "muted" }, "The message itself is not kept."),
    ),
  );
}

/**
 * @param {string | null} at
 * @param {HTMLElement} what
 * @param {string} [words]
 * @param {Node | string} [detail]
 */
function moment(at, what, words, detail) {
  const when = at ? h("time", { datetime: at }, at.slice(0, 23).replace("T", " ")) : h("strong", {}, "now");
  return h("li", {}, when, h("div", {}, what, " ", words, detail && h("div", { class: "muted" }, detail)));
}

/** @param {HistoryEvent} event */
function happened({ at, by, outcome, binding, subscriber, part, replay, attempts, repeats, error, body }) {
  const words = [
    binding && `at ${[binding, subscriber].filter(Boolean).join("/")}`,
    part && `part ${part}`,
    by === "drainer" ? "by the drainer" : `by ${by}`,
    replay && by !== "replay" && "in a replay",
    attempts && `attempt ${attempts}`,
    repeats && `${repeats + 1} times`,
  ];
  const detail = error ?? body;
  return moment(
    at,
    pill(spoken(outcome), toneOf(outcome)),
    words.filter(Boolean).join(" · "),
    detail && h("code", { class: "clamped" }, detail),
  );
}

/** @param {Sighting} sighting */
function now({ place, binding, location, part }) {
  const words = [binding && `for ${binding}`, part && `part ${part}`].filter(Boolean).join(" · ");
  if (place !== "dead_letter")
    return moment(null, pill(place === "outbox" ? "in the outbox" : "its key's last value", "info"), words);
  return moment(
    null,
    pill("in the DLQ", "bad"),
    words,
    h("a", { href: href("dead-letters", { id: location ?? "" }) }, "Open the dead letter"),
  );
}
