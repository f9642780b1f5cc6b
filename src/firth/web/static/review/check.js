// Check: rows drawn at random, tagged without their suggestions, and what they prove.

import { element, find, say } from "../dom.js";
import * as deck from "./deck.js";
import { attempt, count, counted, exactly, get, post, status, takeStatus, whenChanged } from "./shared.js";

const FIRST_SAMPLE = 200;

let isUnderWay = null;
let isExhausted = false;

const wantsMore = () => status.checked < status.sample && !isExhausted;

/** What `apply` says of the accepted rows, as a headline and its explanation. */
export function verdictOf({ accept, review, precision, checked, precision_bound, checked_accepted, checked_wrong }) {
  const [{ bulk }, [met, agreed]] = [status.states, status.bulk_checked];
  const tried = met ? `; in the sample, ${count(agreed)} of ${count(met)} of those were right` : "";
  const unread = bulk ? ` The bound leaves out the ${counted(bulk, "row")} tagged in bulk${tried}.` : "";
  const left = `${counted(review, "row")} ${review === 1 ? "is" : "are"} left for you to read.`;
  if (!accept && !review) return ["No row is left for firth to tag.", bulk ? `Nobody has read the ${counted(bulk, "row")} tagged in bulk.` : ""];
  if (!checked && !accept) return ["The file has your own tags. firth adds none until a checked sample shows that it can.", left];
  if (!checked) return [`firth tags ${counted(accept, "row")}. No sample has checked how often it is right.`, left];
  if (!accept) {
    const ways = "Check more rows, tag more rows, or ask for a lower precision.";
    return [`This sample can't prove ${exactly(precision)} right for any rows.`, `${ways} ${left}`];
  }
  const bound = exactly(Math.floor(1000 * precision_bound) / 1000);
  const sample = `In the sample, ${count(checked_accepted - checked_wrong)} of ${count(checked_accepted)} such rows were right.`;
  const short = precision_bound < precision ? ` To prove the ${exactly(precision)} that you ask for, check more rows.` : "";
  return [`firth tags ${counted(accept, "row")}, and at least ${bound} of them are right.`, `That holds with 95% confidence. ${sample}${short} ${left}${unread}`];
}

const showVerdict = whenChanged(({ is_working, trouble, result }) => {
  const line = (text, className = "") => element("p", { className }, text);
  const [headline, rest] = result ? verdictOf(result.figures) : [];
  const lines = is_working ? [line("Comparing your answers with firth's…", "working")] : trouble ? [line(trouble)] : result ? [line(headline, "headline"), line(rest)] : [];
  find("#verdict").replaceChildren(...lines);
});

function waiting({ is_working, trouble }) {
  isExhausted = !is_working && !trouble;
  return trouble || (is_working ? "Drawing rows at random…" : []);
}

function show() {
  const { checked, sample } = status;
  if (isUnderWay !== (isUnderWay = wantsMore())) isUnderWay ? deck.enter({ queue: "check", waiting }) : deck.leave();
  const why = "You tag rows that are drawn at random, without seeing firth's suggestion. That proves how often it is right, and how common each tag is.";
  const progress = `${count(checked)} of ${count(sample)} checked. The suggestion is hidden, so that it can't sway you.`;
  say("#sample-about", isUnderWay ? progress : checked ? `You have checked ${counted(checked, "row")}.` : `${why} You can stop at any time.`);
  say("#draw button", checked ? "Check more" : "Draw a sample");
  find("#sample").classList.toggle("under-way", isUnderWay);
  for (const part of document.querySelectorAll("#draw > *")) part.hidden = isUnderWay !== (part.id === "stop-check");
  find("#to-results").hidden ||= !checked;
  find("#draw button").className = checked ? "secondary" : "primary";
  if (document.activeElement !== find("#precision")) find("#precision").value = +(100 * status.precision).toFixed(1);
  if (isUnderWay || !checked) showVerdict({});
}

function change(settings) {
  isExhausted = false;
  return attempt(async () => {
    takeStatus(await post("settings", settings));
    await refresh();
  });
}

export function enter() {
  [isUnderWay, isExhausted] = [null, false];
  find("#sample-size").value = status.checked ? FIRST_SAMPLE / 2 : FIRST_SAMPLE;
  show();
}

export async function refresh() {
  show();
  if (isUnderWay) return deck.refresh();
  if (!status.checked || !status.is_whole) return;
  const reply = await get("figures/tagged");
  if (!isUnderWay) showVerdict(reply);
  return reply.is_working;
}

find("#draw").addEventListener("submit", (event) => {
  event.preventDefault();
  document.activeElement.blur();
  change({ sample: status.checked + find("#sample-size").valueAsNumber });
});
find("#stop-check").addEventListener("click", () => change({ sample: status.checked }));
find("#precision").addEventListener("change", ({ target }) => target.reportValidity() && change({ precision: target.valueAsNumber / 100 }));
document.addEventListener("status", () => document.body.dataset.view === "check" && status.stamp && show());
