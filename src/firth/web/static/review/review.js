// The review: asks for documents, sends decisions, and shows each only once it is saved.

import { Refusal, call, download, reasonOf } from "../api.js";
import { find, percent, say } from "../dom.js";
import { keepChecking, whileWaiting } from "../following.js";
import { CardView } from "./card.js";
import { startSearch } from "./search.js";

const POLL = 1000;
const WAITING = {
  untagged: ["Choosing the next documents…", "Nothing is left to tag."],
  doubts: ["Checking each tag against the other documents…", "No tag seems wrong."],
};

const tab = Math.random().toString(36).slice(2);
const view = new CardView();
const history = [];
let queue = "untagged";
let busy = false;

const count = (number) => number.toLocaleString("en");

function showStatus(status) {
  const { rows, tagged, automated, promised, precision, learned, trouble } = status;
  say("#name", status.name);
  say("#tagged", rows ? `${count(tagged)} of ${count(rows)} rows are done.` : "");
  Object.assign(find("progress"), { max: rows || 1, value: tagged });
  const share = automated ? percent(automated) : "None";
  const doubt = automated && !promised ? ", though on too few examples to promise it" : "";
  const outlook = `${share} of the rest could be accepted unread at ${+(100 * precision).toFixed(1)}% right${doubt}.`;
  say("#automated", automated === null ? "" : outlook);
  const idle = learned ? `It has learned from ${count(learned)}.` : "";
  say("#learning", trouble || (status.is_learning ? "Learning…" : idle));
}

function show({ card, status }) {
  showStatus(status);
  view.show(card);
  const working = queue === "doubts" ? status.is_auditing : status.is_learning;
  Object.assign(find("#waiting"), { hidden: !!card, textContent: WAITING[queue][working ? 0 : 1] });
  find("#undo").disabled = !history.length;
}

/** One request at a time, so that a key that is held down can't decide a document unseen. */
async function send(path, body, done = () => {}) {
  if (busy) return;
  busy = true;
  try {
    const reply = await whileWaiting(find("#tags"), call(path, { body: { tab, queue, ...body } }));
    done(reply);
    say("#problem", "");
    show(reply);
  } finally {
    busy = false;
  }
}

/** A server that is only slow may still save what the page has stopped waiting for. */
function sayUnsaved(error) {
  const unknown = "That may not be saved: the server doesn't answer. Do it again once it is back.";
  say("#problem", error instanceof Refusal ? `Not saved. ${error.message}` : unknown);
}

const sayReason = (error) => say("#problem", reasonOf(error));

function decide(tags) {
  if (!view.card) return;
  const { token, id } = view.card;
  const what = tags ? `Saved ${id}: ${tags.map(({ label }) => label).join(", ") || "no tag"}.` : `Skipped ${id}.`;
  send("api/decide", { token, tags: tags && tags.map(({ tag }) => tag) }, ({ number }) => {
    history.push({ number, id });
    say("#saved", what);
  }).catch(sayUnsaved);
}

function accept() {
  if (view.chosen.length) decide(view.chosen);
  else if (view.card) say("#problem", "No tag is ticked. Tick one, press / to find one, or press N if none fits.");
}

function undo() {
  if (!history.length) return;
  const done = () => say("#saved", `Undid ${history.pop().id}.`);
  send("api/undo", { number: history.at(-1).number }, done).catch(sayUnsaved);
}

function onKey(event) {
  const { key, target } = event;
  if (event.defaultPrevented || event.altKey || target.matches("input:not([type=checkbox])")) return;
  if (event.ctrlKey || event.metaKey) return key === "z" && undo();
  // A button that was reached by Tab keeps its own Enter.
  if (key === "Enter" && target.matches("button")) return;
  const action = /^[1-9]$/.test(key)
    ? () => view.toggle(key - 1)
    : {
        enter: accept,
        n: () => decide([]),
        s: () => decide(null),
        u: undo,
        "/": () => find("#search").focus(),
        arrowup: () => view.move(-1),
        arrowdown: () => view.move(1),
      }[key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
}

function onClick({ target, detail }) {
  const button = target.closest("button");
  if (!button || button.closest("#sign-in")) return;
  if (detail) button.blur(); // so that Enter accepts after a click
  const actions = { accept, undo, none: () => decide([]), skip: () => decide(null) };
  actions[button.id]?.();
  if (button.dataset.queue && !busy) {
    queue = button.dataset.queue;
    for (const each of document.querySelectorAll("nav button")) each.ariaPressed = each === button;
    send("api/next").catch(sayReason);
  }
  if (button.dataset.download) {
    button.disabled = true;
    download(`api/download/${button.dataset.download}`)
      .catch(sayReason)
      .finally(() => (button.disabled = false));
  }
}

/** The first document is shown at once, and its suggestions come when there is a tagger. */
async function addSuggestions() {
  const { card } = view;
  if (!card || card.tags.length) return;
  const latest = await call(`api/card?token=${card.token}`).catch(() => card);
  if (latest.tags.length && view.card === card && !card.tags.length) view.show(latest);
}

async function check() {
  if (view.card) showStatus(await call("api/status"));
  else await send("api/next");
  await addSuggestions();
  find("main").hidden = false;
}

startSearch((tag) => view.add(tag));
document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
keepChecking(check, () => (view.card ? POLL : POLL / 4));
