// One word: its tags, its neighbours and its place among them.

import { follower, route } from "./api.js";
import { barRow, find, label, neighbourRow, percent, wordButton } from "./dom.js";
import { WordMap } from "./map.js";
import { chosen } from "./models.js";
import { follow, state, update } from "./state.js";

const ROWS = 6;

function fill(part, reply, rows, ifNone) {
  part.hidden = !reply;
  find("ul", part).replaceChildren(...rows);
  find("p", part).textContent = rows.length ? "" : (reply?.unknown ?? ifNone);
}

export function startLookup() {
  const [card, examples] = [find("#lookup"), find("#examples")];
  const map = new WordMap(find("#map"));

  const askTags = follower((reply) => {
    const rows = (reply?.results ?? []).map(({ tag, label: name = tag, share }) => barRow(label(name), share, percent(share)));
    fill(find("#word-tags"), reply, rows, "It goes with no tag more than by chance.");
  });
  const askMap = follower((reply) => {
    const points = reply?.results ?? [];
    fill(find("#neighbours"), reply, points.slice(1, ROWS + 1).map(neighbourRow), "It has none.");
    map.show(points);
  });

  follow(() => {
    const [word, tagger, vectors] = [state.word.trim(), chosen("tagger"), chosen("vectors")];
    const { language } = state;
    askTags(word && tagger && route("taggers", tagger.id, "tags"), { query: { word, k: ROWS, language } });
    askMap(word && vectors && route("vectors", vectors.id, "map"), { query: { word } });
    examples.hidden = Boolean(word);
    find(".chips", examples).replaceChildren(...(tagger ?? vectors).examples.map(wordButton));
  });

  document.addEventListener("click", (event) => {
    const word = event.target.closest("[data-word]")?.dataset.word;
    if (word === undefined) return;
    update({ word }, { step: true });
    // The clicked button may soon be gone, and the keyboard's place with it.
    card.focus({ preventScroll: true });
    const { top } = card.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) card.scrollIntoView();
  });

  const how = chosen("tagger") ? "Click a word in the text, type one" : "Type a word";
  find("p", examples).textContent = `${how}, or try one of these:`;
  Object.assign(card, { hidden: false, tabIndex: -1 });
}
