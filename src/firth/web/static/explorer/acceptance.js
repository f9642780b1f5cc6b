// Whether `firth tags apply` would accept the text's tags unread, at the precision that is picked.

import { find, say } from "../dom.js";
import { follow, state, update } from "./state.js";

const PRECISIONS = ["0.8", "0.9", "0.95", "0.99"];
const USUAL = "0.95";
const VERDICTS = {
  sure: "the tags with ✓ can be accepted unread.",
  unsure: "review this text. The tagger is not sure enough.",
  unfamiliar: "review this text. It is unlike the training documents.",
  untested: "review every text. This tagger has no held-out documents.",
  none: "that no tag fits can be accepted unread.",
};
const UNPROMISED = " People have tagged too few documents to promise that share.";

export const precision = () => (PRECISIONS.includes(state.precision) ? state.precision : USUAL);

export function showVerdict(acceptance) {
  const { reason, promised } = acceptance ?? {};
  say("#verdict", (VERDICTS[reason] ?? "") + (["sure", "none"].includes(reason) && !promised ? UNPROMISED : ""));
}

export function startAcceptance() {
  const menu = find("#precision");
  menu.append(...PRECISIONS.map((share) => new Option(`${Math.round(100 * share)}%`, share)));
  menu.addEventListener("change", () => update({ precision: menu.value }, { step: true }));
  follow(() => (menu.value = precision()));
}
