// The routes as diagrams, each with its backlog, age, health and last error.

import { call, poll } from "./api.js";
import { refusal } from "./config.js";
import { button, empty, failure, fill, h, heading, href, keeper, loading, pill, warning } from "./dom.js";
import { age, counted, number, spoken, time, toneOf } from "./format.js";
import { complain } from "./tasks.js";

/** @import { Binding, Census, Destination, Diagram, Group, Route, Routes, Visit } from "./shapes" */
/** @typedef {(route: string, binding: string | undefined, isPaused: boolean) => HTMLElement | false} PauseButton */

const POLL_MILLISECONDS = 5000;

/** @param {Visit} visit */
export function routesPage({ readOnly, signal }) {
  const [revision, notices, list] = [
    h("span", { class: "muted" }),
    h("div"),
    h("div", { class: "stack" }, loading("Reading the routes…")),
  ];
  const keep = keeper(list);
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    hidden: true,
    input: draw,
  });
  /** @type {Routes | undefined} */
  let routes;
  /** @type {Census | undefined} */
  let census;

  /** @type {PauseButton} */
  function pauseButton(route, binding, isPaused) {
    const [verb, name] = [
      isPaused ? "Resume" : "Pause",
      binding ? `the binding ${binding} of ${route}` : `the route ${route}`,
    ];
    const click = async () => {
      const now = await call("pause", { what: { route, binding }, paused: !isPaused }).catch(complain);
      if (isPaused && now?.paused)
        complain(`It is still paused, by ${binding ? "its route" : "`paused: true` in its config"}.`);
      lookAgain();
    };
    return (
      !readOnly && button(verb, click, { class: binding && "small", "aria-label": `${verb} ${name}`, "data-key": name })
    );
  }

  function draw() {
    if (!routes) return;
    const { status, diagrams } = routes;
    const [shown, groups] = [
      status.routes.filter((route) => route.route.includes(filter.value.trim())),
      census?.groups ?? [],
    ];
    filter.hidden = status.routes.length < 6;
    fill(
      revision,
      status.config.revisions.slice(0, 1).map((it) => `Revision ${it.revision}, since ${time(it.activated_at)}`),
    );
    keep([shown, diagrams, groups], () => {
      if (!diagrams)
        return empty(
          "No config is in force",
          "Every message is held until you run ",
          h("code", {}, "pontoon config apply"),
          ".",
        );
      if (shown.length === 0) return empty("No route matches", "Clear the filter to see them all.");
      return shown.map((route) =>
        card(
          route,
          diagrams[route.route],
          groups.filter((it) => it.route === route.route),
          pauseButton,
        ),
      );
    });
  }

  const lookAgain = poll(signal, async () => {
    try {
      [routes, census] = await Promise.all([call("routes", {}), call("census", {})]);
      const errors = routes.status.errors.map((error) => failure(`Could not read ${error}`));
      fill(notices, refusal(routes.status.config.refused), errors);
      draw();
    } catch (error) {
      fill(notices, failure(error, lookAgain), routes && warning("What is below is from the last look that worked."));
      if (!routes) fill(list);
    }
    return census?.counting == null ? POLL_MILLISECONDS : POLL_MILLISECONDS / 5;
  });
  return [heading("Routes", revision, filter), notices, list];
}

/**
 * @param {Route} route
 * @param {Diagram | undefined} diagram A route that has left the config has none.
 * @param {Group[]} groups
 * @param {PauseButton} pauseButton
 */
function card(route, diagram, groups, pauseButton) {
  const dead = groups.reduce((sum, group) => sum + group.count, 0);
  const traits = [
    route.delivery_mode,
    route.owner && `owner ${route.owner}`,
    diagram?.archive && `history for ${period(diagram.archive.retention)}`,
  ];
  const bindings =
    diagram?.bindings ?? route.durables.map(({ binding }) => ({ id: binding, processors: [], senders: [] }));
  const source = route.source;
  return h(
    "section",
    { class: "card route", "aria-label": route.route },
    h(
      "div",
      { class: "heading" },
      h("h2", {}, route.route),
      pill(spoken(route.state), toneOf(route.state)),
      h("span", { class: "muted" }, traits.filter(Boolean).join(" · ")),
      route.oldest_age_seconds !== null && h("span", {}, `oldest ${age(route.oldest_age_seconds)}`),
      dead > 0 &&
        h(
          "a",
          { class: "pill bad", href: href("dead-letters", { only: route.route }), "data-key": `dead ${route.route}` },
          counted(dead, "dead letter"),
        ),
      diagram && pauseButton(route.route, undefined, route.paused),
    ),
    h(
      "div",
      { class: "flow" },
      diagram &&
        node(
          "source",
          diagram.topics.join(", ") || diagram.receiver,
          source && `${number(source.waiting)} waiting · ${number(source.in_flight)} in flight`,
          source?.queue,
        ),
      diagram?.processors.map(step),
      h(
        "ul",
        { class: "branches" },
        bindings.map((binding) => branch(route, binding, diagram ? pauseButton : () => false)),
      ),
    ),
    route.destinations.filter((it) => it.last_error).map(lastError),
    route.blocked_keys.map(({ key, error }) =>
      h("p", { class: "last-error bad" }, h("strong", {}, `The key ${key} is blocked`), h("code", {}, error)),
    ),
  );
}

/**
 * @param {Route} route
 * @param {Binding} binding
 * @param {PauseButton} pauseButton
 */
function branch(route, { id, processors, senders }, pauseButton) {
  const durable = route.durables.find(
    (it) => it.binding === id && (it.backlog > 0 || route.delivery_mode !== "direct_hold"),
  );
  const { paused = false, failing = false, holding = false } = route.destinations.find((it) => it.binding === id) ?? {};
  const state = paused || route.paused ? "paused" : failing ? "failing" : holding ? "holding" : "running";
  const oldest = durable?.oldest_age_seconds == null ? "" : ` · oldest ${age(durable.oldest_age_seconds)}`;
  const end = node(
    `binding ${toneOf(state)}`,
    id,
    senders.join() === id ? state : `${state} · to ${senders.join(", ") || "nowhere"}`,
  );
  fill(end, [...end.childNodes], pauseButton(route.route, id, paused));
  return h(
    "li",
    {},
    processors.map(step),
    durable &&
      node(
        "outbox",
        `${spoken(durable.type)} durable`,
        `${number(durable.backlog)}${durable.truncated ? "+" : ""} waiting${oldest}`,
      ),
    end,
  );
}

/**
 * @param {string} kind
 * @param {string} name
 * @param {string | null} [figures]
 * @param {string} [title]
 */
function node(kind, name, figures, title) {
  const words = h(
    "div",
    {},
    h("small", {}, kind.split(" ")[0]),
    h("strong", {}, name),
    figures && h("span", {}, figures),
  );
  return h("div", { class: `node ${kind}`, title }, words);
}

/** @param {string} name */
const step = (name) => h("span", { class: "step" }, name);

/** @param {Destination} destination */
function lastError({ binding, failing, last_error: error, last_error_at: at }) {
  const where = h("strong", {}, binding ? `Last error at ${binding}` : "Last error");
  return h(
    "p",
    { class: `last-error ${failing ? "bad" : ""}` },
    where,
    h("code", {}, error),
    h("span", { class: "muted" }, time(at ?? "")),
  );
}

/**
 * The server writes `720h` for 30 days.
 * @param {string} text
 */
function period(text) {
  const hours = Number(/^(\d+)h$/.exec(text)?.[1]);
  return hours % 24 === 0 ? counted(hours / 24, "day") : text;
}
