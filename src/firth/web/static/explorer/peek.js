// Where the Word card is off screen, its first answers appear beside the word that was picked.
// Scrolling to the card would take the user away from a text that they may only want to edit.

import { element, find } from "../dom.js";

const GAP = 10;
const ROOM_FOR_ANSWERS = 200;
const peek = find("#peek");
const [heading, ...lines] = [element("b"), element("span"), element("span")];

export function isLookupInView() {
  const { top } = find("#lookup").getBoundingClientRect();
  return top >= 0 && top + ROOM_FOR_ANSWERS <= visualViewport.offsetTop + visualViewport.height;
}

/** Above the word if there is room, since a phone's keyboard opens below it. */
export function showPeek(word, place) {
  peek.hidden = isLookupInView();
  if (peek.hidden) return;
  heading.textContent = `More on “${word}”`;
  const card = peek.offsetParent.getBoundingClientRect();
  const fitsAbove = place.top - visualViewport.offsetTop > peek.offsetHeight + 4 * GAP;
  peek.style.top = `${(fitsAbove ? place.top - GAP : place.bottom + GAP) - card.top}px`;
  peek.style.translate = fitsAbove ? "0 -100%" : "";
}

export const setPeekLine = (line, text) => (lines[line].textContent = text);

export function startPeek(onOpen) {
  const hide = () => (peek.hidden = true);
  peek.append(heading, element("i", {}, "Waiting for the server…"), ...lines);
  peek.addEventListener("click", () => {
    onOpen();
    hide();
  });
  addEventListener("pointerdown", ({ target }) => peek.contains(target) || hide());
  addEventListener("keydown", ({ key }) => /^(Escape|Arrow)/.test(key) && hide());
  addEventListener("focusin", ({ target }) => target === peek || target.closest(".editor") || hide());
  for (const name of ["input", "popstate"]) addEventListener(name, hide);
}
