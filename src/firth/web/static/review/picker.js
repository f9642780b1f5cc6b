// A box that finds a tag by its name or adds a new one, and the tree of a vocabulary's tags.

import { element, find, tagName } from "../dom.js";
import { follower } from "../following.js";
import { API, attempt, get } from "./shared.js";

/**
 * Builds the box in `place`, and returns it. `pick` gets a tag's `tag` and `label`, and what
 * was typed. A box that `keeps` goes on showing that name, and picks null when it is emptied.
 */
export function picker(place, pick, { id, label, placeholder = label, adds = false, verb = "Add the tag", keeps = false }) {
  const box = element("input", { id, role: "combobox", ariaLabel: label, placeholder, dir: "auto", autocomplete: "off", spellcheck: false, maxLength: 1000 });
  const list = element("ul", { id: `${id}-found`, role: "listbox", ariaLabel: "Tags found" });
  const none = element("p", { className: "note", role: "status" });
  box.setAttribute("aria-controls", list.id);
  place.classList.add("picker");
  place.append(box, list, none);
  let [options, current, answered, pickWhenAnswered] = [[], 0, null, false];

  function draw() {
    list.replaceChildren(
      ...options.map((own, at) => {
        const item = element("li", { id: `${list.id}-${at}`, role: "option", ariaSelected: at === current, dir: "auto" });
        item.append(own.isNew ? `${verb} “${own.label}”` : tagName(own, options));
        item.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps its focus
        item.addEventListener("click", () => take(at));
        return item;
      }),
    );
    list.hidden = !options.length;
    none.textContent = answered && list.hidden ? "No tag has that name." : "";
    box.ariaExpanded = !list.hidden;
    if (list.hidden) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `${list.id}-${current}`);
  }

  function take(at) {
    const [own, typed] = [options[at], box.value.trim()];
    if (own && keeps) box.value = box.defaultValue = own.label;
    box.blur();
    if (own) pick(own, typed);
  }

  const ask = follower(list, (reply, asked) => {
    answered = asked?.query.typed ?? null;
    if (answered !== box.value.trim() || document.activeElement !== box) return;
    options = reply.results;
    const isNew = adds && answered && reply.is_new;
    current = isNew && !reply.starts_a_word ? options.length : 0;
    if (isNew) options.push({ tag: answered, label: answered, isNew });
    draw();
    if (pickWhenAnswered) take(current);
  });

  let visits = 0; // the tags may have changed since the same was last typed
  const search = () => ask({ path: `${API}tags`, query: { typed: box.value.trim(), visits } });
  box.addEventListener("input", search);
  box.addEventListener("focus", () => {
    visits++;
    box.select();
    search();
  });
  box.addEventListener("blur", () => {
    if (box.defaultValue && !box.value.trim()) {
      box.defaultValue = "";
      pick(null);
    }
    [box.value, options, answered, pickWhenAnswered] = [box.defaultValue, [], null, false];
    draw();
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (step) {
      current = (current + step + options.length) % options.length || 0;
      draw();
      list.children[current]?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Escape" || !(box.value.trim() || current)) box.blur();
    else if (answered === box.value.trim()) take(current);
    else pickWhenAnswered = true; // the typing was faster than the search
  });
  draw();
  return box;
}

/** Fills the list in `details` with the tags under one when it is opened. */
export function branch(details, under, pick) {
  function leaf(own, all) {
    const name = element("button", { type: "button" }, tagName(own, all));
    name.addEventListener("click", () => pick(own));
    if (!own.has_more) return element("li", {}, name);
    const more = element("details", {}, element("summary", { ariaLabel: `Under ${own.label}` }), element("ul"));
    branch(more, own.tag, pick);
    return element("li", {}, name, more);
  }

  details.addEventListener("toggle", () => {
    if (!details.open) return;
    attempt(async () => {
      const { results } = await get("tree", { under });
      find("ul", details).replaceChildren(...results.map((own) => leaf(own, results)));
    });
  });
}
