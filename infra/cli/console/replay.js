// Choosing archived messages, counting them, and only then replaying them.

import { call } from "./api.js";
import { button, empty, field, fill, h, heading, show, warning } from "./dom.js";
import { counted, number } from "./format.js";
import { dismiss, runTask, startTask } from "./tasks.js";

/** @import { Diagram, Visit } from "./shapes" */

const OUTCOMES = ["delivered", "stored", "filtered", "duplicate", "dropped", "dead_lettered"];

/** @param {Visit} visit */
export function replayPage(visit) {
  const content = h("div", { class: "stack" });
  show(content, "Reading the routes…", async () => {
    const diagrams = Object.entries((await call("routes", {})).diagrams ?? {});
    const archived = new Map(diagrams.flatMap(([route, diagram]) => (diagram?.archive ? [[route, diagram]] : [])));
    if (archived.size > 0) return replayForm(archived, visit);
    return empty(
      "No route has an archive",
      "Write ",
      h("code", {}, "archive: { retention: 30d }"),
      " on a route to keep its history from then on.",
    );
  });
  return [
    heading(
      "Replay",
      h("span", { class: "muted" }, "Archived messages go through today's route again, under new delivery ids."),
    ),
    content,
  ];
}

/**
 * @param {Map<string, Diagram>} routes
 * @param {Visit} visit
 */
function replayForm(routes, { params, readOnly, signal }) {
  /** @type {(name: string, placeholder: string, more?: Record<string, string>) => HTMLInputElement} */
  const input = (name, placeholder, more) => h("input", { name, placeholder, value: params.get(name), ...more });
  /** @type {(any: string, values: string[]) => HTMLElement[]} */
  const choices = (any, values) => [h("option", { value: "" }, any), ...values.map((value) => h("option", {}, value))];
  const route = h(
    "select",
    { name: "route", change: followRoute },
    [...routes.keys()].map((id) => h("option", { selected: id === params.get("route") }, id)),
  );
  const [binding, key] = [h("select", { name: "to_binding" }), input("key", "")];
  const result = h("div", { class: "stack", "aria-live": "polite" });
  /** @type {number | undefined} The task that is counting. */
  let counting;

  function followRoute() {
    const diagram = routes.get(route.value);
    fill(binding, choices("Those that the route chooses", diagram?.bindings.map(({ id }) => id) ?? []));
    key.placeholder = `${diagram?.archive?.keys[0] ?? "NAME"}=…`;
  }

  // A count holds only for what was counted.
  function forgetCount() {
    if (counting !== undefined) dismiss(counting);
    counting = undefined;
    fill(result);
  }

  /** @param {Event} event */
  function count(event) {
    event.preventDefault();
    forgetCount();
    const given = Object.fromEntries(
      [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value),
    );
    const { outcome, rate, ...rest } = given;
    const options = { ...rest, outcomes: outcome ? [outcome] : [], rate: Number(rate) || undefined };
    if (!given.since && !given.key && !given.message_id)
      return fill(result, warning("Say since when, or give a key or a message id."));
    show(result, "Counting…", async () => {
      const task = await runTask("count", { title: "Count", options }, ({ id, done }) => {
        counting = id;
        if (done > 0) result.querySelector(".loading")?.replaceChildren(`Counting: ${number(done)} so far…`);
      });
      if (task) dismiss(task.id);
      counting = undefined;
      if (!task?.result || task.result.cursor)
        throw new Error(task?.error ?? task?.result?.error ?? "The count was stopped.");
      return offer(task.result.matched ?? 0, task.result, options);
    });
  }

  /**
   * @param {number} matched
   * @param {{ unreadable?: number, hints?: string[] }} tally
   * @param {object} options
   */
  function offer(matched, { unreadable, hints = [] }, options) {
    const title = `Replay ${route.value}${binding.value && ` to ${binding.value}`}`;
    const start = () => {
      startTask("replay", { title, expected: matched, options });
      fill(result);
      form.querySelector("button")?.focus();
    };
    const action = readOnly
      ? h("span", { class: "muted" }, "This console is read-only.")
      : button(`Replay ${counted(matched, "message")}`, start, { class: "primary" });
    return [
      matched > 0
        ? h("div", { class: "card heading" }, h("h2", {}, `${counted(matched, "message")} would be sent again`), action)
        : empty("No message matches", "Try an earlier time, or fewer conditions."),
      ...hints.map((hint) => warning(hint)),
      Boolean(unreadable) &&
        warning(
          `${counted(unreadable ?? 0, "more message")} could not be read by the condition, and would be left out.`,
        ),
    ];
  }

  const form = h(
    "form",
    { class: "card replay", submit: count, input: forgetCount },
    field("Route", route),
    field("Sent since", input("since", "2h, or 2026-01-31T09:00Z")),
    field("Sent before", input("before", "Now")),
    field("Key", key),
    field("Message id", input("message_id", "Any")),
    field("Condition, in jq", input("condition", ".total > 1000")),
    field("Outcome on arrival", h("select", { name: "outcome" }, choices("Any", OUTCOMES))),
    field("To the bindings", binding),
    field(
      "Messages a second",
      input("rate", "As fast as the route allows", { type: "number", min: "0.01", step: "any" }),
    ),
    h("button", { class: "primary" }, "Count"),
  );
  followRoute();
  signal.addEventListener("abort", forgetCount);
  return [form, result];
}
