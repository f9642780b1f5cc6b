// A box for each feature field of the tagger, such as a ticket's product.

import { element, find } from "../dom.js";
import { chosen } from "./models.js";
import { follow, state, update } from "./state.js";

export const fieldValues = () => Object.fromEntries(new URLSearchParams(state.fields));

function fieldBox(name) {
  const box = element("input", { name, dir: "auto", autocomplete: "off" });
  box.addEventListener("input", () => {
    const filled = Object.entries({ ...fieldValues(), [name]: box.value }).filter(([, value]) => value);
    update({ fields: `${new URLSearchParams(filled)}` });
  });
  return element("label", {}, name, box);
}

export function startFields() {
  const area = find("#fields");
  const boxes = () => [...area.querySelectorAll("input")];
  follow(() => {
    const [names, values] = [chosen("tagger")?.fields ?? [], new URLSearchParams(state.fields)];
    if (names.join() !== boxes().map(({ name }) => name).join()) area.replaceChildren(...names.map(fieldBox));
    for (const box of boxes()) {
      const value = values.get(box.name) ?? "";
      if (box.value !== value) box.value = value;
    }
  });
}
