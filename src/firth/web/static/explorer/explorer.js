// Starts the explorer, and keeps it told of the served models.

import { call } from "../api.js";
import { find } from "../dom.js";
import { keepChecking } from "../following.js";
import { startLookup } from "./lookup.js";
import { setModels, startModels } from "./models.js";
import { startAnalogy, startRatio } from "./questions.js";
import { bind } from "./state.js";
import { startTagging } from "./tagging.js";

const POLL = 2_000;

function start() {
  for (const box of document.querySelectorAll("input.word")) {
    Object.assign(box, { autocapitalize: "none", autocomplete: "off", spellcheck: false, dir: "auto" });
    bind(box);
  }
  for (const startPart of [startModels, startTagging, startLookup, startAnalogy, startRatio]) startPart();
  find("main").hidden = false;
}

async function check() {
  setModels((await call("api/models")).models);
  if (find("main").hidden) start();
}

keepChecking(check, () => POLL);
