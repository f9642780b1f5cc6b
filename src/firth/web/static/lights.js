// Which characters of a text speak for or against a tag, and marks that show it.

import { element } from "./dom.js";

// Words this far below the strongest stay unlit, or the whole text would be.
export const FAINTEST = 0.025;

/** The server counts code points, and JavaScript counts an emoji as two. */
function offsetsOf(text) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return offsets;
}

/** The weight behind each UTF-16 unit of a field, and where its single words stand. */
export function lightsOf(field, text, evidence) {
  const offsets = offsetsOf(text);
  const weights = new Float32Array(text.length);
  const words = [];
  const pairs = [];
  const add = ({ start, end }, weight) => {
    for (let at = start; at < end; at++) weights[at] += weight;
  };
  for (const { word, weight, kind, places } of evidence) {
    for (const place of places.filter((each) => each.field === field)) {
      const span = { word, weight, start: offsets[place.start], end: offsets[place.end] };
      if (kind !== "word") add(span, weight);
      else (word.includes(" ") ? pairs : words).push(span);
    }
  }
  for (const word of words) add(word, word.weight);
  // A pair lights its two words, and not the markup or signs between them.
  const byStart = new Map(words.map((word) => [word.start, word]));
  const byEnd = new Map(words.map((word) => [word.end, word]));
  for (const { word, weight, start, end } of pairs) {
    const [first, second] = word.split(" ");
    add(byStart.get(start) ?? { start, end: start + first.length }, weight / 2);
    add(byEnd.get(end) ?? { start: end - second.length, end }, weight / 2);
  }
  return { text, weights, words };
}

export const strongestOf = ({ weights }) =>
  weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 0);

export function marked(text, weights, strongest) {
  const copy = document.createDocumentFragment();
  for (let start = 0, end = 1; start < text.length; start = end++) {
    while (end < text.length && weights[end] === weights[start]) end++;
    const strength = Math.abs(weights[start]) / strongest;
    let piece = text.slice(start, end);
    if (strength >= FAINTEST) {
      piece = element("mark", { className: weights[start] > 0 ? "for" : "against" }, piece);
      piece.style.setProperty("--strength", strength ** 0.55);
    }
    copy.append(piece);
  }
  return copy;
}
