// Tag: the four queues, and what each says of how far it has come.

import { element, find, say } from "../dom.js";
import * as deck from "./deck.js";
import { picker } from "./picker.js";
import { count, counted, exactly, status } from "./shared.js";

const link = (hash, text) => element("a", { href: `#${hash}` }, text);

function nothingUseful() {
  const { untagged, skipped } = status.states;
  const left = [
    skipped && [`${counted(skipped, "row")} that you skipped ${skipped === 1 ? "is" : "are"} left. `, link("tag/skipped", "Show the skipped rows")],
    untagged && [`The ${counted(untagged, "row")} left belong to your random sample. `, link("check", "Check them")],
  ];
  return left.find(Boolean) ?? ["No row is left to tag. ", link("results", "See the results")];
}

const WAITING = {
  useful: ["Reading the file…", nothingUseful],
  likeliest: ["Ranking the rows…", () => "No unread row is left."],
  doubts: ["Checking each tag against the other rows…", () => "No tag seems wrong, apart from any that you have confirmed."],
  skipped: ["Reading the file…", () => "No row is skipped."],
};

function showSearch({ found, read, rows, recall, may_stop, to_read }) {
  if (found === undefined) return;
  const share = `${exactly(recall)} of all such rows`;
  const verdict = may_stop
    ? `You may stop: with 95% confidence, that is at least ${share}.`
    : `Go on. If none of the next ${count(to_read)} has it, you have found ${share}, and may stop.`;
  const skipped = status.states.skipped && !may_stop ? " A skipped row is unread, so it may come back." : "";
  say("#stopping", `${count(found)} found, with ${count(read)} of ${counted(rows, "row")} read. ${verdict}${skipped}`);
  find("#seeking").classList.toggle("done", may_stop);
}

export function enter(name, tag = "", label = tag) {
  const queue = Object.hasOwn(WAITING, name) ? name : "useful";
  const [working, done] = WAITING[queue];
  find("#seeking").hidden = queue !== "likeliest";
  find("#seeking").classList.remove("done");
  sought.value = sought.defaultValue = label;
  say("#stopping", tag ? "" : "Choose a tag, and firth shows the rows that are likeliest to have it. It tells you when you have found nearly all.");
  if (queue === "likeliest" && !tag) return;
  const waiting = ({ is_working, trouble }) => trouble || (is_working ? working : done());
  deck.enter({ queue, tag, waiting, onProgress: tag ? showSearch : null });
}

export async function refresh() {
  say('#queues [href$="skipped"]', status.states.skipped ? `Skipped (${count(status.states.skipped)})` : "Skipped");
  return deck.refresh();
}

function seek(own) {
  location.hash = ["tag", "likeliest", ...(own ? new Set([own.tag, own.label]) : [])].map(encodeURIComponent).join("/");
}

const sought = picker(find("#sought"), seek, { id: "sought-tag", label: "The tag to find", keeps: true });
