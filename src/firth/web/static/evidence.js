// The strongest parts of an explanation, as rows of bars.

import { barRow, element, signed } from "./dom.js";

const MOST_PARTS = 8;
const MOST_AGAINST = 3;
const LEAST_REASON = 0.005; // less would be shown as 0.00
const KINDS = {
  name: "Name",
  neighbours: "Nearest documents",
  examples: "Nearest examples",
  encoder: "Encoder",
  tags: "Other tags",
  profile: "Profile",
  related: "Related tags",
  frequency: "Frequency",
  field: "Field",
  sections: "Sections",
};

function strongestParts(parts, least) {
  const against = parts.filter(({ weight }) => weight < -least).slice(-MOST_AGAINST);
  const helping = parts.filter(({ weight }) => weight > least).slice(0, MOST_PARTS - against.length);
  return [...helping, ...against];
}

const reason = (kind, text) =>
  element("span", { className: "reason" }, element("b", {}, KINDS[kind] ?? kind), " ", element("bdi", {}, text));

/** Words come first. Other kinds follow, each under its name, and crowd none out. */
export function evidenceRows(evidence, least, wordElement) {
  const shown = [
    ...strongestParts(evidence.filter(({ kind }) => kind === "word"), least),
    ...strongestParts(evidence.filter(({ kind }) => kind !== "word"), LEAST_REASON),
  ];
  const largest = Math.max(...shown.map(({ weight }) => Math.abs(weight)));
  return shown.map(({ word, weight, kind }) => {
    const words =
      kind === "word"
        ? element("span", { className: "words" }, ...word.split(" ").map((each) => wordElement(each)))
        : reason(kind, word);
    return barRow(words, Math.abs(weight) / largest, signed(weight), weight > 0 ? "for" : "against");
  });
}
