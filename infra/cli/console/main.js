// Chooses the page from the URL's fragment, so that the browser's history and bookmarks work.

import { call } from "./api.js";
import { configPage } from "./config.js";
import { deadLettersPage } from "./dead-letters.js";
import { failure, fill, h, pill } from "./dom.js";
import { replayPage } from "./replay.js";
import { routesPage } from "./routes.js";
import { searchPage } from "./search.js";
import { watchTasks } from "./tasks.js";

/** @import { Visit } from "./shapes" */

/** @type {Map<string, (visit: Visit) => Node[]>} */
const PAGES = new Map([
  ["routes", routesPage],
  ["dead-letters", deadLettersPage],
  ["search", searchPage],
  ["replay", replayPage],
  ["config", configPage],
]);

const view = /** @type {HTMLElement} */ (document.getElementById("view"));
let leaving = new AbortController();

/** @param {boolean} readOnly */
function visit(readOnly) {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = PAGES.has(wanted) ? wanted : "routes";
  leaving.abort();
  leaving = new AbortController();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  }
  fill(view, PAGES.get(name)?.({ params: new URLSearchParams(query), readOnly, signal: leaving.signal }));
  // The keyboard and a screen reader start at the top of the new page.
  /** @type {HTMLElement | null} */ (view.querySelector("[autofocus]") ?? view.querySelector("h1"))?.focus();
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (location.hash.startsWith("#search")) view.querySelector("input")?.select();
  else location.hash = "search";
}

async function start() {
  const { target, read_only: readOnly } = await call("site", {});
  const [name, where] =
    "stack" in target ? [target.stack, `${target.account} · ${target.region}`] : ["local run", target.state];
  const label = /** @type {HTMLElement} */ (document.getElementById("target"));
  fill(label, readOnly && pill("read-only", "warn"), h("strong", {}, name), h("span", {}, where));
  addEventListener("hashchange", () => visit(readOnly));
  addEventListener("keydown", searchOnSlash);
  visit(readOnly);
  watchTasks();
}

start().catch((error) =>
  fill(
    view,
    failure(error, () => location.reload()),
  ),
);
