// Rows: the whole sheet, to search, filter and sort, and to tag many rows at once.

import { element, find, percent, say } from "../dom.js";
import { follower } from "../following.js";
import { picker } from "./picker.js";
import { API, STATES, attempt, chip, count, counted, fillSelect, get, post, sayProblem, sayUnsaved, showPages, status, takeStatus, whenChanged } from "./shared.js";

const form = find("#filters");
/** Each selected row, with the newest decision when it was selected. */
const selected = new Map();
let [tag, start, page] = ["", 0, { rows: [], total: 0 }];
let [bulkTag, done, stamp] = [null, null, null];

const filters = () => ({ ...Object.fromEntries(new FormData(form)), tag });

function tick(rows, isOn) {
  for (const row of rows) isOn ? selected.set(row, page.seen) : selected.delete(row);
  done = null;
  showSelection();
}

function checkbox(label, rows) {
  const box = element("input", { type: "checkbox", ariaLabel: label, rows });
  box.addEventListener("change", () => tick(rows, box.checked));
  return box;
}

function tableRow({ row, name, title, text, cells, state, tags, suggested, score }) {
  const link = element("a", { href: `#row/${row}`, dir: "auto" }, element("b", {}, title), title && " ", text || (title ? "" : "(no text)"));
  const named = [...tags.map((own) => chip(own, "own")), ...suggested.map((own) => chip(`${own}?`, "guess"))];
  const cell = (className, ...children) => element("td", { className }, ...children);
  return element(
    "tr",
    {},
    cell("tick", checkbox(`Select ${name}`, [row])),
    element("th", { scope: "row", dir: "auto" }, name),
    cell("words", link),
    ...cells.map((own) => cell("other", own)),
    cell("named", element("div", { className: "chips" }, ...named)),
    cell("figure", score === null ? "" : percent(score)),
    cell("state", state === "untagged" ? "" : chip(STATES[state], state)),
  );
}

const showTable = whenChanged(({ columns, rows }) => {
  const head = (className, ...children) => element("th", { scope: "col", className, dir: "auto" }, ...children);
  const headings = [
    head("tick", checkbox("Select the rows on this page", rows.map(({ row }) => row))),
    head("", status.id_column || "Row"),
    head("words", "Text"),
    ...columns.map((name) => head("other", name)),
    head("named", "Tags"),
    head("figure", "Score"),
    head("state", "Decision"),
  ];
  const focused = find("#sheet input:focus")?.ariaLabel;
  find("#sheet").replaceChildren(element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows.map(tableRow)));
  [...document.querySelectorAll("#sheet input")].find(({ ariaLabel }) => ariaLabel === focused)?.focus({ preventScroll: true });
});

const showPaging = whenChanged((pages) => showPages(find("#row-pages"), pages, turnTo));

function showSelection() {
  for (const box of document.querySelectorAll("#sheet input")) box.checked = box.rows.length && box.rows.every((row) => selected.has(row));
  find("#bulk").hidden = !selected.size && !done;
  for (const part of ["#bulk-how", "#bulk-tag", "#bulk-apply"]) find(part).hidden = !selected.size;
  find("#select-all").hidden = !selected.size || selected.size >= page.total;
  find("#bulk-undo").hidden = !done?.number;
  say("#select-all", `Select all ${count(page.total)}`);
  say("#selected", done?.text ?? `${counted(selected.size, "row")} selected`);
}

const ask = follower(find("#sheet"), (reply) => {
  if (reply.unknown) return sayProblem(reply.unknown);
  page = reply;
  ({ start } = reply);
  showTable({ columns: reply.columns, rows: reply.rows });
  showPaging({ start, size: reply.size, total: reply.total });
  showSelection();
});

export function refresh() {
  fillSelect(form.elements.state, [["", "Any"], ...Object.entries(STATES).filter(([state]) => status.states[state] || state === form.elements.state.value)]);
  fillSelect(form.elements.column, [["", "Any"], ...status.columns.map((name) => [name, name])]);
  form.elements.column.parentElement.hidden = !status.columns.length;
  const { stamp, seen, scored, is_whole } = status;
  ask({ path: `${API}rows`, query: { ...filters(), start, version: [stamp, seen, scored, is_whole].join() } });
}

function turnTo(row) {
  start = Math.max(row, 0);
  refresh();
  scrollTo({ top: 0 });
}

/** Rows that the filters hide must not be tagged with the others. */
function refilter() {
  selected.clear();
  [start, done] = [0, null];
  refresh();
}

export function enter() {
  if (stamp === (stamp = status.stamp)) return;
  form.reset();
  tagFilter.value = tagFilter.defaultValue = tag = "";
  form.elements.value.parentElement.hidden = true;
  refilter();
}

async function tagSelected() {
  if (!bulkTag) return sayProblem("Choose a tag first.");
  const seen = [...selected.values()].reduce((one, other) => Math.min(one, other));
  const body = { rows: [...selected.keys()], seen, tag: bulkTag.tag, how: find("#bulk-how").value };
  find("#bulk-apply").disabled = true;
  const { number, changed, unseen, checked } = await post("bulk", body, { patience: Infinity }).finally(() => (find("#bulk-apply").disabled = false));
  const left = [unseen && `${count(unseen)} that changed meanwhile`, checked && `${count(checked)} of your checked sample`].filter(Boolean);
  selected.clear();
  done = { number, text: `Saved ${counted(changed, "row")}.${left.length ? ` Left ${left.join(", and ")}.` : ""}` };
  sayProblem("");
  await showChanges();
}

async function showChanges() {
  takeStatus(await get("status"));
  showSelection();
  refresh();
}

const tagFilter = picker(find("#tag-filter"), (own) => ((tag = own?.tag ?? ""), refilter()), { id: "filter-tag", label: "Tag or suggestion", placeholder: "Any", keeps: true });
find("#tag-filter").prepend(element("label", { htmlFor: tagFilter.id }, "Tag or suggestion"));
picker(find("#bulk-tag"), (own) => (bulkTag = own), { id: "bulk-name", label: "Find or add a tag", adds: true, keeps: true });

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  if (target.name !== "column") return target.name && refilter();
  attempt(async () => {
    const { results } = await get("values", { column: target.value });
    fillSelect(form.elements.value, results.map(([value, rows]) => [value, `${value.slice(0, 60) || "(empty)"} (${count(rows)})`]));
    form.elements.value.parentElement.hidden = !target.value;
    refilter();
  });
});
find("#select-all").addEventListener("click", () => attempt(async () => tick((await get("matching", filters())).rows, true)));
find("#bulk-apply").addEventListener("click", () => tagSelected().catch(sayUnsaved));
find("#bulk-undo").addEventListener("click", () =>
  attempt(async () => {
    await post("undo", { tab: "", queue: null, number: done.number }, { patience: Infinity });
    done = { text: "Undone." };
    await showChanges();
  }),
);
