// What the review's views share: the job's status, calls about it, and a few small parts.

import { Refusal, call, reasonOf } from "../api.js";
import { element, say } from "../dom.js";

export const API = "api/review/";

export const STATES = {
  untagged: "No tag yet",
  read: "Read by you",
  checked: "Checked",
  bulk: "Tagged in bulk",
  given: "From the file",
  skipped: "Skipped",
  disputed: "Changed since",
  empty: "No text",
};

/** The latest that the server has sent. */
export const status = {};

export function takeStatus(latest) {
  Object.assign(status, latest);
  document.dispatchEvent(new Event("status"));
}

export const get = (path, query) => call(API + path, { query });

export const post = (path, body, options) => call(API + path, { body: { stamp: status.stamp, ...body }, ...options });

export const sayProblem = (text) => say("#problem", text);

/** Does what a person asked for, and says so if that fails. */
export async function attempt(work) {
  try {
    await work();
    sayProblem("");
  } catch (error) {
    sayProblem(reasonOf(error));
  }
}

/** A server that is only slow may still save what the page has stopped waiting for. */
export function sayUnsaved(error) {
  const unknown = "That may not be saved: the server doesn't answer. Do it again once it is back.";
  sayProblem(error instanceof Refusal ? `Not saved. ${error.message}` : unknown);
}

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const exactly = (share) => `${+(100 * share).toFixed(1)}%`;

export const namesOf = (tags) => tags.map(({ label }) => label).join(", ") || "no tag";

export function button(text, onClick, properties = {}) {
  const made = element("button", { type: "button", className: "secondary", ...properties }, text);
  // The second click of two would land on whatever has taken the button's place.
  made.addEventListener("click", (event) => event.detail < 2 && onClick(event));
  return made;
}

export const chip = (text, kind = "") => element("span", { className: `chip ${kind}`, dir: "auto" }, text);

/** Pairs of a value and its text. What is chosen stays so, and an unchanged list is left open. */
export function fillSelect(select, pairs) {
  const { value } = select;
  if (select.dataset.pairs === (select.dataset.pairs = JSON.stringify(pairs))) return;
  select.replaceChildren(...pairs.map(([own, text]) => new Option(text, own, false, own === value)));
}

export function showPages(place, { start, size, total }, turnTo) {
  const end = Math.min(start + size, total);
  const focused = place.querySelector(":focus")?.name;
  place.replaceChildren(
    button("Previous", () => turnTo(start - size), { name: "previous", disabled: !start }),
    button("Next", () => turnTo(end), { name: "next", disabled: end >= total }),
    element("p", { className: "note" }, total ? `${count(start + 1)} to ${count(end)} of ${count(total)}` : "There are none."),
  );
  place.querySelector(`[name="${focused}"]`)?.focus();
}

/** Calls `draw` only if its argument differs from the last, so that nothing moves needlessly. */
export function whenChanged(draw) {
  let last;
  return (value) => last !== (last = JSON.stringify(value)) && draw(value);
}
