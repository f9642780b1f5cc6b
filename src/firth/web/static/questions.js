// Analogies from vectors, and probability ratios from counts.

import { follower, route } from "./api.js";
import { barRow, element, find, label, neighbourRow, wordButton } from "./dom.js";
import { chosen } from "./models.js";
import { follow, state } from "./state.js";

const ROWS = 6;
const ANALOGY_HINT = "Give three words, and the vectors find the fourth.";
const RATIO_HINT = "Give two words, to see what stands near one and not the other.";
const NO_RATIOS = "No third word tells these two apart.";
const ESTIMATED = "≈ marks an estimate: that word never stands near one of the two.";

export function startAnalogy() {
  const card = find("#analogy");
  const ask = follower((reply) => {
    find("ul", card).replaceChildren(...(reply?.results ?? []).map(neighbourRow));
    find("p", card).textContent = reply ? reply.unknown : ANALOGY_HINT;
  });
  follow(() => {
    const [a, b, c] = [state.a.trim(), state.b.trim(), state.c.trim()];
    const path = a && b && c && route("vectors", chosen("vectors").id, "analogy");
    ask(path, { query: { a, b, c, k: ROWS } });
  });
  card.hidden = false;
}

function ratioColumn(word, ratios, largest, side) {
  const name = chosen("tagger") || chosen("vectors") ? wordButton : label;
  const rows = ratios
    .sort((one, other) => Math.abs(other.log_ratio) - Math.abs(one.log_ratio))
    .map((ratio) => {
      const size = Math.abs(ratio.log_ratio);
      const times = Math.exp(size).toFixed(size < Math.log(10) ? 1 : 0);
      return barRow(name(ratio.word), size / largest, `${ratio.estimated ? "≈" : ""}${times}×`, side);
    });
  const heading = element("h3", {}, "Near ", element("bdi", {}, word));
  const list = element("ul", { className: "bars" }, ...rows);
  return element("div", {}, element("div", { className: "heading" }, heading), list);
}

export function startRatio() {
  const card = find("#ratio");
  const ask = follower((reply, asked) => {
    const ratios = reply?.results ?? [];
    const { a, b } = Object.fromEntries(asked?.query ?? []);
    const largest = Math.max(...ratios.map((ratio) => Math.abs(ratio.log_ratio)));
    const columns = [
      ratioColumn(a, ratios.filter((ratio) => ratio.log_ratio >= 0), largest, "for"),
      ratioColumn(b, ratios.filter((ratio) => ratio.log_ratio < 0), largest, "against"),
    ];
    find(".pair", card).replaceChildren(...(ratios.length ? columns : []));
    const footnote = ratios.some((ratio) => ratio.estimated) ? ESTIMATED : "";
    const note = ratios.length ? footnote : (reply?.unknown ?? NO_RATIOS);
    find("p", card).textContent = reply ? note : RATIO_HINT;
  });
  follow(() => {
    const [a, b] = [state.left.trim(), state.right.trim()];
    const probes = (state.probes.match(/[^\s,]+/g) ?? []).map((word) => ["probe", word]);
    const path = a && b && route("counts", chosen("counts").id, "ratios");
    ask(path, { query: [["a", a], ["b", b], ["k", ROWS], ...probes] });
  });
  card.hidden = false;
}
