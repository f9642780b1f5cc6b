// Analogies from vectors, and probability ratios from counts.

import { barRow, element, find, label, neighbourRow, wordButton } from "../dom.js";
import { follower } from "../following.js";
import { chosen, question } from "./models.js";
import { chips, noVectorFor, notesOf, whyNone } from "./notes.js";
import { follow, state, update } from "./state.js";

const ROWS = 6;
const ANALOGY_HINT = "Give three words, and the vectors find the fourth.";
const RATIO_HINT = "Give two words, to see what stands near one and not the other.";
const NO_RATIOS = "The counts are too few to tell these two apart by any word.";
const AT_LEAST = "In brackets is the least that the counts support, with 95% confidence.";
const ESTIMATED = "≈ marks an estimate: that word never stands near one of the two.";
const NONE_NEAR = "None that the counts are enough to show.";
const PROBE = /[^\s,]+/g;

const noCountsFor = (word) => `The counts don't have ${word}: it was rare in their texts, or absent.`;

/** Until every box has a word, the card offers the model's example. Returns the words, or null. */
function wordsOrHint(card, model, keys, hint) {
  const [words, example] = [keys.map((key) => state[key].trim()), model?.question ?? []];
  card.hidden = !model;
  keys.forEach((key, at) => (find(`#${key}`).placeholder = example[at] ?? ""));
  const useExample = () => {
    update(Object.fromEntries(keys.map((key, at) => [key, example[at]])));
    find(`#${keys.at(-1)}`).focus();
  };
  const offer = example.length && !words.some(Boolean) ? [chips(["Try the example"], useExample)] : [];
  find(".hint", card).replaceChildren(hint, ...offer);
  find(".hint", card).hidden = words.every(Boolean);
  return words.every(Boolean) ? words : null;
}

/** Returns what puts a near spelling in the place of the word that the model lacks. */
const respeller = (keys, { missing }) => (spelling) => {
  const key = keys.find((each) => state[each].trim() === missing.word);
  const respelled = (word) => (word === missing.word ? spelling : word);
  update(key ? { [key]: spelling } : { probes: state.probes.replace(PROBE, respelled) });
  find(`#${key ?? "probes"}`).focus();
};

export function startAnalogy() {
  const [card, keys] = [find("#analogy"), ["a", "b", "c"]];
  const ask = follower(find("ul", card), (reply) => {
    const note = reply?.unknown ? whyNone(reply, noVectorFor, respeller(keys, reply)) : notesOf(reply);
    find("ul", card).replaceChildren(...(reply?.results ?? []).map(neighbourRow));
    find("[role=status]", card).replaceChildren(...note);
  });
  follow(() => {
    const [a, b, c] = wordsOrHint(card, chosen("vectors"), keys, ANALOGY_HINT) ?? [];
    ask(a && question("vectors", "analogy", { query: { a, b, c, k: ROWS } }));
  });
}

function times(logRatio) {
  return `${Math.exp(logRatio).toFixed(logRatio < Math.log(10) ? 1 : 0)}×`;
}

/** The least size of the log ratio that the counts support; 0 if its interval spans 0. */
const leastOf = ({ low, high }) => Math.max(low ?? 0, -(high ?? 0), 0);
const sideOf = (ratio) => (!leastOf(ratio) ? "plain" : ratio.log_ratio > 0 ? "for" : "against");

function ratioColumn(title, all, side) {
  const name = chosen("tagger") || chosen("vectors") ? wordButton : label;
  const sizeOf = (ratio) => Math.abs(ratio.log_ratio);
  const largest = Math.max(...all.map(sizeOf));
  const rows = all
    .filter((ratio) => sideOf(ratio) === side)
    .sort((one, other) => sizeOf(other) - sizeOf(one))
    .map((ratio) => {
      if (side === "plain") return element("li", { className: "row" }, name(ratio.word));
      const shown = `${ratio.estimated ? "≈" : ""}${times(sizeOf(ratio))} (≥${times(leastOf(ratio))})`;
      return barRow(name(ratio.word), sizeOf(ratio) / largest, shown, side);
    });
  const heading = element("div", { className: "heading" }, element("h3", {}, ...title));
  const list = rows.length ? element("ul", { className: "bars" }, ...rows) : element("p", { className: "note" }, NONE_NEAR);
  return element("div", { hidden: side === "plain" && !rows.length }, heading, list);
}

function ratioNote(reply, keys) {
  if (reply.unknown) return whyNone(reply, noCountsFor, respeller(keys, reply));
  if (!reply.results.length) return [NO_RATIOS];
  return reply.results.some((ratio) => ratio.estimated) ? [`${AT_LEAST} ${ESTIMATED}`] : [AT_LEAST];
}

export function startRatio() {
  const [card, keys] = [find("#ratio"), ["left", "right"]];
  const ask = follower(find(".pair", card), (reply, asked) => {
    const ratios = reply?.results ?? [];
    const { a, b } = Object.fromEntries(asked?.query ?? []);
    const columns = [
      ratioColumn(["Near ", element("bdi", {}, a)], ratios, "for"),
      ratioColumn(["Near ", element("bdi", {}, b)], ratios, "against"),
      ratioColumn(["Not clearly nearer either"], ratios, "plain"),
    ];
    find(".pair", card).replaceChildren(...(ratios.length ? columns : []));
    find("[role=status]", card).replaceChildren(...(reply ? ratioNote(reply, keys) : []));
  });
  follow(() => {
    const [a, b] = wordsOrHint(card, chosen("counts"), keys, RATIO_HINT) ?? [];
    const probes = (state.probes.match(PROBE) ?? []).map((word) => ["probe", word]);
    ask(a && question("counts", "ratios", { query: [["a", a], ["b", b], ["k", ROWS], ...probes] }));
  });
}
