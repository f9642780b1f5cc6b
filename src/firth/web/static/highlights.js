// Which characters of a text speak for or against a tag, and the colours that show it.

// Words this far below the strongest stay uncoloured, or the whole text would be.
export const LEAST_SHARE = 0.025;
const SHADES = 6; // as in components.css

/** The server counts code points, and JavaScript counts an emoji as two. */
function offsetsOf(text) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return offsets;
}

/** The weight behind each UTF-16 unit of a field, and where its single words stand. */
export function highlightsOf(field, text, evidence) {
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
  // A pair colours its two words, and not the markup or signs between them.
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

function shadeOf(weight, strength) {
  const name = `${weight > 0 ? "for" : "against"}-${Math.ceil(SHADES * Math.min(1, strength) ** 0.55)}`;
  if (!CSS.highlights.has(name)) CSS.highlights.set(name, new Highlight());
  return CSS.highlights.get(name);
}

/** Colours a text without changing its elements, so its lines break as they would uncoloured. */
export class Painter {
  #painted = [];

  /** `pieces` are the text's nodes, each with its `start` among the `weights`. */
  paint(pieces, weights, strongest) {
    if (!CSS.highlights) return; // an old browser still gets the list of words
    for (const [highlight, range] of this.#painted.splice(0)) highlight.delete(range);
    for (const { node, start } of pieces) {
      const own = weights.subarray(start, start + node.length);
      for (let from = 0, to = 1; from < own.length; from = to++) {
        while (to < own.length && own[to] === own[from]) to++;
        const strength = Math.abs(own[from]) / strongest;
        if (!(strength >= LEAST_SHARE)) continue;
        const range = new StaticRange({ startContainer: node, startOffset: from, endContainer: node, endOffset: to });
        this.#painted.push([shadeOf(own[from], strength).add(range), range]);
      }
    }
  }
}
