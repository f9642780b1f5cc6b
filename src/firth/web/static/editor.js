// A text box whose words light up: a copy of the text, with marks, lies exactly behind it.

import { find } from "./dom.js";
import { lightsOf, marked } from "./lights.js";
import { bind, follow, state } from "./state.js";

const WORD = /\\[A-Za-z]+|[A-Za-z]#|[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*(?:\+\+)?/gu;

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
    const copy = marked(text, carried(this.#lights, text), this.#strongest);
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
