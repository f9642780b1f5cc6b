// The box that finds a tag by its name, or adds a new one.

import { element, find } from "../dom.js";
import { follower } from "../following.js";

export function startSearch(pick) {
  const [box, list] = [find("#search"), find("#found")];
  let options = [];
  let current = 0;
  let answered = "";
  let pickWhenAnswered = false;

  function draw() {
    list.replaceChildren(
      ...options.map(({ tag, label, isNew }, at) => {
        const item = element("li", { id: `found-${at}`, role: "option", ariaSelected: at === current, dir: "auto" });
        const twin = options.some((other) => other.label === label && other.tag !== tag);
        item.append(isNew ? `Add the tag “${label}”` : twin ? `${label} (${tag})` : label);
        item.addEventListener("mousedown", () => take(at));
        return item;
      }),
    );
    list.hidden = !options.length;
    box.ariaExpanded = !list.hidden;
    if (list.hidden) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `found-${current}`);
  }

  function take(at) {
    if (options[at]) pick(options[at]);
    box.blur();
  }

  const ask = follower(list, (reply, asked) => {
    answered = asked?.query.typed ?? "";
    if (answered !== box.value.trim()) return;
    options = reply?.results ?? [];
    const exists = options.some(({ tag, label }) => [tag, label].some((name) => name.toLowerCase() === answered.toLowerCase()));
    // Enter adds "tea" rather than take "steak", in which it is only part of a word.
    const starts = ({ tag, label }) => ` ${label} ${tag}`.toLowerCase().replace(/[_/-]/g, " ").includes(` ${answered.toLowerCase().replace(/[_/-]/g, " ")}`);
    const isNew = answered && !exists && !reply.unknown;
    current = isNew && !options.some(starts) ? options.length : 0;
    if (isNew) options.push({ tag: answered, label: answered, isNew: true });
    draw();
    if (pickWhenAnswered) take(current);
  });

  const refresh = () => ask(box.value.trim() && { path: "api/tags", query: { typed: box.value.trim() } });
  box.addEventListener("input", refresh);
  box.addEventListener("blur", () => {
    [box.value, options, answered, pickWhenAnswered] = ["", [], "", false];
    refresh();
    draw();
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (event.key === "Escape") box.blur();
    else if (step) {
      current = (current + step + options.length) % options.length || 0;
      draw();
    } else if (answered === box.value.trim()) take(current);
    else pickWhenAnswered = true; // the typing was faster than the search
  });
}
