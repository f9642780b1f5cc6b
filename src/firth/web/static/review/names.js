// Your tags: rename one, or merge it into another.

import { element, find, say, tagName } from "../dom.js";
import { picker } from "./picker.js";
import { attempt, button, count, counted, get, post, whenChanged } from "./shared.js";

function rename(old, to) {
  return attempt(async () => {
    await post("rename", { old, new: to });
    await refresh();
  });
}

function item(own, all, at) {
  const start = button("Rename or merge", () => {
    const place = element("div");
    // Typing its own name in other letters changes how it is written.
    const pick = ({ tag }, typed) => rename(own.tag, tag === own.tag && typed.toLowerCase() === tag.toLowerCase() ? typed : tag);
    const box = picker(place, pick, { id: `new-name-${at}`, label: `A new name for ${own.label}, or a tag to merge it into`, placeholder: "New name, or another tag", adds: true, verb: "Rename it" });
    start.replaceWith(place);
    box.focus();
    box.addEventListener("blur", () => setTimeout(() => place.replaceWith(start)));
  }, { ariaLabel: `Rename or merge ${own.label}` });
  return element("li", {}, element("div", {}, tagName(own, all), element("p", { className: "note" }, counted(own.rows, "row"))), start);
}

function renamed([old, to]) {
  const undo = button("Undo", () => rename(old, null), { ariaLabel: `Undo the renaming of ${old}` });
  return element("li", {}, element("div", { className: "note", dir: "auto" }, `“${old}” is now “${to}”.`), undo);
}

const show = whenChanged(({ results, total, renames }) => {
  const which = total > results.length ? `These are the ${count(results.length)} commonest of ${count(total)}. ` : "";
  say("#names-about", total ? `${which}To merge two tags, give one the other's name.` : "No row has a tag yet.");
  find("#names").replaceChildren(...results.map((own, at) => item(own, results, at)));
  find("#renames").replaceChildren(...Object.entries(renames).map(renamed));
});

export function enter() {}

export async function refresh() {
  show(await get("used"));
}
