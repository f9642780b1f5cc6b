// Calls to the server. Addresses are relative, so the page also works under a proxy's prefix.

import { element, find } from "./dom.js";

const PAUSE = 90;
const TOKEN = "firth-token";

class Refusal extends Error {}

export const call = async (path, options) => (await request(path, options)).json();

/** By a request and not a link, since a link can't carry the token. */
export async function download(path) {
  const response = await request(path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  element("a", { href: URL.createObjectURL(await response.blob()), download: name }).click();
}

async function request(path, { query, body } = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await signIn("The server refused that token. Try again.");
    return request(path, { query, body });
  }
  const described = response.headers.get("Content-Type") === "application/problem+json";
  throw new Refusal(described ? (await response.json()).detail : await response.text());
}

export const reasonOf = (error) =>
  error instanceof Refusal ? error.message : "The server doesn't answer. Is firth still running?";

export async function signInIfNeeded() {
  if (!sessionStorage.getItem(TOKEN) && (await call("health")).token_required) await signIn();
}

function signIn(message) {
  const [form, input] = [find("#sign-in"), find("#token")];
  if (message) find("#token-note").textContent = message;
  form.hidden = false;
  input.focus();
  input.select();
  return new Promise((resolve) => {
    const submitted = (event) => {
      event.preventDefault();
      sessionStorage.setItem(TOKEN, input.value.trim());
      form.hidden = true;
      resolve();
    };
    form.addEventListener("submit", submitted, { once: true });
  });
}

export const route = (kind, model, action) => `api/${kind}/${encodeURIComponent(model)}/${action}`;

/**
 * Returns `ask(path, options)`, which keeps `show(reply, options)` up with the latest question.
 * One call is under way at a time, so fast typing never piles work on the server and replies
 * can't overtake each other. With no path it shows null; a failure shows `{ unknown: reason }`.
 */
export function follower(show) {
  let wanted = "[null]";
  let shown = null;
  let busy = false;

  async function catchUp() {
    busy = true;
    while (wanted !== shown) {
      const asked = wanted;
      const [path, options] = JSON.parse(asked);
      const failure = (error) => ({ results: [], unknown: reasonOf(error) });
      const reply = path && (await call(path, options).catch(failure));
      shown = asked;
      show(reply, options);
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
    busy = false;
  }

  return (path, options) => {
    wanted = JSON.stringify(path ? [path, options] : [null]);
    if (!busy) catchUp();
  };
}
