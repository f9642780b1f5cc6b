// The served models: the header's menus, and notices when they are not what the user expects.

import { element, find, say } from "../dom.js";
import { follow, notify, state, update } from "./state.js";

const KINDS = { tagger: "Tagger", vectors: "Vectors", counts: "Counts" };
const ROUTES = { tagger: "taggers", vectors: "vectors", counts: "counts" };
const firstSeen = new Map();
let served = [];

const ofKind = (kind) => served.filter((model) => model.kind === kind);

/** The chosen model of a kind, or the first; undefined if the server has none. */
export const chosen = (kind) => ofKind(kind).find(({ id }) => id === state[kind]) ?? ofKind(kind)[0];

/** A question for a `follower`. With `version` in it, it is put again to a replaced model. */
export function question(kind, action, options) {
  const model = chosen(kind);
  if (!model) return null;
  const path = `api/${ROUTES[kind]}/${encodeURIComponent(model.id)}/${action}`;
  return { path, version: model.modified, ...options };
}

export function setModels(models) {
  if (JSON.stringify(models) === JSON.stringify(served)) return;
  served = models;
  for (const { kind, id, modified } of models) {
    if (!firstSeen.has(`${kind}/${id}`)) firstSeen.set(`${kind}/${id}`, modified);
  }
  notify();
}

function* noticesOn(kind) {
  const model = chosen(kind);
  if (state[kind] && state[kind] !== model?.id) {
    yield `This server has no ${kind} named “${state[kind]}”.`;
    if (model) yield `“${model.id}” answers instead.`;
  }
  if (!model) return;
  const { id, modified, stale, languages } = model;
  if (stale) yield `The file of “${id}” has changed and can't be loaded, so the earlier model still answers.`;
  else if (modified !== firstSeen.get(`${kind}/${id}`)) {
    yield `“${id}” was replaced. The answers are from its file of ${new Date(modified).toLocaleString()}.`;
  }
  if (state.language && languages.length && !languages.includes(state.language)) {
    yield `“${id}” has no names in the language “${state.language}”.`;
  }
}

/** Adds a choice for a key of the state to the header, and returns what keeps it current. */
function addMenu(key, caption, ariaLabel) {
  const [menu, only, about] = [element("select", { id: key, ariaLabel }), element("b"), element("small")];
  const box = element("div", {}, element("span", {}, caption), menu, only, about);
  menu.addEventListener("change", () => update({ [key]: menu.value }, { step: true }));
  find("#models").append(box);
  return (choices, choice, description = "") => {
    if (choices.join() !== [...menu.options].map(({ value }) => value).join()) {
      menu.replaceChildren(...choices.map((each) => new Option(each, each)));
    }
    menu.value = only.textContent = choice ?? "";
    about.textContent = description;
    [box.hidden, menu.hidden, only.hidden] = [!choices.length, choices.length < 2, choices.length > 1];
  };
}

export function startModels() {
  for (const [kind, name] of Object.entries(KINDS)) {
    const show = addMenu(kind, name, name);
    follow(() => show(ofKind(kind).map(({ id }) => id), chosen(kind)?.id, chosen(kind)?.description));
  }
  const showLanguages = addMenu("language", "Names", "Language of the tags' names");
  follow(() => {
    const languages = chosen("tagger")?.languages ?? [];
    showLanguages(languages.length > 1 ? languages : [], languages.includes(state.language) ? state.language : languages[0]);
    say("#notices", Object.keys(KINDS).flatMap((kind) => [...noticesOn(kind)]).join(" "));
  });
}
