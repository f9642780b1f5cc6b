// Builds elements. Strings only ever become text nodes, so no tag or word is read as markup.

export const find = (selector, within = document) => within.querySelector(selector);

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** The same text is left alone, or a screen reader would read it out again. */
export function say(selector, text) {
  const place = find(selector);
  if (place.textContent !== text) place.textContent = text;
}

/** A button that looks a word up. */
export function wordButton(word) {
  const button = element("button", { type: "button", className: "name", dir: "auto" }, word);
  button.title = button.dataset.word = word;
  return button;
}

export const label = (text) => element("span", { className: "name", dir: "auto", title: text }, text);

/** A tag's name with its code. Where another of `tags` has the same name, its id tells them apart. */
export function tagName({ tag, label: name = tag, notation }, tags) {
  const hasTwin = tags.some((other) => other.label === name && other.tag !== tag);
  const code = notation ?? (hasTwin ? tag.split("/").findLast(Boolean) : "");
  const shown = element("span", { className: "name tag", dir: "auto", title: tag });
  for (const part of name.split(/(?<=_)/)) shown.append(part, element("wbr")); // where a line may break
  if (code) shown.append(" ", element("small", {}, code));
  return shown;
}

/** The cells of one row: a name, a bar that fills `share` of its track, and a figure. */
export function barCells(name, share, figure, side = "plain") {
  const bar = element("span", { className: `bar ${side}` });
  bar.style.setProperty("--share", Math.max(0, Math.min(1, share)) || 0);
  return [name, bar, element("span", { className: "figure" }, figure)];
}

export const barRow = (...cells) => element("li", { className: "row" }, ...barCells(...cells));

export function percent(share) {
  if (share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);

export function neighbourRow({ word, cosine, forms = [] }) {
  const names = element("span", { className: "words" }, wordButton(word));
  const others = forms.join(", ");
  if (others) names.append(element("small", { className: "forms", dir: "auto", title: others }, others));
  return barRow(names, cosine, cosine.toFixed(2));
}
