// The served models in the page's header, with a menu where a kind has several.

import { element, find } from "./dom.js";
import { follow, state, update } from "./state.js";

const KINDS = { tagger: "Tagger", vectors: "Vectors", counts: "Counts" };
let served = [];

/** The chosen model of a kind, or the first; undefined if the server has none. */
export function chosen(kind) {
  const models = served.filter((model) => model.kind === kind);
  return models.find((model) => model.id === state[kind]) ?? models[0];
}

/** A menu of the languages that the chosen tagger has names in, if it has several. */
function languageMenu() {
  const menu = element("select", { id: "language", ariaLabel: "Language of the tags' names" });
  const box = element("div", {}, element("span", {}, "Names"), menu);
  menu.addEventListener("change", () => update({ language: menu.value }, { step: true }));
  let listed;
  follow(() => {
    const { languages } = chosen("tagger");
    if (listed !== languages) menu.replaceChildren(...languages.map((code) => new Option(code, code)));
    listed = languages;
    menu.value = languages.includes(state.language) ? state.language : languages[0];
    box.hidden = languages.length < 2;
  });
  return box;
}

export function showModels(models) {
  served = models;
  for (const [kind, name] of Object.entries(KINDS)) {
    const ids = models.filter((model) => model.kind === kind).map((model) => model.id);
    if (!ids.length) continue;
    const menu = element("select", { id: kind }, ...ids.map((id) => new Option(id, id)));
    menu.addEventListener("change", () => update({ [kind]: menu.value }, { step: true }));
    const [which, size] = [ids.length > 1 ? menu : element("b", {}, ids[0]), element("small")];
    menu.ariaLabel = name;
    find("#models").append(element("div", {}, element("span", {}, name), which, size));
    follow(() => {
      menu.value = chosen(kind).id;
      size.textContent = chosen(kind).description;
    });
  }
  if (models.some(({ languages }) => languages.length > 1)) find("#models").append(languageMenu());
}
