// Redrives, purges and replays, with their progress. They run in the command, so they outlast this page.

import { call, taskEnds } from "./api.js";
import { button, failure, h, keeper } from "./dom.js";
import { number } from "./format.js";

/** @import { Order, Tally, Task } from "./shapes" */

const POLL_MILLISECONDS = 400;
/** @type {[keyof Tally, string][]} */
const COUNTS = [
  ["redriven", "redriven"],
  ["replayed", "replayed"],
  ["purged", "purged"],
  ["filtered", "filtered"],
  ["failed", "failed"],
  ["deferred", "deferred"],
  ["expired", "expired first"],
  ["waiting", "still waiting"],
];

const tray = /** @type {HTMLElement} */ (document.getElementById("tasks"));
const keep = keeper(tray);

/**
 * Starts a task, and gives it once it has ended.
 * @param {Task["kind"]} kind
 * @param {Order} order
 * @param {(task: Task) => void} [onProgress]
 */
export async function runTask(kind, order, onProgress) {
  return follow((await call(kind, order)).id, onProgress);
}

/**
 * Like `runTask`, for a caller that has no place for an error.
 * @param {Task["kind"]} kind
 * @param {Order} order
 */
export function startTask(kind, order) {
  runTask(kind, order).catch(complain);
}

/** Picks up the tasks from before the page was loaded. */
export async function watchTasks() {
  const running = (await refresh()).filter((task) => !hasEnded(task));
  await Promise.all(running.map((task) => follow(task.id))).catch(complain);
}

/** @param {number} id */
export const dismiss = (id) => refresh(id).catch(complain);

/** @param {unknown} error */
export function complain(error) {
  const notice = h(
    "section",
    { class: "task" },
    failure(error),
    button("Dismiss", () => notice.remove()),
  );
  tray.append(notice);
}

/** @param {Task} task */
const hasEnded = (task) => task.result !== null || task.error !== null;

/**
 * @param {number} id
 * @param {(task: Task) => void} [onProgress]
 * @returns {Promise<Task | undefined>} Nothing if another tab has dismissed it.
 */
async function follow(id, onProgress) {
  for (;;) {
    const task = (await refresh()).find((task) => task.id === id);
    if (!task || hasEnded(task)) {
      taskEnds.dispatchEvent(new Event("end"));
      return task;
    }
    onProgress?.(task);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/** @param {number} [dismiss] */
async function refresh(dismiss) {
  const tasks = await call("tasks", { dismiss });
  const shown = tasks.filter((task) => task.kind !== "count");
  keep(shown, () => shown.map(card));
  return tasks;
}

/** @param {Task} task */
function card(task) {
  const { id, title, done, expected, stopped, result, error } = task;
  const label = hasEnded(task) ? "Dismiss" : stopped ? "Stopping…" : "Stop";
  const head = h(
    "div",
    { class: "heading" },
    h("h2", {}, title),
    button(label, () => dismiss(id), { "data-key": `task-${id}` }),
  );
  if (error !== null) return h("section", { class: "task bad" }, head, h("p", {}, error));
  if (result === null) {
    const bar = h("progress", { max: expected, value: expected ? done : null, "aria-label": title });
    return h(
      "section",
      { class: "task" },
      head,
      bar,
      h("p", {}, number(done), expected ? ` of ${number(expected)}` : ""),
    );
  }
  const counts = COUNTS.filter(([key]) => result[key]).map(([key, word]) => `${number(Number(result[key]))} ${word}`);
  const isCutShort = !result.ended && (stopped || result.busy || result.cursor);
  const tone = result.failed || result.deferred || result.expired || result.overtaken || isCutShort ? "warn" : "good";
  return h(
    "section",
    { class: `task ${tone}` },
    head,
    h("p", {}, isCutShort ? "Stopped: " : "Done: ", counts.join(", ") || "nothing was changed", "."),
    isCutShort && h("p", { class: "muted" }, "Start it again to go on."),
    tone === "warn" && result.error && h("p", { class: "muted" }, "The last error: ", result.error),
    result.hints?.map((hint) => h("p", { class: "muted" }, hint)),
  );
}
