// The review's frame: which view shows, how far the job has come, and what to do next.

import { element, find, percent, say } from "../dom.js";
import { keepChecking } from "../following.js";
import * as check from "./check.js";
import * as deck from "./deck.js";
import * as decisions from "./decisions.js";
import * as names from "./names.js";
import * as open from "./open.js";
import * as results from "./results.js";
import * as rows from "./rows.js";
import { STATES, count, counted, exactly, get, sayProblem, status, takeStatus } from "./shared.js";
import * as tag from "./tag.js";
import * as themes from "./themes.js";

const POLL = 1000;
// Each has `enter(...parts of the address)`. Its `refresh()` returns true to be called again soon.
const VIEWS = { open, themes, tag, rows, row: deck.single, decisions, names, check, results };
const STEP_OF = { row: "rows", decisions: "rows", names: "rows" };

let [name, parts] = ["", []];
let shownStamp = null;
let isHurried = true;

function showStatus() {
  say("#name", status.name ?? "");
  say("#setback", status.trouble ?? "");
  find("#progress").hidden = !status.stamp;
  for (const link of find("#steps").children) link.ariaDisabled = !status.stamp && link.hash !== "#open";
  if (!status.stamp) return;
  const { states, estimate, advice } = status;
  const kinds = ["given", "read", "checked", "bulk"].filter((kind) => states[kind]);
  const done = kinds.reduce((sum, kind) => sum + states[kind], 0);
  const others = [states.bulk && `${count(states.bulk)} of them in bulk`, states.skipped && `${count(states.skipped)} skipped`];
  const tagged = `${count(done)} of ${count(status.rows)} rows are done`;
  say("#tagged", status.is_whole ? `${[tagged, ...others.filter(Boolean)].join(", ")}.` : "Reading the file…");
  say("#learning", status.is_learning && status.tags ? "Learning…" : status.learned ? `It has learned from ${count(status.learned)}.` : "");
  find("#meter").replaceChildren(
    ...kinds.map((kind) => {
      const part = element("span", { className: kind, title: `${STATES[kind]}: ${count(states[kind])}` });
      part.style.setProperty("--share", states[kind] / status.rows);
      return part;
    }),
  );
  const right = `at ${exactly(status.precision)} right`;
  const again = `It measures again after ${counted(status.rows_needed, "more row")}.`;
  let outlook = `${estimate ? `About ${percent(estimate)}` : "So far, none"} of the rest could be accepted unread, ${right}. ${again}`;
  if (estimate === null) outlook = `firth needs about ${counted(status.rows_needed, "more tagged row")} to tell how much it could tag by itself.`;
  else if (!estimate && status.are_hard) outlook = "You have tagged the hard rows, and those can't show how much firth could tag by itself. A random sample can.";
  // The results have the exact figure, and a sample or a search has its own.
  const isMoot = name === "results" || status.checked || status.is_searching;
  say("#automated", !isMoot && (states.untagged > status.rows_needed || (states.untagged && estimate !== null)) ? outlook : "");
  find("#advised").hash = advice.view;
  say("#advised", advice.what);
  say("#why", advice.why);
}

async function showCommands() {
  const box = find("#commands");
  box.hidden = !status.stamp;
  if (box.hidden || !box.open) return;
  const view = parts[0] === "doubts" ? "doubts" : (STEP_OF[name] ?? name);
  const asked = { view, tag: name === "tag" ? (parts[1] ?? "") : "", by: find("#by").value };
  say("#commands pre", (await get("commands", asked)).results.join("\n"));
}

function route() {
  [name, ...parts] = location.hash.slice(1).split("/").map(decodeURIComponent);
  if (!status.stamp) name = "open";
  if (!Object.hasOwn(VIEWS, name)) {
    [name, ...parts] = (status.seen || status.tags || status.learned ? "tag" : "open").split("/");
    history.replaceState(null, "", `#${name}`);
  }
  shownStamp = status.stamp;
  document.body.dataset.view = name;
  for (const view of document.querySelectorAll(".view")) view.hidden = !view.dataset.views.split(" ").includes(name);
  for (const link of document.querySelectorAll("nav a")) {
    const own = link.closest("#steps") ? (STEP_OF[name] ?? name) : [name, ...parts.slice(0, 1)].join("/");
    link.ariaCurrent = link.hash === `#${own}` ? "page" : null;
  }
  showStatus();
  deck.leave();
  VIEWS[name].enter(...parts);
}

async function refresh() {
  isHurried = await VIEWS[name].refresh();
  await showCommands();
}

async function poll() {
  takeStatus({ stamp: null, trouble: "", ...(await get("status")) });
  if (!name || status.stamp !== shownStamp) route();
  find("main").hidden = false;
  await refresh();
}

document.addEventListener("status", showStatus);
document.addEventListener("reopened", () => poll().catch(() => {}));
find("#commands").addEventListener("toggle", () => showCommands().catch(() => {}));
window.addEventListener("hashchange", () => {
  sayProblem("");
  document.activeElement.closest("a")?.blur(); // so that Enter accepts
  scrollTo({ top: 0, behavior: "instant" });
  route();
  refresh().catch(() => {}); // the next poll says what is wrong
});
keepChecking(poll, () => (isHurried ? POLL / 4 : POLL));
