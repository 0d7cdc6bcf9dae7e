// One dead letter, to edit and try, and the questions before a redrive or a purge.

import { call } from "./api.js";
import { button, confirm, facts, field, h, href, pill, show } from "./dom.js";
import { counted, time } from "./format.js";
import { body, messageFacts } from "./message.js";
import { startTask } from "./tasks.js";

/** @import { DeadLetter, Filter } from "./shapes" */
/** @typedef {{ name: string, count: number, filter: Filter, newest: string }} Selection */

/**
 * @param {DeadLetter} letter
 * @param {boolean} readOnly
 */
export function deadLetter(letter, readOnly) {
  const isShort = /^.{0,200}$/.test(letter.body ?? "");
  const editor = h("textarea", { rows: isShort ? 4 : 12, spellcheck: "false" });
  editor.value = letter.body ?? "";
  // A text area changes line ends, so the body counts as edited only if it differs from what that made of it.
  const unedited = editor.value;
  const edit = () => (editor.value === unedited ? undefined : editor.value);
  const outcome = h("div", { "aria-live": "polite" });
  const selection = { name: letter.message_id, count: 1, filter: { ids: [letter.id] }, newest: letter.failed_at };

  const tryIt = () =>
    show(outcome, "Trying it…", async () => {
      const { lines, goes_through: goes } = await call("try", { id: letter.id, body: edit() });
      const verdict = goes ? pill("It would go through", "good") : pill("It would not go through", "bad");
      return [
        h("p", {}, verdict, h("span", { class: "muted" }, " Nothing was sent.")),
        h("pre", { tabindex: 0 }, lines.join("\n")),
      ];
    });

  return h(
    "div",
    { class: "card" },
    h(
      "div",
      { class: "heading" },
      h("h2", {}, letter.message_id),
      h("a", { href: href("search", { q: letter.message_id }) }, "Timeline"),
    ),
    h("div", { class: "notice bad" }, h("p", {}, h("strong", {}, letter.reason, ": "), letter.error)),
    facts([
      ["Stopped by", letter.processor && `the processor ${letter.processor}`],
      ["Binding", letter.binding],
      ["Failed", `${time(letter.failed_at)}, after ${counted(letter.attempts, "attempt")}`],
      ["Redriven", letter.redrives > 0 ? counted(letter.redrives, "time") : null],
      ...messageFacts(letter),
    ]),
    letter.body === null ? body(letter) : field("Body", editor),
    h(
      "div",
      { class: "actions" },
      button("Try against today's route", tryIt),
      !readOnly && button("Redrive…", () => redrive(selection, edit()), { class: "primary" }),
      !readOnly && button("Purge…", () => purge(selection)),
    ),
    outcome,
  );
}

/**
 * @param {Selection} selection
 * @param {string} [edited]
 */
export async function redrive({ name, count, filter }, edited) {
  const rate = h("input", {
    name: "rate",
    type: "number",
    min: 0.01,
    step: "any",
    placeholder: "As fast as the route allows",
  });
  const answers = await confirm({
    question: `Redrive ${counted(count, "dead letter")}${edited === undefined ? "" : " with the edited body"}?`,
    explanation: `${name}. What goes through today's route leaves the DLQ, and what fails again stays.`,
    verb: "Redrive",
    fields: count > 1 ? [field("Messages a second", rate)] : [],
  });
  const options = { filter, body: edited, rate: Number(answers?.get("rate")) || undefined };
  if (answers) startTask("redrive", { title: `Redrive ${name}`, expected: count, options });
}

/** @param {Selection} selection */
export async function purge({ name, count, filter, newest }) {
  const question = `Delete ${counted(count, "dead letter")} for good?`;
  const answers = await confirm({
    question,
    explanation: `${name}. This cannot be undone.`,
    verb: "Delete",
    tone: "danger",
  });
  if (answers) startTask("purge", { title: `Purge ${name}`, expected: count, options: { filter, newest } });
}
