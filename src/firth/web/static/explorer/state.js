// The page's state, kept in the address after "#", which browsers never send to a server.
//
// Back undoes what was picked, and never what was typed. So the history's entries from one link
// onwards share a draft in the tab's storage. It is written at once, while the address lags.

const PICKED = "tagger vectors counts language precision tag word".split(" ");
const TYPED = "title text fields a b c left right probes".split(" ");
const LATEST = "firth-latest-draft";
// Safari throws if the address changes more than a few times a second.
const SAVE_DELAY = 350;

export const state = {};
const listeners = [];
let draft;
let timer = null;

/** `keys` are those for which the draft, if there is one, overrules the address. */
function load(keys) {
  const bare = !location.hash && sessionStorage.getItem(LATEST);
  draft = history.state?.draft ?? (bare || `firth-draft-${Math.random()}`);
  const [linked, kept] = [new URLSearchParams(location.hash.slice(1)), sessionStorage.getItem(draft)];
  for (const key of [...PICKED, ...TYPED]) {
    const source = kept !== null && keys.includes(key) ? new URLSearchParams(kept) : linked;
    // Places in the text are counted with LF alone.
    state[key] = (source.get(key) ?? "").replace(/\r\n?/g, "\n");
  }
  saveDraft();
  saveAddress("replaceState");
  notify();
}

const encoded = () => new URLSearchParams(Object.entries(state).filter(([, value]) => value));

function saveDraft() {
  try {
    sessionStorage.setItem(draft, encoded());
    sessionStorage.setItem(LATEST, draft);
  } catch {
    sessionStorage.removeItem(draft); // the storage is full, and the address must do
  }
}

function saveAddress(method) {
  clearTimeout(timer);
  timer = null;
  history[method]({ draft }, "", `#${encoded()}`);
}

/** With `step`, the browser's Back button undoes the change. */
export function update(changes, { step = false } = {}) {
  if (Object.entries(changes).every(([key, value]) => state[key] === value)) return;
  if (step && timer) saveAddress("replaceState");
  Object.assign(state, changes);
  saveDraft();
  if (step) saveAddress("pushState");
  else timer ??= setTimeout(saveAddress, SAVE_DELAY, "replaceState");
  notify();
}

export function notify() {
  for (const listener of listeners) listener();
}

/** Calls `listener` now, and after every change. */
export function follow(listener) {
  listeners.push(listener);
  listener();
}

/** Keeps a box and the key of the state that its id names the same. */
export function bind(box) {
  box.addEventListener("input", () => update({ [box.id]: box.value }));
  follow(() => {
    if (box.value !== state[box.id]) box.value = state[box.id];
  });
}

load([...PICKED, ...TYPED]);
addEventListener("popstate", () => load(TYPED));
