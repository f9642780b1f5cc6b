// One document under review: its tags to tick, and the words that speak for one of them.

import { barCells, element, find, label, percent, tagName } from "../dom.js";
import { evidenceRows } from "../evidence.js";
import { LEAST_SHARE, Painter, highlightsOf, strongestOf } from "../highlights.js";

const dispute = (names) => `This row has changed since it was decided as ${names.join(", ")}.`;

export class CardView {
  card = null;
  #explained = 0;
  #touched = false;
  #painters = { title: new Painter(), text: new Painter() };

  constructor() {
    find("#tags").addEventListener("change", ({ target }) => this.toggle(Number(target.value)));
  }

  get chosen() {
    return this.card?.tags.filter(({ chosen }) => chosen) ?? [];
  }

  show(card) {
    this.card = card;
    this.#explained = 0;
    this.#touched = false;
    find("#document").hidden = find("#choice").hidden = !card;
    if (!card) return;
    find("#document-id").textContent = `Document ${card.id}`;
    const remarks = [card.is_cut && "Only its start is shown.", card.disputed && dispute(card.disputed)];
    find("#about").textContent = [...card.fields, ...remarks.filter(Boolean)].join(" · ");
    for (const field of ["title", "text"]) find(`#${field}`).replaceChildren(new Text(card[field]));
    find("#content").scrollTop = 0;
    this.#draw();
  }

  /** Where documents have one tag, the first tick takes the place of the one that was offered. */
  toggle(at) {
    const tag = this.card?.tags[at];
    if (!tag) return;
    const chosen = !tag.chosen;
    if (this.card.one_each && !this.#touched) for (const each of this.card.tags) each.chosen = false;
    tag.chosen = chosen;
    this.#touched = true;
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
    const box = element("input", { type: "checkbox", value: at, checked: chosen });
    const key = element(at < 9 ? "kbd" : "span", { ariaHidden: true }, at < 9 ? at + 1 : "");
    const cells = score === null ? [name] : barCells(name, score, percent(score));
    const className = at === this.#explained ? "row explained" : "row";
    return element("label", { className, title: tag }, key, box, ...cells);
  }
}
