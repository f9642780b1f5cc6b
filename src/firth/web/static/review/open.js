// Open: take a dropped file or earlier work, and show which columns are read as what.

import { call } from "../api.js";
import { element, find, say } from "../dom.js";
import { API, attempt, button, fillSelect, get, post, sayProblem, status, takeStatus, whenChanged } from "./shared.js";

const ROLES = { "": "Other", text: "Text", title: "Title", tags: "Tags", id: "Id" };
const SLOW = { patience: Infinity }; // a workbook is read whole

let work = null;
let shownFor = null;

const megabytes = (bytes) => `${+(bytes / 1e6).toPrecision(3)} MB`;

async function reopened(request) {
  takeStatus({ stamp: null, ...(await request) });
  shownFor = null;
  document.dispatchEvent(new Event("reopened"));
}

async function upload(file) {
  if (!file) return;
  work ??= await get("work");
  if (file.size > work.limit) {
    const sizes = `${file.name} has ${megabytes(file.size)}, and the limit is ${megabytes(work.limit)}.`;
    return sayProblem(`${sizes} Open it without copying it: firth review ${file.name}`);
  }
  location.hash = "open";
  say("#drop-heading", `Reading ${file.name}…`);
  await attempt(() => reopened(call(`${API}upload`, { query: { name: file.name }, body: file, ...SLOW })));
  say("#drop-heading", "Drop a file here");
}

/** The text may be in several columns. Any other role moves to this one. */
function setRole(column, role) {
  const fields = (wanted) => {
    const others = work.columns.filter((each) => each !== column && each.role === wanted);
    const own = role !== wanted ? others : wanted === "text" ? [...others, column] : [column];
    return own.map(({ field }) => field);
  };
  const [tags, [title = "none"], [id = "none"]] = ["tags", "title", "id"].map(fields);
  readAs({ text_field: fields("text"), tag_field: tags.length ? tags : ["none"], title_field: title, id_field: id });
}

async function readAs(changes) {
  await attempt(() => reopened(call(`${API}columns`, { body: changes, ...SLOW })));
}

function heading(column) {
  const select = element("select", { ariaLabel: `What the column ${column.name} is` });
  select.append(...Object.entries(ROLES).map(([role, text]) => new Option(text, role, false, role === column.role)));
  select.addEventListener("change", () => setRole(column, select.value));
  return element("th", { className: column.role, scope: "col" }, select, element("div", { dir: "auto" }, column.name));
}

const showColumns = whenChanged((columns) => {
  const focused = find("#preview :focus")?.ariaLabel;
  const cell = ({ role, cells }, row) => element("td", { className: role, dir: "auto" }, element("div", {}, cells[row]));
  const rows = (columns[0]?.cells ?? []).map((_, row) => element("tr", {}, ...columns.map((each) => cell(each, row))));
  find("#preview").replaceChildren(element("thead", {}, element("tr", {}, ...columns.map(heading))), element("tbody", {}, ...rows));
  [...document.querySelectorAll("#preview select")].find((each) => each.ariaLabel === focused)?.focus();
  find("#preview").parentElement.hidden = !columns.length;
  // On a narrow screen, the text is what must be in view.
  if (!focused) find("#preview th.text")?.scrollIntoView({ block: "nearest", inline: "nearest" });
});

function earlierRow({ folder, name, changed }) {
  const when = new Date(1000 * changed).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const reopen = () => attempt(() => reopened(post("open", { name: folder }, SLOW)));
  const about = element("div", {}, element("b", { dir: "auto" }, name), element("p", { className: "note" }, `${when}, in ${folder}`));
  return element("li", {}, about, button("Open", reopen, { ariaLabel: `Open ${folder}` }));
}

export function enter() {
  shownFor = null;
}

export async function refresh() {
  find("#go-on").hidden = !status.stamp;
  if (status.stamp) find("#go-on").hash = status.advice.view;
  const wanted = JSON.stringify([status.name, status.stamp, status.refusal, status.is_whole]);
  if (shownFor === wanted) return;
  const latest = await call(`${API}work`, SLOW);
  if (wanted !== JSON.stringify([status.name, status.stamp, status.refusal, status.is_whole])) return true;
  [work, shownFor] = [latest, wanted];
  say("#limit", `Up to ${megabytes(work.limit)}. firth works on a copy, in ${work.folder}. Nothing leaves that computer.`);
  find("#columns").hidden = !status.stamp && !status.refusal;
  say("#refusal", status.refusal);
  find("#skip-bad").hidden = !`${status.refusal}${status.trouble}`.includes("--skip-bad-rows");
  showColumns(work.columns ?? []);
  find("#worksheet").hidden = !(work.sheets?.length > 1);
  fillSelect(find("#worksheet select"), (work.sheets ?? []).map((name) => [name, name]));
  find("#worksheet select").value = work.sheet;
  const lacksTags = status.stamp && work.columns?.some(({ role }) => !role) && !work.columns.some(({ role }) => role === "tags");
  const notes = [...work.notes, ...(lacksTags ? ["No column is read as tags. If one has some already, choose Tags above it."] : [])];
  find("#notes").replaceChildren(...notes.map((note) => element("li", { dir: "auto" }, note[0].toUpperCase() + note.slice(1))));
  const fork = status.seen ? " Choosing other columns now begins new work, and keeps this." : "";
  say("#kept", status.stamp ? `Your work is kept in ${work.kept_in}. Your own file is never changed.${fork}` : "");
  const earlier = work.earlier.filter(({ folder }) => folder !== work.kept_in?.split(/[/\\]/).at(-1));
  find("#earlier").hidden = !earlier.length;
  find("#earlier ul").replaceChildren(...earlier.map(earlierRow));
}

find("#file").addEventListener("change", ({ target }) => upload(target.files[0]).finally(() => (target.value = "")));
find("#skip-bad").addEventListener("click", () => readAs({ skip_bad_rows: true }));
find("#worksheet select").addEventListener("change", ({ target }) =>
  readAs({ sheet: target.value, text_field: null, title_field: null, tag_field: null, id_field: null }),
);
// Anywhere on the page, or the browser would leave the page to show the file.
for (const kind of ["dragover", "dragleave", "drop"]) {
  window.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    find("#drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") upload(event.dataTransfer.files[0]);
  });
}
