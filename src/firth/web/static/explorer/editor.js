// An editable text whose words are highlighted. The browser paints the colours on the text itself.

import { find } from "../dom.js";
import { Painter, highlightsOf } from "../highlights.js";
import { follow, state, update } from "./state.js";

const WORD = /\\[A-Za-z]+|[A-Za-z]#|[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*(?:\+\+)?/gu;
const MOST_TYPED_AT_ONCE = 100; // characters; more were pasted

/** How many characters an edit left alone at the start, and at the end. */
function keptEnds(before, text) {
  const shortest = Math.min(before.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === text[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === text.at(-1 - tail)) tail++;
  return [head, tail];
}

/** Until the next reply, highlights stay on the parts of the text that an edit left alone. */
function carried({ text: before, weights }, text) {
  const [head, tail] = keptEnds(before, text);
  const moved = new Float32Array(text.length);
  moved.set(weights.subarray(0, head));
  moved.set(weights.subarray(before.length - tail), text.length - tail);
  return moved;
}

/**
 * The text in `root`, and where each text node starts in it. Browsers write a typed line break as
 * LF, as <br> or as a new <div>, and end a last, empty line with one more break to give it height.
 */
function read(root) {
  const walker = document.createTreeWalker(root);
  const pieces = [];
  let [text, isLineOpen] = ["", false];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.nodeName === "BR" || (node.nodeName === "DIV" && isLineOpen)) text += "\n";
    if (node instanceof Text) {
      pieces.push({ node, start: text.length });
      text += node.data;
    }
    isLineOpen = text !== "" && !text.endsWith("\n");
  }
  return { text: text.replace(/\n$/, ""), pieces };
}

export class Editor {
  #highlights = highlightsOf("", "", []);
  #strongest = 0;
  #painter = new Painter();
  #text = null;
  #pieces = [];
  /** The last change was typed, so the view must stay with the caret. */
  isBeingTyped = false;

  /** `onWord` gets a word that the user picked, and the rectangle of the caret in it. */
  constructor(field, onWord) {
    const box = (this.box = find(`#${field}`));
    box.addEventListener("input", () => {
      const before = this.#text;
      this.#read();
      const [head, tail] = keptEnds(before, this.#text);
      this.isBeingTyped = this.#text.length - head - tail <= MOST_TYPED_AT_ONCE;
      update({ [field]: this.#text });
    });
    follow(() => {
      if (state[field] === this.#text) return;
      box.textContent = state[field].replace(/\n$/, "\n\n");
      this.isBeingTyped = false;
      this.#read();
    });
    const pick = () => {
      const selection = getSelection();
      const word = selection.rangeCount && this.#wordAround(selection.getRangeAt(0));
      if (word) onWord(word, selection.getRangeAt(0).getBoundingClientRect());
    };
    box.addEventListener("click", pick);
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      pick();
    });
  }

  highlight(highlights, strongest) {
    this.#highlights = highlights;
    this.#strongest = strongest;
    this.#paint();
  }

  /** Scrolls a long text, and never the page, to where it is coloured most. */
  revealStrongest() {
    const weights = carried(this.#highlights, this.#text);
    const at = weights.reduce((best, weight, each) => (weight > weights[best] ? each : best), 0);
    if (!(weights[at] > 0)) return;
    const { node, start } = this.#pieces.findLast((piece) => piece.start <= at);
    const range = new Range();
    range.setStart(node, at - start);
    range.setEnd(node, Math.min(at - start + 1, node.length));
    const scroller = this.box.parentElement;
    const [word, view] = [range, scroller].map((each) => each.getBoundingClientRect());
    if (word.top < view.top || word.bottom > view.bottom) scroller.scrollTop += word.top - view.top - view.height / 3;
  }

  #read() {
    ({ text: this.#text, pieces: this.#pieces } = read(this.box));
    this.box.classList.toggle("empty", !this.#text);
    this.#paint();
  }

  #paint() {
    this.#painter.paint(this.#pieces, carried(this.#highlights, this.#text), this.#strongest);
  }

  #wordAround(range) {
    const startOf = (container) => this.#pieces.find(({ node }) => node === container)?.start;
    const from = startOf(range.startContainer) + range.startOffset;
    const to = startOf(range.endContainer) + range.endOffset;
    const known = this.#highlights.text === this.#text ? this.#highlights.words : [];
    const guessed = [...this.#text.matchAll(WORD)].map((match) => ({
      word: match[0],
      start: match.index,
      end: match.index + match[0].length,
    }));
    const around = ({ start, end }) => start <= from && to <= end;
    return (known.find(around) ?? guessed.find(around))?.word;
  }
}
