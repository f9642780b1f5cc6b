// Deciding rows one at a time: asks for cards, sends decisions, and goes on only once one is saved.

import { element, find, say } from "../dom.js";
import { whileWaiting } from "../following.js";
import { CardView } from "./card.js";
import { branch, picker } from "./picker.js";
import { attempt, get, namesOf, post, sayProblem, sayUnsaved, status, takeStatus } from "./shared.js";

const SETTLING = 350; // milliseconds after a click in which another would decide a row unseen

const tab = Math.random().toString(36).slice(2);
const view = new CardView();
let made = [];
/** The `queue` and its `tag`; `waiting(progress)` says why there is no card. With no queue, one `row`. */
let source = null;
let [busy, cardsTagger] = [false, null];

const asked = () => ({ tab, queue: source.queue, tag: source.tag ?? "" });

function show({ card = null, status: latest, progress }) {
  if (latest) takeStatus(latest);
  if (!source) return; // the new status has ended its queue
  cardsTagger = status.tagger;
  view.show(card, source.queue);
  if (progress) source.onProgress?.(progress);
  const why = card ? [] : [source.waiting?.(progress ?? { is_working: true }) ?? []].flat();
  const waiting = find("#waiting");
  if (waiting.textContent !== element("p", {}, ...why).textContent) waiting.replaceChildren(...why);
  waiting.hidden = !why.length;
  waiting.classList.toggle("working", !!progress?.is_working);
  find("#keep").hidden = source.queue !== "doubts";
  find("#skip").hidden = source.queue === "doubts" || !source.queue;
  find("#undo").disabled = !made.length;
  find("#last").hidden = !card && !made.length;
}

/** One request at a time, so that a key that is held down can't decide a row unseen. */
async function send(path, body, done = show) {
  const own = source;
  busy = true;
  try {
    const reply = await whileWaiting(find("#tags"), post(path, { ...asked(), ...body }));
    if (own === source) done(reply);
    return reply;
  } finally {
    busy = false;
  }
}

/** Resolves to whether the person wants their own decision after all. */
function settle({ name, own, state }, mine) {
  const dialog = find("#conflict");
  const theirs = own.length ? `tagged it ${namesOf(own)}` : state === "skipped" ? "skipped it" : "undone its decision";
  say("#conflict p", `Since you got ${name}, another tab or person has ${theirs}. You chose: ${mine}. Yours is not saved yet.`);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "mine"), { once: true }));
}

async function decide(tags, seen = view.card?.seen) {
  if (!view.card || busy) return;
  const { row, name } = view.card;
  const body = { row, seen, tags: tags && tags.map(({ tag }) => tag) };
  const { conflict } = await send("decide", body, (reply) => {
    sayProblem("");
    if (reply.conflict) return;
    made.push({ number: reply.number, name, stamp: status.stamp, isDrawn: source.queue === "check" });
    say("#saved", tags ? `Saved ${name}: ${namesOf(tags)}.` : `Skipped ${name}.`);
    show(reply);
    if (!source.queue) location.hash = "rows";
  });
  if (!conflict) return;
  if (await settle(conflict, tags ? namesOf(tags) : "to skip it")) return decide(tags, conflict.seen);
  say("#saved", `Left ${name} as it was.`);
  if (source.queue) await send("next");
  else location.hash = "rows";
}

const save = (tags) => decide(tags).catch(sayUnsaved);

function accept() {
  if (!view.card) return;
  if (source.queue === "doubts" && !view.isTouched) sayProblem("Tick the right tags first, or press K to keep the row as it is.");
  else if (view.chosen.length) save(view.chosen);
  else sayProblem("No tag is ticked. Tick one, press / to find one, or press N if none fits.");
}

function undo() {
  if (!made.length || busy) return;
  send("undo", { number: made.at(-1).number }, (reply) => {
    sayProblem("");
    say("#saved", `Undid ${made.pop().name}.`);
    show(reply);
  }).catch(sayUnsaved);
}

const ACTIONS = {
  accept,
  undo,
  none: () => save([]),
  skip: () => find("#skip").hidden || save(null),
  keep: () => find("#keep").hidden || save(view.card?.own),
};

function onKey(event) {
  const { key, target } = event;
  if (!source || event.defaultPrevented || event.altKey || find("#conflict").open) return;
  if (target.matches("input:not([type=checkbox]), select")) return;
  if (event.ctrlKey || event.metaKey) return key === "z" && undo();
  // What was reached by Tab keeps its own Enter.
  if (key === "Enter" && target.matches("button, a, summary")) return;
  const { none, skip, keep } = ACTIONS;
  const others = { enter: accept, n: none, s: skip, k: keep, u: undo, "/": () => search.focus(), arrowup: () => view.move(-1), arrowdown: () => view.move(1) };
  const action = /^[1-9]$/.test(key) ? () => view.toggle(key - 1) : others[key.toLowerCase()];
  if (!action || !(view.card || action === undo)) return;
  event.preventDefault();
  if (!event.repeat) action();
}

function onClick({ target, detail }) {
  const button = target.closest("button");
  if (!button || !ACTIONS[button.id] || button.ariaDisabled || detail > 1) return;
  ACTIONS[button.id]();
  if (!detail) return;
  button.blur(); // so that Enter accepts after a click
  button.ariaDisabled = true;
  setTimeout(() => (button.ariaDisabled = null), SETTLING);
}

export function enter(wanted) {
  source = wanted;
  // Undoing shows the row again, and a row of the sample must come without its suggestion.
  made = made.filter(({ stamp, isDrawn }) => stamp === status.stamp && isDrawn === (wanted.queue === "check"));
  if (!made.length) say("#saved", "");
  show({});
}

export function leave() {
  source = null;
  view.show(null);
  find("#waiting").hidden = find("#last").hidden = true;
}

/** Returns true while there is no card. */
export async function refresh() {
  if (!source || busy) return true;
  find("#tree").hidden = !status.has_tree;
  const [own, { card }] = [source, view];
  if (!card) {
    if (source.queue) await send("next");
    else if (source.row) {
      const card = await get("card", { row: source.row });
      if (own === source) show({ card });
    }
    return !view.card;
  }
  if (source.onProgress) own.onProgress(await get("progress", { queue: own.queue, tag: own.tag ?? "" }));
  // A row is shown at once, and its suggestions come when there is a tagger.
  if (cardsTagger !== status.tagger && own.queue !== "check" && !card.tags.some(({ score }) => score !== null)) {
    cardsTagger = status.tagger;
    const latest = await get("card", { row: card.row, ...(own.queue && { queue: own.queue }) });
    if (view.card === card) view.suggest(latest.tags);
  }
}

/** The view of one row that was opened from a list. */
export const single = { enter: (row) => enter({ queue: null, row }), refresh };

const search = picker(find("#finder"), (tag) => view.add(tag), { id: "search", label: "Find or add a tag", adds: true });
branch(find("#tree"), "", (tag) => view.add(tag));
find("#mode").addEventListener("change", ({ target }) => {
  const several = target.value === "several";
  target.blur();
  takeStatus({ several });
  attempt(async () => takeStatus(await post("settings", { several })));
});
document.addEventListener("status", () => {
  if (document.activeElement !== find("#mode")) find("#mode").value = status.several ? "several" : "one";
});
document.addEventListener("keydown", onKey);
find("#deck").addEventListener("click", onClick);
