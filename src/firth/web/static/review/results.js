// Results: each tag's share with its interval, and the downloads.

import { download } from "../api.js";
import { element, find, label, say } from "../dom.js";
import { verdictOf } from "./check.js";
import { attempt, count, counted, exactly, fillSelect, get, sayProblem, status, whenChanged } from "./shared.js";

const [WIDTH, HEIGHT, LEFT] = [340, 100, 34];

const range = ({ low, high }) => (low === null || low === high ? "" : `${(100 * low).toFixed(1)} to ${(100 * high).toFixed(1)}%`);
const topOf = (shares) => Math.max(...shares.map(({ share, high }) => high ?? share), 0.01);

function bars(shares, nameOf, top) {
  const row = (own) => {
    const mark = element("span", { className: "interval" });
    for (const part of ["share", "low", "high"]) mark.style.setProperty(`--${part}`, (own[part] ?? own.share) / top);
    const title = `About ${count(own.count)} of ${counted(own.rows, "row")}`;
    return element("li", { className: "row", title }, label(nameOf(own)), mark, element("b", {}, `${(100 * own.share).toFixed(1)}%`), element("span", { className: "figure" }, range(own)));
  };
  return element("ul", { className: "bars" }, ...shares.map(row));
}

function svg(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** A line through the periods, in the band of their intervals. */
function timeline(shares, top) {
  const x = (at) => LEFT + ((WIDTH - LEFT) * at) / Math.max(shares.length - 1, 1);
  const y = (share) => HEIGHT * (1 - share / top);
  const points = (part) => shares.map((own, at) => `${x(at)},${y(own[part] ?? own.share)}`);
  const described = shares.map((own) => `${own.group}: ${exactly(own.share)}${range(own) && ` (${range(own)})`}`);
  const level = (share) => [svg("line", { x1: LEFT, x2: WIDTH, y1: y(share), y2: y(share) }), svg("text", { x: LEFT - 6, y: y(share) + 4, "text-anchor": "end" }, `${Math.round(100 * share)}%`)];
  return svg(
    "svg",
    { viewBox: `0 -8 ${WIDTH} ${HEIGHT + 28}`, role: "img", "aria-label": described.join("; ") },
    ...[0, top].flatMap(level),
    svg("polygon", { points: [...points("low"), ...points("high").reverse()].join(" ") }),
    svg("polyline", { points: points("share").join(" ") }),
    ...shares.map((own, at) => svg("circle", { cx: x(at), cy: y(own.share), r: 3 }, svg("title", {}, described[at]))),
    svg("text", { x: LEFT, y: HEIGHT + 16 }, shares[0].group),
    svg("text", { x: WIDTH, y: HEIGHT + 16, "text-anchor": "end" }, shares.at(-1).group),
  );
}

function figuresOf({ overall, grouped, per }) {
  if (!grouped.length) return [bars(overall, ({ label }) => label, topOf(overall))];
  const dated = grouped.filter(({ group }) => !per || group !== "(none)");
  const top = Math.min(Math.ceil(20 * topOf(dated)) / 20, 1);
  return [...Map.groupBy(dated, ({ tag }) => tag).values()].map((own) =>
    element("div", {}, element("h3", { dir: "auto" }, own[0].label), per ? timeline(own, top) : bars(own, ({ group }) => group, top)),
  );
}

const showShares = whenChanged(({ is_working, trouble, result }) => {
  const { figures, notes = [] } = result ?? {};
  say("#shares-about", is_working ? "Counting…" : trouble || figures.remarks.join(" "));
  find("#shares-about").classList.toggle("working", is_working);
  find("#shares").className = figures?.grouped.length ? "grouped" : "";
  find("#shares").replaceChildren(...(figures ? figuresOf(figures) : []));
  find("#shares-notes").replaceChildren(...[...(figures?.changes ?? []), ...notes].map((note) => element("li", { dir: "auto" }, note)));
});

export function enter() {
  showShares({ is_working: true });
}

export async function refresh() {
  fillSelect(find("#by"), [["", "the whole file"], ...status.columns.map((name) => [name, name])]);
  find("#by").parentElement.hidden = !status.columns.length;
  say("#fill + span", status.tag_column ? `Write the tags into my column “${status.tag_column}”` : "Write the tags into a new column, “tags”");
  if (!status.is_whole) return true;
  const by = find("#by").value;
  const [tagged, shares] = [await get("figures/tagged"), await get("figures/table", { by })];
  say("#outcome", tagged.is_working ? "Tagging the other rows…" : tagged.trouble || verdictOf(tagged.result.figures).join(" "));
  find("#outcome").classList.toggle("working", tagged.is_working);
  if (by === find("#by").value) showShares(shares);
  return tagged.is_working || shares.is_working;
}

find("#by").addEventListener("change", () => attempt(refresh));
for (const button of document.querySelectorAll("[data-download]")) {
  button.addEventListener("click", async () => {
    button.classList.toggle("working", (button.disabled = true));
    await attempt(() => download(`api/review/download/${button.dataset.download}`, { by: find("#by").value, fill: find("#fill").checked }));
    const problem = find("#problem").textContent;
    if (problem.includes("--fill")) sayProblem(`${problem} On this page, untick “Write the tags”, and download again.`);
    button.classList.toggle("working", (button.disabled = false));
  });
}
