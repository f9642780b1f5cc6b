// Your decisions: every one that was made on this file, each of which can be undone.

import { element, find } from "../dom.js";
import { button, chip, counted, get, post, sayUnsaved, showPages, takeStatus, whenChanged } from "./shared.js";

const HOW = { picked: "", random: "Checked", bulk: "In bulk" };

let start = 0;

async function undo(number) {
  takeStatus((await post("undo", { tab: "", queue: null, number }, { patience: Infinity })).status);
  await refresh();
}

function item({ number, time, action, origin, count, row, name, text, tags, is_undone }) {
  const when = new Date(1000 * time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const what = count > 1 ? counted(count, "row") : name;
  const link = element(row === null ? "span" : "a", { dir: "auto" }, element("b", {}, what), count > 1 ? "" : ` ${text}`);
  if (row !== null) link.href = `#row/${row}`;
  const given = action === "skip" ? [chip("Skipped", "skipped")] : tags.map((tag) => chip(tag, "own"));
  const about = element("p", { className: "chips" }, ...given, element("span", { className: "note" }, [HOW[origin], when].filter(Boolean).join(", ")));
  const last = is_undone ? chip("Undone") : button("Undo", () => undo(number).catch(sayUnsaved), { ariaLabel: `Undo ${what}` });
  return element("li", { className: is_undone ? "undone" : "" }, element("div", {}, link, about), last);
}

const show = whenChanged((page) => {
  find("#history").replaceChildren(...page.steps.map(item));
  showPages(find("#history-pages"), page, (first) => ((start = Math.max(first, 0)), refresh().catch(() => {})));
});

export function enter() {
  start = 0;
}

export async function refresh() {
  show(await get("history", { start }));
}
