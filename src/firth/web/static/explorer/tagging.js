// The text, its tags, and what decided the picked tag.

import { precision, showVerdict, startAcceptance } from "./acceptance.js";
import { barCells, element, find, percent, say, tagName, wordButton } from "../dom.js";
import { Editor } from "./editor.js";
import { evidenceRows } from "../evidence.js";
import { fieldValues, startFields } from "./fields.js";
import { follower } from "../following.js";
import { LEAST_SHARE, highlightsOf, strongestOf } from "../highlights.js";
import { chosen, question } from "./models.js";
import { showPeek } from "./peek.js";
import { follow, state, update } from "./state.js";

const TAGS = 8;
const NO_TAGS = "No tags: the model knows none of these words.";
const NOT_CHANCES = "The bars only order the tags: the tagger has not been tested on such a text.";

function tagRow(own, { suggestions, acceptance }) {
  const { tag, score, calibrated = true } = own;
  const radio = element("input", { type: "radio", name: "tag", value: tag, title: tag });
  const className = acceptance.tags.includes(tag) ? "row accepted" : "row";
  const shown = calibrated ? percent(score) : "";
  return element("label", { className }, radio, ...barCells(tagName(own, suggestions), score, shown));
}

function lookUp(word, place) {
  update({ word }, { step: true });
  showPeek(word, place);
}

export function startTagging() {
  const editors = ["title", "text"].map((field) => [field, new Editor(field, lookUp)]);
  const [, textEditor] = editors.at(-1);
  const tags = find("#tags");
  let suggestions = [];
  let explained = {};
  let picked;

  function showPicked() {
    const evidence = picked?.evidence ?? [];
    const highlights = editors.map(([field]) => highlightsOf(field, explained[field] ?? "", evidence));
    const strongest = Math.max(...highlights.map(strongestOf));
    editors.forEach(([, editor], at) => editor.highlight(highlights[at], strongest));
    for (const radio of tags.querySelectorAll("input")) radio.checked = radio.value === picked.tag;
    find("#evidence").replaceChildren(...evidenceRows(evidence, LEAST_SHARE * strongest, wordButton));
    find("#legend-tag").textContent = picked?.label ?? picked?.tag ?? "";
    find("#legend").hidden = find("#suggested").hidden = !picked;
  }

  const toPick = () => suggestions.find(({ tag }) => tag === state.tag) ?? suggestions[0];

  const ask = follower(find("#suggested"), (reply, asked) => {
    const focused = tags.contains(document.activeElement);
    suggestions = reply?.suggestions ?? [];
    explained = asked?.body ?? {};
    picked = toPick();
    tags.replaceChildren(...suggestions.map((each) => tagRow(each, reply)));
    showVerdict(reply?.acceptance);
    const caveat = picked?.calibrated === false ? NOT_CHANCES : "";
    say("#tags-note", reply && !picked ? (reply.unknown ?? NO_TAGS) : caveat);
    showPicked();
    if (!textEditor.isBeingTyped) textEditor.revealStrongest();
    if (focused) find(":checked", tags)?.focus();
  });

  follow(() => {
    const { title, text, language } = state;
    const body = { title, text, fields: fieldValues(), k: TAGS, language, precision: Number(precision()) };
    find("#tagging").hidden = !chosen("tagger");
    ask((title + text).trim() && question("tagger", "explain", { body }));
    if (picked === toPick()) return;
    picked = toPick();
    showPicked();
    textEditor.revealStrongest();
  });

  // Unlike "change", this also fires for the tag that is picked by default; and for arrow keys.
  tags.addEventListener("click", ({ target }) => {
    if (target.type === "radio") update({ tag: target.value }, { step: target.value !== picked.tag });
  });
  find("#title").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || event.isComposing) return;
    event.preventDefault();
    find("#text").focus();
  });
  startFields();
  startAcceptance();
}
