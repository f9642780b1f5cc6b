// One word: its tags, its neighbours and its place among them.

import { barRow, find, neighbourRow, percent, tagName, wordButton } from "../dom.js";
import { follower } from "../following.js";
import { WordMap } from "./map.js";
import { chosen, question } from "./models.js";
import { noVectorFor, notesOf, whyNone } from "./notes.js";
import { isLookupInView, setPeekLine, startPeek } from "./peek.js";
import { follow, state, update } from "./state.js";

const ROWS = 6;
const NO_TAGS = "It goes with no tag more than by chance.";

function goToCard() {
  // The clicked button may soon be gone, and the keyboard's place with it.
  find("#lookup").focus({ preventScroll: true });
  if (!isLookupInView()) find("#lookup").scrollIntoView();
}

function lookUp(word) {
  update({ word }, { step: true });
  goToCard();
}

/** `line` is the part's line in the peek. */
function fill(part, line, rows, note) {
  find("ul", part).replaceChildren(...rows);
  find("p", part).replaceChildren(...note);
  part.hidden = !rows.length && !note.length;
  const names = rows.map((row) => find(".name", row).textContent).join(", ");
  setPeekLine(line, names ? `${find("h3", part).textContent}: ${names}` : (note[0] ?? ""));
}

/** A tagger counts only its commonest words by tag. Any other is put to it as a text of one word. */
function startWordTags(part) {
  let uncounted = null;

  function show(tags, figure, unit, note) {
    const rows = tags.map((tag) => barRow(tagName(tag, tags), tag[figure], percent(tag[figure])));
    find(".heading .note", part).textContent = rows.length ? unit : "";
    fill(part, 0, rows, note);
  }

  const askAlone = follower(find("ul", part), (reply, asked) => {
    if (!uncounted || asked?.body.text !== uncounted.missing.word) return;
    const tags = reply.suggestions ?? [];
    const sentence = (word) =>
      tags.length ? `What the tagger suggests for ${word} alone.` : `The tagger doesn't know ${word}.`;
    show(tags, "score", "probability", whyNone(reply.unknown ? reply : uncounted, sentence, lookUp));
  });
  const askCounted = follower(part, (reply, asked) => {
    uncounted = reply?.missing ? reply : null;
    const { word: text, language } = asked?.query ?? {};
    askAlone(uncounted && question("tagger", "explain", { body: { text, language, k: ROWS } }));
    if (uncounted) return;
    const tags = reply?.results ?? [];
    show(tags, "share", "of texts with it", reply && !tags.length ? [reply.unknown ?? NO_TAGS] : []);
  });
  follow(() => {
    const [word, { language }] = [state.word.trim(), state];
    askCounted(word && question("tagger", "tags", { query: { word, k: ROWS, language } }));
  });
}

function startNeighbours(part) {
  const map = new WordMap(find("#map"));
  const ask = follower(part, (reply) => {
    const points = reply?.results ?? [];
    const note = reply?.unknown ? whyNone(reply, noVectorFor, lookUp) : points.length === 1 ? ["It has none."] : notesOf(reply);
    fill(part, 1, points.slice(1, ROWS + 1).map(neighbourRow), note);
    map.show(points);
  });
  follow(() => {
    const word = state.word.trim();
    ask(word && question("vectors", "map", { query: { word, fold: true } }));
  });
}

export function startLookup() {
  const examples = find("#examples");
  startPeek(goToCard);
  startWordTags(find("#word-tags"));
  startNeighbours(find("#neighbours"));
  follow(() => {
    const model = chosen("tagger") ?? chosen("vectors");
    const words = model?.examples ?? [];
    const how = chosen("tagger") ? "Pick a word in the text, type one" : "Type a word";
    find("#lookup").hidden = !model;
    examples.hidden = Boolean(state.word.trim()) || !words.length;
    find("p", examples).textContent = `${how}, or try one of these:`;
    find(".chips", examples).replaceChildren(...words.map(wordButton));
  });
  document.addEventListener("click", (event) => {
    const word = event.target.closest("[data-word]")?.dataset.word;
    if (word !== undefined) lookUp(word);
  });
}
