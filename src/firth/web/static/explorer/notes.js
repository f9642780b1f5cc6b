// What a card says when a model has no answer, with words to click in its place.

import { element } from "../dom.js";

export function chips(texts, onPick) {
  const buttons = texts.map((text) =>
    element("button", { type: "button", className: "name", dir: "auto", onclick: () => onPick(text) }, text),
  );
  return element("span", { className: "chips" }, ...buttons);
}

/** The parts of a note on a reply with no results. `sentence` words it for a missing word. */
export function whyNone({ missing, unknown }, sentence, onSpelling) {
  if (!missing) return [unknown];
  const { word, spellings } = missing;
  const offer = spellings.length ? [" Near spellings:", chips(spellings, onSpelling)] : [];
  return [sentence(`“${word}”`), ...offer];
}

export const noVectorFor = (word) => `The vectors don't have ${word}: it was rare in their texts, or absent.`;

/** How the server read a word, where that was not as typed. */
export const notesOf = (reply) => (reply?.notes?.length ? [reply.notes.join(" ")] : []);
