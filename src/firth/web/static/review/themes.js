// Themes: see what the untagged rows are about, tidy that list, and turn it into tags.

import { element, find, say } from "../dom.js";
import { attempt, button, chip, count, counted, get, post, sayProblem, status, whenChanged } from "./shared.js";

const MOST_EXAMPLES = 6;
const FEWEST_KNOWN = 50; // tagged rows, from which new topics can be told from known ones

const ticked = new Set();
let shown = { themes: [] };
let [hasAsked, changes] = [false, Promise.resolve()];

const asNames = (names, to = "") => Object.fromEntries(names.map((name) => [name, to]));
const chosen = () => shown.themes.filter(({ name }) => !ticked.size || ticked.has(name));

/** In turn, since a click may follow a renaming that the same click has ended. */
function change(action, body = () => ({})) {
  changes = changes.then(() => attempt(async () => show(await post("themes", { action, ...body() }, { patience: Infinity }))));
  return changes;
}

function seek() {
  const only_new = !find("#only-new").hidden && find("#only-new input").checked;
  return change("find", () => ({ count: find("#theme-count").valueAsNumber || null, only_new }));
}

function card({ name, size, words, typical, is_tag }, largest) {
  const box = element("input", { type: "checkbox", checked: ticked.has(name), ariaLabel: `Select ${name}` });
  box.addEventListener("change", () => {
    ticked[box.checked ? "add" : "delete"](name);
    showActions();
  });
  const title = element("input", { value: name, ariaLabel: `The name of ${name}`, dir: "auto", maxLength: 200 });
  title.addEventListener("change", () => {
    title.value = title.value.trim() || name;
    change("rename", () => ({ names: { [name]: title.value } }));
  });
  const bar = element("span", { className: "bar for" });
  bar.style.setProperty("--share", size / largest);
  const act = (text, action) => button(text, () => change(action, () => ({ names: asNames([title.value]) })), { ariaLabel: `${text} ${name}` });
  return element(
    "li",
    { className: "card theme" },
    element("div", { className: "question" }, box, title),
    element("div", { className: "size" }, element("span", { className: "figure" }, counted(size, "row")), element("div", {}, bar)),
    element("p", { className: "chips" }, ...words.map((word) => chip(word))),
    element("ul", {}, ...typical.slice(0, MOST_EXAMPLES).map((text) => element("li", { dir: "auto" }, text))),
    element("div", { className: "actions" }, act("Split", "split"), act("Drop", "rename"), is_tag ? chip("Its first example is tagged", "read") : ""),
  );
}

const cards = new Map();

/** A card that has not changed stays, with whatever is being typed or clicked in it. */
const showThemes = whenChanged((themes) => {
  const largest = Math.max(...themes.map(({ size }) => size));
  const wanted = new Map(themes.map((theme) => [JSON.stringify([theme, largest]), theme]));
  for (const [key, own] of cards) if (!wanted.has(key) && cards.delete(key)) own.remove();
  [...wanted].forEach(([key, theme], at) => {
    if (!cards.has(key)) cards.set(key, card(theme, largest));
    const there = find("#themes").children[at] ?? null;
    if (there !== cards.get(key)) find("#themes").insertBefore(cards.get(key), there);
  });
});

function showActions() {
  const which = ticked.size ? counted(ticked.size, "theme") : `all ${count(shown.themes.length)}`;
  find("#theme-actions").hidden = !shown.themes.length && !shown.can_undo;
  say("#make-tags", ticked.size === 1 ? "Turn 1 theme into a tag" : `Turn ${which} into tags`);
  find("#make-tags").disabled = shown.is_working || !shown.themes.length;
  find("#merge").disabled = shown.is_working || ticked.size < 2;
  find("#undo-theme").disabled = shown.is_working || !shown.can_undo;
}

function about({ themes, is_working, trouble, were_sought, are_new, among }) {
  if (is_working) return "firth is reading the rows, and grouping those that are alike…";
  if (trouble) return trouble;
  if (!were_sought) return "A theme is a set of rows that are about one thing. firth can look for themes among the rows that have no tag yet.";
  if (!themes.length) {
    const advice = are_new ? "Your tags seem to cover them." : "That is usual with few or short texts. Make your own tags under Tag.";
    return `There are no clear ${are_new ? "new topics" : "themes"} in ${counted(among, "row")}. ${advice}`;
  }
  const found = `${counted(themes.length, are_new ? "new topic" : "theme")} in ${counted(among, "untagged row")}.`;
  return `${found} Read the examples, and click a name to change it. Tick themes to merge them or to take only those, and split one that mixes two things.`;
}

function show(reply) {
  shown = { themes: [], ...reply };
  for (const name of ticked) if (!shown.themes.some((theme) => theme.name === name)) ticked.delete(name);
  say("#themes-about", about(shown));
  find("#themes-about").classList.toggle("working", shown.is_working);
  find("#themes").inert = find("#seek button").disabled = shown.is_working;
  showThemes(shown.themes);
  showActions();
}

export function enter() {
  hasAsked = false;
  find("#only-new input").checked = true;
}

export async function refresh() {
  find("#only-new").hidden = !(status.learned >= FEWEST_KNOWN);
  await changes;
  const [latest, reply] = [changes, await get("themes")];
  if (latest === changes) show(reply);
  if (!hasAsked && !reply.is_working && !reply.were_sought && !reply.trouble && !status.tags) {
    hasAsked = true;
    await seek();
  }
  return shown.is_working;
}

find("#seek").addEventListener("submit", (event) => {
  event.preventDefault();
  seek();
});
find("#undo-theme").addEventListener("click", () => change("undo"));
find("#merge").addEventListener("click", () =>
  change("rename", () => {
    const largest = chosen().reduce((one, other) => (other.size > one.size ? other : one));
    return { names: asNames([...ticked], largest.name) };
  }).then(() => {
    for (const box of document.querySelectorAll("#themes :checked")) box.click();
  }),
);
find("#make-tags").addEventListener("click", async () => {
  await change("tag", () => ({ names: asNames(chosen().map(({ name }) => name)), share: Number(find("#seeds").value) }));
  if (shown.tagged) location.hash = "tag";
  else if (shown.tagged === 0) sayProblem("Those rows have tags already.");
});
