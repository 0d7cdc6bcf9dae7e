// The config's revisions, each with the lines that it changed.

import { call } from "./api.js";
import { empty, h, heading, pill, show } from "./dom.js";
import { time } from "./format.js";

/** @import { Refused, Revision } from "./shapes" */

/** @type {Record<string, string | undefined>} */
const LINE_KINDS = { "+": "added", "-": "removed", "@": "hunk" };

export function configPage() {
  const content = h("div", { class: "stack" });
  show(content, "Reading the history…", async () => {
    const { revisions, truncated, refused } = await call("config", {});
    return [
      refusal(refused),
      revisions.length === 0 &&
        empty("No config has been in force", "Run ", h("code", {}, "pontoon config apply"), " to put one in force."),
      ...revisions.map(card),
      truncated &&
        h("p", { class: "muted" }, h("code", {}, "pontoon config history --limit"), " lists earlier revisions."),
    ];
  });
  return [heading("Config history"), content];
}

/** @param {Refused | null} refused */
export function refusal(refused) {
  if (!refused) return null;
  const title = h("strong", {}, `The newest documents were refused at ${time(refused.at)}, and are not in force.\n`);
  return h("div", { class: "notice bad" }, h("p", {}, title, refused.errors.join("\n")));
}

/**
 * @param {Revision} revision
 * @param {number} place
 */
function card({ revision, activated_at: at, changes }, place) {
  const authors = [
    ...new Set(changes?.map(({ owner, by }) => [by && `by ${by}`, owner && `for ${owner}`].filter(Boolean).join(" "))),
  ];
  const summary = h(
    "summary",
    {},
    h("strong", {}, `Revision ${revision}`),
    place === 0 && pill("in force", "good"),
    h("span", { class: "muted" }, [time(at), ...authors].join(" ")),
  );
  const line = (/** @type {string} */ text) => h("span", { class: LINE_KINDS[text[0]] }, `${text}\n`);
  const diffs = changes?.flatMap(({ name, change, diff }) => [
    h("p", {}, `${change} `, h("code", {}, name)),
    diff !== "" && h("pre", { class: "diff", tabindex: 0 }, diff.trimEnd().split("\n").map(line)),
  ]);
  return h(
    "details",
    { class: "card", open: place === 0 },
    summary,
    diffs ?? h("p", { class: "muted" }, "The revision before it is not kept."),
  );
}
