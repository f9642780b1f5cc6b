// The page's state, kept in the address after "#", which browsers never send to a server.

const KEYS = "tagger vectors counts language title text tag word a b c left right probes".split(" ");
// Safari throws if the address changes more than a few times a second.
const SAVE_DELAY = 350;

export const state = {};
const listeners = [];
let timer = null;

function load() {
  clearTimeout(timer);
  timer = null;
  const saved = new URLSearchParams(location.hash.slice(1));
  // A text box turns every line ending into LF, and places in the text must agree with it.
  for (const key of KEYS) state[key] = (saved.get(key) ?? "").replace(/\r\n?/g, "\n");
  for (const listener of listeners) listener();
}

function save(method) {
  clearTimeout(timer);
  timer = null;
  const saved = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  history[method](null, "", `#${saved}`);
}

/** With `step`, the browser's Back button undoes the change. */
export function update(changes, { step = false } = {}) {
  if (Object.entries(changes).every(([key, value]) => state[key] === value)) return;
  if (step && timer) save("replaceState");
  Object.assign(state, changes);
  if (step) save("pushState");
  else timer ??= setTimeout(save, SAVE_DELAY, "replaceState");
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

load();
addEventListener("hashchange", load);
