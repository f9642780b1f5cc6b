// One row under review: its tags to tick, and the words that speak for one of them.

import { barCells, element, find, label, percent, tagName } from "../dom.js";
import { evidenceRows } from "../evidence.js";
import { LEAST_SHARE, Painter, highlightsOf, strongestOf } from "../highlights.js";
import { STATES, namesOf, status } from "./shared.js";

function remarksOn({ is_cut, state, own, disputed }, queue) {
  return [
    is_cut && "Only its start is shown.",
    state === "disputed" && `This row has changed since it was decided as ${namesOf(disputed)}.`,
    own.length && `${STATES[state]}: ${namesOf(own)}.`,
    queue === "doubts" && "The scores and reasons are from a model that has not seen this row.",
  ];
}

export class CardView {
  card = null;
  /** Whether a person has ticked or unticked a tag. */
  isTouched = false;
  #explained = 0;
  #painters = { title: new Painter(), text: new Painter() };

  constructor() {
    find("#tags").addEventListener("change", ({ target }) => this.toggle(Number(target.value)));
  }

  get chosen() {
    return this.card?.tags.filter(({ chosen }) => chosen) ?? [];
  }

  show(card, queue) {
    this.card = card;
    this.#explained = 0;
    this.isTouched = false;
    find("#document").hidden = find("#choice").hidden = !card;
    if (!card) return;
    const place = element("span", { className: "note" }, card.id_column ? ` · ${card.place}` : "");
    find("#document-id").replaceChildren(`${card.id_column} ${card.name}`.trim(), place);
    const cell = ([name, text]) => element("div", {}, element("dt", { dir: "auto" }, name), element("dd", { dir: "auto" }, text));
    find("#cells").replaceChildren(...card.cells.map(cell));
    find("#about").textContent = remarksOn(card, queue).filter(Boolean).join(" ");
    find("#tags").scrollTop = 0;
    for (const field of ["title", "text"]) find(`#${field}`).replaceChildren(new Text(card[field]));
    find("#content").scrollTop = 0;
    this.#draw();
    // On a phone, the tags lie over the lower part of the screen.
    const [text, tags] = ["#content", "#choice"].map((part) => find(part).getBoundingClientRect());
    const isCovered = tags.left < text.right && tags.top < text.bottom;
    if (text.top < 0 || isCovered) find("#document").scrollIntoView({ behavior: "instant" });
  }

  /** For a card that came before there was a tagger. No tag moves, and a person's ticks stay. */
  suggest(found) {
    const { tags } = this.card;
    for (const own of found) {
      const listed = tags.find(({ tag }) => tag === own.tag);
      if (this.isTouched || this.card.own.length) own.chosen = !!listed?.chosen;
      if (listed) Object.assign(listed, own);
      else tags.push(own);
    }
    if (!this.isTouched) this.#explained = Math.max(tags.findIndex(({ tag }) => tag === found[0]?.tag), 0);
    this.#draw();
  }

  /** Where a row has one tag, its number always chooses it. */
  toggle(at) {
    const tag = this.card?.tags[at];
    if (!tag) return;
    const chosen = !status.several || !tag.chosen;
    if (!status.several) for (const each of this.card.tags) each.chosen = false;
    tag.chosen = chosen;
    this.isTouched = true;
    this.#explained = at;
    this.#draw();
  }

  add({ tag, label }) {
    if (!this.card) return;
    const { tags } = this.card;
    if (!tags.some((each) => each.tag === tag)) tags.push({ tag, label, score: null, evidence: [] });
    const at = tags.findIndex((each) => each.tag === tag);
    tags[at].chosen = false;
    this.toggle(at);
  }

  move(step) {
    const size = this.card?.tags.length;
    if (!size) return;
    this.#explained = (this.#explained + step + size) % size;
    this.#draw();
  }

  #draw() {
    const { tags } = this.card;
    const focused = find("#tags input:focus")?.value;
    find("#tags").replaceChildren(...tags.map((tag, at) => this.#row(tag, at)));
    find(`#tags input[value="${focused}"]`)?.focus();
    const { evidence = [], label: name = "" } = tags[this.#explained] ?? {};
    const highlights = ["title", "text"].map((field) => [field, highlightsOf(field, this.card[field], evidence)]);
    const strongest = Math.max(...highlights.map(([, each]) => strongestOf(each)));
    for (const [field, { weights }] of highlights) {
      this.#painters[field].paint([{ node: find(`#${field}`).firstChild, start: 0 }], weights, strongest);
    }
    find("#evidence").replaceChildren(...evidenceRows(evidence, LEAST_SHARE * strongest, label));
    find("#legend-tag").textContent = name;
    find("#legend").hidden = !strongest;
    find("#reasons").hidden = !evidence.length;
  }

  #row(own, at) {
    const { tag, score, chosen } = own;
    const name = tagName(own, this.card.tags);
    if (own.remark) name.append(" ", element("small", { className: "chip" }, own.remark));
    const box = element("input", { type: "checkbox", value: at, checked: chosen });
    const key = element(at < 9 ? "kbd" : "span", { ariaHidden: true }, at < 9 ? at + 1 : "");
    const cells = score === null ? [name] : barCells(name, score, percent(score));
    const className = at === this.#explained ? "row explained" : "row";
    return element("label", { className, title: tag }, key, box, ...cells);
  }
}
