// Dead letters by route, binding and reason, and the list of one such group.

import { call, poll, taskEnds } from "./api.js";
import { deadLetter, purge, redrive } from "./dead-letter.js";
import { button, empty, failure, fill, h, heading, href, keeper, loading, show } from "./dom.js";
import { counted, number, time } from "./format.js";

/** @import { Census, DeadLetter, Filter, Group, Visit } from "./shapes" */

const [COUNTING_POLL_MILLISECONDS, POLL_MILLISECONDS] = [300, 5000];

/** @param {Visit} visit */
export function deadLettersPage(visit) {
  const { params } = visit;
  if (params.has("id")) return onePage(visit);
  return params.has("reason") ? groupPage(visit) : groupsPage(visit);
}

/**
 * `-` selects those with no binding. Leaving it out would select those of every binding.
 * @param {Group} group
 */
const filterOf = ({ route, binding, reason }) => ({ route, binding: binding ?? "-", reason });

/**
 * Follows the count, which the command keeps.
 * @param {AbortSignal} signal
 * @param {HTMLElement} notices
 * @param {(census: Census) => void} draw
 */
function watchCensus(signal, notices, draw) {
  return poll(signal, async () => {
    const census = await call("census", {}).catch((error) => fill(notices, failure(error)));
    if (!census) return POLL_MILLISECONDS;
    fill(notices, census.error && failure(`Could not count the dead letters: ${census.error}`));
    draw(census);
    return census.counting === null ? POLL_MILLISECONDS : COUNTING_POLL_MILLISECONDS;
  });
}

/**
 * @param {Group} group
 * @param {string} [size]
 */
function groupActions(group, size) {
  const name = `${group.reason} of ${group.route}${group.binding ? ` at ${group.binding}` : ""}`;
  const selection = { name, count: group.count, filter: filterOf(group), newest: group.newest };
  /** @type {(verb: string, click: () => void) => HTMLElement} */
  const action = (verb, click) =>
    button(`${verb} all…`, click, { class: size, "aria-label": `${verb} ${name}`, "data-key": `${verb} ${name}` });
  return [action("Redrive", () => redrive(selection)), action("Purge", () => purge(selection))];
}

/** @param {Visit} visit */
function groupsPage({ params, readOnly, signal }) {
  const [progress, notices, table] = [h("span", { class: "muted" }), h("div"), h("div", {}, loading("Counting…"))];
  const [keep, only] = [keeper(table), params.get("only")];
  const lookAgain = watchCensus(signal, notices, ({ groups: all, counted_at: at, counting, error }) => {
    const groups = all.filter((group) => !only || group.route === only);
    const total = counted(
      groups.reduce((sum, group) => sum + group.count, 0),
      "dead letter",
    );
    fill(
      progress,
      counting === null ? at && `${total}, counted at ${time(at)}` : `Counting: ${number(counting)} so far…`,
    );
    keep([groups, at === null, error], () => {
      if (groups.length > 0) return groupsTable(groups, !readOnly && at !== null);
      return at
        ? empty("No dead letters", "A message that a route gives up on will be listed here.")
        : !error && loading("Counting…");
    });
  });
  const recount = button("Count again", () => call("census", { afresh: true }).finally(lookAgain));
  return [heading(only ? `Dead letters of ${only}` : "Dead letters", progress, recount), notices, table];
}

/**
 * @param {Group[]} groups
 * @param {boolean} mayAct Not while the counts are partial, since the question would name too few.
 */
function groupsTable(groups, mayAct) {
  const titles = ["Route", "Binding", "Reason", "Count", "Newest error", mayAct && "Actions"].filter(Boolean);
  const row = (/** @type {Group} */ group) => {
    const link = href("dead-letters", filterOf(group));
    return h(
      "tr",
      {},
      h("td", {}, group.route),
      h("td", {}, group.binding ?? "–"),
      h("td", {}, h("a", { href: link, "data-key": link }, group.reason)),
      h("td", { class: "count" }, number(group.count)),
      h("td", { class: "wide" }, h("code", { class: "clamped" }, group.error), h("small", {}, time(group.newest))),
      mayAct && h("td", {}, h("div", { class: "actions" }, groupActions(group, "small"))),
    );
  };
  const head = h(
    "tr",
    {},
    titles.map((title) => h("th", { scope: "col", class: title === "Count" && "count" }, title)),
  );
  return h("div", { class: "card table" }, h("table", {}, h("thead", {}, head), h("tbody", {}, groups.map(row))));
}

/** @param {Visit} visit */
function groupPage({ params, readOnly, signal }) {
  const [route, binding, reason] = ["route", "binding", "reason"].map((name) => params.get(name) ?? "");
  const filter = { route, binding, reason };
  const [actions, notices, detail] = [
    h("div", { class: "actions" }),
    h("div"),
    h("section", { class: "detail", "aria-label": "Dead letter" }),
  ];
  const keep = keeper(actions);
  watchCensus(signal, notices, ({ groups, counted_at: at }) => {
    const group = at ? groups.find((group) => JSON.stringify(filterOf(group)) === JSON.stringify(filter)) : undefined;
    keep(
      group,
      () => group && [h("span", {}, counted(group.count, "dead letter")), ...(readOnly ? [] : groupActions(group))],
    );
  });
  const list = pagedList(filter, signal, (letter) => fill(detail, letter && deadLetter(letter, readOnly)));
  const where = h("span", { class: "muted" }, `in ${route}`, binding !== "-" && ` at ${binding}`);
  return [backLink(), heading(reason, where, actions), notices, h("div", { class: "split" }, list, detail)];
}

const backLink = () => h("a", { class: "back", href: "#dead-letters" }, "← Dead letters");

/**
 * One page at a time is fetched and drawn, so the size of the group does not matter.
 * @param {Filter} filter
 * @param {AbortSignal} signal
 * @param {(letter: DeadLetter | undefined) => void} open
 */
function pagedList(filter, signal, open) {
  const list = h("section", { class: "card letters", "aria-label": "Dead letters, in source order" });
  /** @type {string[]} The cursor of each page that has been turned to. */
  const cursors = [];
  /** @type {DeadLetter | undefined} */
  let opened;

  /** @param {DeadLetter | undefined} letter */
  function select(letter) {
    // One that has not changed stays as it is, with any edit of its body.
    if (JSON.stringify(letter) !== JSON.stringify(opened)) open(letter);
    opened = letter;
    for (const item of list.querySelectorAll("li button"))
      item.ariaCurrent = item.getAttribute("data-key") === letter?.id ? "true" : null;
  }

  /** @param {() => void} [move] */
  async function turn(move) {
    move?.();
    let letters = /** @type {DeadLetter[]} */ ([]);
    await show(list, "Reading the dead letters…", async () => {
      let page = await call("dead-letters", { filter, cursor: cursors.at(-1) });
      // One request reads only so far, and may find none of a rare group.
      while (page.entries.length === 0 && page.cursor && !signal.aborted)
        page = await call("dead-letters", { filter, cursor: page.cursor });
      const { entries, cursor } = page;
      const item = (/** @type {DeadLetter} */ letter) => {
        const words = [h("code", {}, letter.message_id), h("small", {}, letter.body?.slice(0, 200) ?? "not text")];
        return h("li", {}, h("button", { type: "button", "data-key": letter.id, click: () => select(letter) }, words));
      };
      const previous = button("Previous", () => turn(() => cursors.pop()), {
        class: "small",
        disabled: cursors.length === 0,
      });
      const next = button("Next", () => turn(() => cursors.push(cursor ?? "")), { class: "small", disabled: !cursor });
      letters = entries;
      return [
        entries.length > 0
          ? h("ul", { keydown: moveByArrows }, entries.map(item))
          : empty("None left", "No dead letter of this group is here now."),
        h("div", { class: "pager" }, previous, h("span", { class: "muted" }, `Page ${cursors.length + 1}`), next),
      ];
    });
    select(letters.find((letter) => letter.id === opened?.id) ?? letters[0]);
    if (move) list.querySelector("button")?.focus();
  }

  taskEnds.addEventListener("end", () => turn(), { signal });
  turn();
  return list;
}

/**
 * The arrows move through the list, and open what they reach. Tab goes on to the pager, past the other items.
 * @param {Event} event
 */
function moveByArrows(event) {
  const item = event.target instanceof Element ? event.target.closest("li") : null;
  if (!(event instanceof KeyboardEvent) || !item) return;
  for (const other of item.parentElement?.querySelectorAll("button") ?? [])
    other.tabIndex = other === event.target ? 0 : -1;
  const neighbour = { ArrowDown: item.nextElementSibling, ArrowUp: item.previousElementSibling }[
    event.key
  ]?.querySelector("button");
  if (!neighbour) return;
  event.preventDefault();
  neighbour.tabIndex = 0;
  neighbour.focus();
  neighbour.click();
}

/** @param {Visit} visit */
function onePage({ params, readOnly, signal }) {
  const detail = h("section", { class: "detail", "aria-label": "Dead letter" });
  const load = () =>
    show(detail, "Reading the dead letter…", async () => {
      const [letter] = (await call("dead-letters", { filter: { ids: params.getAll("id") } })).entries;
      return letter ? deadLetter(letter, readOnly) : empty("It is gone", "It has been redriven or purged.");
    });
  taskEnds.addEventListener("end", load, { signal });
  load();
  return [backLink(), heading("Dead letter"), detail];
}
