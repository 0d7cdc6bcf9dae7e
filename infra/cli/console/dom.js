// Building the page. Text only ever becomes a text node, so no message can become markup.

import { printable } from "./format.js";

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

/**
 * An element. An attribute whose value is a function listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @param {(Child | Child[])[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  const present = children.flat().filter((child) => child !== false && child != null);
  return present.map((child) => (child instanceof Node ? child : printable(String(child))));
}

/**
 * Replaces what `parent` holds. If the focus was in there, it moves to the new element with the same `data-key`.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  parent.replaceChildren(...nodes(children));
  const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * Like `fill`, but leaves `parent` alone while `data` is as it was, so that a poll disturbs no selection or click.
 * @param {Element} parent
 * @returns {(data: unknown, draw: () => Child | Child[]) => void}
 */
export function keeper(parent) {
  let drawn = "";
  return (data, draw) => {
    const now = JSON.stringify(data);
    if (now !== drawn) fill(parent, draw());
    drawn = now;
  };
}

/**
 * @param {string} title
 * @param {...Child} beside
 */
export function heading(title, ...beside) {
  document.title = `${title} · Pontoon`;
  return h("div", { class: "heading" }, h("h1", { tabindex: -1 }, title), beside);
}

/** @param {string} what */
export const loading = (what) => h("p", { class: "loading", role: "status" }, what);

/**
 * @param {string} title
 * @param {...Child} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice));

/**
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function failure(error, retry) {
  const text = h("p", {}, error instanceof Error ? error.message : String(error));
  return h("div", { class: "notice bad", role: "alert" }, text, retry && button("Try again", retry));
}

/** @param {...Child} text */
export const warning = (...text) => h("div", { class: "notice warn" }, h("p", {}, text));

/**
 * Shows that `what` is loading, and then what `load` gives or why it failed. The last call for a `parent` wins.
 * @param {HTMLElement} parent
 * @param {string} what
 * @param {() => Promise<Child | Child[]>} load
 */
export async function show(parent, what, load) {
  const placeholder = loading(what);
  fill(parent, placeholder);
  const loaded = await load().catch((error) => failure(error, () => show(parent, what, load)));
  if (placeholder.parentNode === parent) fill(parent, loaded);
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {Attributes} attributes
 */
export const button = (label, click, attributes = {}) => h("button", { type: "button", click, ...attributes }, label);

/**
 * @param {string} page
 * @param {Record<string, string>} params
 */
export const href = (page, params = {}) => `#${page}?${new URLSearchParams(params)}`;

/**
 * @param {string} text
 * @param {string} tone
 */
export const pill = (text, tone) => h("span", { class: `pill ${tone}` }, text);

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", {}, h("span", {}, label), control);

/**
 * Names and values. A pair with no value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false);
  return h(
    "dl",
    {},
    given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * Asks before a change. It gives the form's values, or null if the operator backs out.
 * @param {{ question: string, explanation: string, verb: string, tone?: string, fields?: Child[] }} words
 * @returns {Promise<FormData | null>}
 */
export function confirm({ question, explanation, verb, tone = "primary", fields = [] }) {
  const cancel = button("Cancel", () => dialog.close(), { autofocus: tone === "danger" });
  const actions = h("div", { class: "actions" }, cancel, h("button", { class: tone, value: "yes" }, verb));
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", { id: "question" }, question),
    h("p", {}, explanation),
    fields,
    actions,
  );
  const dialog = h("dialog", { "aria-labelledby": "question" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      resolve(dialog.returnValue === "yes" ? new FormData(form) : null);
      dialog.remove();
    });
  });
}
