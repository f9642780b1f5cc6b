// A text box whose words light up: a copy of the text, with marks, lies exactly behind it.

import { element, find } from "./dom.js";
import { bind, follow, state } from "./state.js";

const WORD = /\\[A-Za-z]+|[A-Za-z]#|[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*(?:\+\+)?/gu;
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

/** Until the next reply, lights stay on the parts of the text that an edit left alone. */
function carried({ text: before, weights }, text) {
  const shortest = Math.min(before.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === text[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const moved = new Float32Array(text.length);
  moved.set(weights.subarray(0, head));
  moved.set(weights.subarray(before.length - tail), text.length - tail);
  return moved;
}

export class Editor {
  #lights = lightsOf("", "", []);
  #strongest = 0;
  #drawn = null;

  constructor(field, onWord) {
    this.box = find(`#${field}`);
    bind(this.box);
    follow(() => state[field] !== this.#drawn && this.#draw());
    const pick = () => {
      const word = this.#wordAtCaret();
      if (word) onWord(word);
    };
    this.box.addEventListener("click", pick);
    this.box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      pick();
    });
  }

  light(lights, strongest) {
    this.#lights = lights;
    this.#strongest = strongest;
    this.#draw();
  }

  #draw() {
    const text = (this.#drawn = this.box.value);
    const weights = carried(this.#lights, text);
    const copy = document.createDocumentFragment();
    for (let start = 0, end = 1; start < text.length; start = end++) {
      while (end < text.length && weights[end] === weights[start]) end++;
      const strength = Math.abs(weights[start]) / this.#strongest;
      let piece = text.slice(start, end);
      if (strength >= FAINTEST) {
        piece = element("mark", { className: weights[start] > 0 ? "for" : "against" }, piece);
        piece.style.setProperty("--strength", strength ** 0.55);
      }
      copy.append(piece);
    }
    copy.append("\n"); // a last, empty line has no height without it
    this.box.previousElementSibling.replaceChildren(copy);
  }

  #wordAtCaret() {
    const { value, selectionStart, selectionEnd } = this.box;
    const known = this.#lights.text === value ? this.#lights.words : [];
    const guessed = [...value.matchAll(WORD)].map((match) => ({
      word: match[0],
      start: match.index,
      end: match.index + match[0].length,
    }));
    const around = ({ start, end }) => start <= selectionStart && selectionEnd <= end;
    return (known.find(around) ?? guessed.find(around))?.word;
  }
}
