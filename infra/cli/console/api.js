// Calls to the command that serves this page.

/** @import { Calls } from "./shapes" */

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} input
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, input) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(input) };
  const response = await fetch(`api/${name}`, request).catch(() => {
    throw new Error("The console does not answer. Run `pontoon console` again, and open the URL that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Tells of the end of each task, which may have changed what a page shows. */
export const taskEnds = new EventTarget();

/**
 * Runs `look` now, and again after the milliseconds that it gives or when a task ends. Each look costs calls to AWS, so
 * a hidden tab makes none.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} look
 * @returns {() => void} Looks again at once.
 */
export function poll(signal, look) {
  let wake = () => {};
  let isWanted = false;
  const again = () => {
    isWanted = true;
    wake();
  };
  document.addEventListener("visibilitychange", again, { signal });
  taskEnds.addEventListener("end", again, { signal });
  (async () => {
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      isWanted = false;
      const wait = isFirst || !document.hidden ? await look() : 60_000;
      await new Promise((resolve) => {
        wake = () => resolve(undefined);
        setTimeout(wake, isWanted ? 0 : wait);
      });
    }
  })();
  return again;
}
