// Starts the parts of the explorer that the served models allow.

import { call, reasonOf, signInIfNeeded } from "./api.js";
import { find } from "./dom.js";
import { startLookup } from "./lookup.js";
import { chosen, showModels } from "./models.js";
import { startAnalogy, startRatio } from "./questions.js";
import { bind } from "./state.js";
import { startTagging } from "./tagging.js";

function start({ models }) {
  showModels(models);
  for (const box of document.querySelectorAll("input.word")) {
    Object.assign(box, { autocapitalize: "none", autocomplete: "off", spellcheck: false, dir: "auto" });
    bind(box);
  }
  if (chosen("tagger")) startTagging();
  if (chosen("tagger") || chosen("vectors")) startLookup();
  if (chosen("vectors")) startAnalogy();
  if (chosen("counts")) startRatio();
  find("main").hidden = false;
}

function fail(error) {
  Object.assign(find("#trouble"), { hidden: false, textContent: reasonOf(error) });
}

signInIfNeeded()
  .then(() => call("api/models"))
  .then(start, fail);
