// A word among its neighbours, as labels that are moved just enough not to cover each other.

import { wordButton } from "../dom.js";

const MARGIN = 8;
const FARTHEST_MOVE = 42;

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;

/** Places on a spiral, the nearest first. */
function* moves() {
  for (let step = 0; 3 * Math.sqrt(step) <= FARTHEST_MOVE; step++) {
    yield [3 * Math.sqrt(step) * Math.cos(2.4 * step), 3 * Math.sqrt(step) * Math.sin(2.4 * step)];
  }
}

/** Maps the range of `values` onto `low` to `high`. */
function scale(values, low, high) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (value) => low + (high - low) * (most > least ? (value - least) / (most - least) : 0.5);
}

export class WordMap {
  #points = [];
  #labels = [];

  constructor(area) {
    this.area = area;
    new ResizeObserver(() => this.#draw()).observe(area);
  }

  /** The first point is the word itself; the rest come nearest first. */
  show(points) {
    this.#points = points;
    this.area.hidden = !points.length;
    this.#labels = points.map(({ word, cosine }, rank) => {
      const label = Object.assign(wordButton(word), { className: "", title: `cosine ${cosine.toFixed(2)}` });
      label.style.setProperty("--nearness", 1 - rank / points.length);
      return label;
    });
    this.area.replaceChildren(...this.#labels);
    this.#draw();
  }

  #draw() {
    const [points, labels] = [this.#points, this.#labels];
    for (const label of labels) label.hidden = false;
    const { clientWidth: across, clientHeight: down } = this.area;
    const toX = scale(points.map(({ x }) => x), 45, across - 45);
    const toY = scale(points.map(({ y }) => y), 22, down - 22);
    const sizes = labels.map((label) => ({ width: label.offsetWidth, height: label.offsetHeight }));
    const inside = (at, size, room) =>
      Math.max(MARGIN + size / 2, Math.min(room - MARGIN - size / 2, at));
    const taken = [];
    points.forEach((point, rank) => {
      const { width, height } = sizes[rank];
      for (const [right, lower] of moves()) {
        const x = inside(toX(point.x) + right, width, across);
        const box = { x, y: inside(toY(point.y) + lower, height, down), width, height };
        if (taken.some((other) => overlap(box, other))) continue;
        taken.push(box);
        labels[rank].style.translate = `${x - width / 2}px ${box.y - height / 2}px`;
        return;
      }
      labels[rank].hidden = true; // on a narrow screen, a far neighbour gives way to the nearer ones
    });
  }
}
