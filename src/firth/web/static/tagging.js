// The text, its tags, and what decided the picked tag.

import { follower, route } from "./api.js";
import { barCells, element, find, label, percent, wordButton } from "./dom.js";
import { Editor } from "./editor.js";
import { evidenceRows } from "./evidence.js";
import { FAINTEST, lightsOf, strongestOf } from "./lights.js";
import { chosen } from "./models.js";
import { follow, state, update } from "./state.js";

const TAGS = 8;
const NO_TAGS = "No tags: the model knows none of these words.";

function tagRow({ tag, label: name = tag, notation, score }) {
  const radio = element("input", { type: "radio", name: "tag", value: tag });
  radio.title = [...new Set([name, notation, tag])].filter(Boolean).join("\n");
  return element("label", { className: "row" }, radio, ...barCells(label(name), score, percent(score)));
}

export function startTagging() {
  const lookUp = (word) => update({ word }, { step: true });
  const editors = ["title", "text"].map((field) => [field, new Editor(field, lookUp)]);
  const tags = find("#tags");
  let suggestions = [];
  let explained = {};
  let picked;

  function showPicked() {
    const evidence = picked?.evidence ?? [];
    const lights = editors.map(([field]) => lightsOf(field, explained[field] ?? "", evidence));
    const strongest = Math.max(...lights.map(strongestOf));
    editors.forEach(([, editor], at) => editor.light(lights[at], strongest));
    for (const radio of tags.querySelectorAll("input")) radio.checked = radio.value === picked.tag;
    find("#evidence").replaceChildren(...evidenceRows(evidence, FAINTEST * strongest, wordButton));
    find("#legend-tag").textContent = picked?.label ?? picked?.tag ?? "";
    find("#legend").hidden = find("#suggested").hidden = !picked;
  }

  const toPick = () => suggestions.find(({ tag }) => tag === state.tag) ?? suggestions[0];

  const ask = follower((reply, asked) => {
    const focused = tags.contains(document.activeElement);
    suggestions = reply?.suggestions ?? [];
    explained = asked?.body ?? {};
    picked = toPick();
    tags.replaceChildren(...suggestions.map(tagRow));
    find("#tags-note").textContent = reply && !picked ? (reply.unknown ?? NO_TAGS) : "";
    showPicked();
    if (focused) find(":checked", tags)?.focus();
  });

  follow(() => {
    const { title, text, language } = state;
    const path = (title + text).trim() && route("taggers", chosen("tagger").id, "explain");
    ask(path, { body: { title, text, k: TAGS, language } });
    if (picked === toPick()) return;
    picked = toPick();
    showPicked();
  });

  // Unlike "change", this also fires for the tag that is picked by default; and for arrow keys.
  tags.addEventListener("click", ({ target }) => target.type === "radio" && update({ tag: target.value }));
  find("#title").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || event.isComposing) return;
    event.preventDefault();
    find("#text").focus();
  });
  find("#tagging").hidden = false;
}
